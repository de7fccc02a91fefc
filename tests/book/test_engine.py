"""Papermill with our engine, as a reader runs it."""

import signal
import subprocess
import sys
import time

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.source import KERNEL

COMMAND = [sys.executable, "-m", "papermill", "--engine", "quadrat", "in.ipynb", "out.ipynb"]
COMMAND += ["-p", "n", "9"]
# A filled cell as version 0.1.0 saved it.
SAVED = {"quadrat": {"template": "Half is {{ n / 2:.1f }}.", "filled": 4161538494}}


@pytest.fixture
def prepare(tmp_path):
    def write(code="", prose=""):
        cells = [
            new_code_cell("n = 4", metadata={"tags": ["parameters"]}),
            new_code_cell(code),
            new_markdown_cell(prose),
            new_markdown_cell("Half is 2.0.", metadata=SAVED),
        ]
        notebook = new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
        nbformat.write(notebook, tmp_path / "in.ipynb")
        (tmp_path / "out.ipynb").write_text("the last good run")
        return tmp_path / "out.ipynb"

    return write


def test_a_notebook_saved_by_the_first_release_is_refreshed(prepare):
    out = prepare()
    subprocess.run(COMMAND, cwd=out.parent, check=True)
    assert nbformat.read(out, 4).cells[-1].source == "Half is 4.5."


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"prose": "{{ m }}"}, "NameError"),
        ({"code": "1 / 0"}, "ZeroDivisionError"),
        ({"code": "raise SystemExit"}, "ended the run early"),
    ],
)
def test_a_failed_run_leaves_the_last_good_output(prepare, fault, message):
    out = prepare(**fault)
    result = subprocess.run(COMMAND, cwd=out.parent, capture_output=True, text=True)
    assert result.returncode and message in result.stderr
    assert out.read_text() == "the last good run"


def test_an_interrupted_run_leaves_the_last_good_output(prepare, interruptible):
    out = prepare("open('started', 'w'); import time; time.sleep(60)")
    with subprocess.Popen(COMMAND, cwd=out.parent) as process:
        while not (out.parent / "started").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert (out.parent / "started").exists() and process.returncode
    assert out.read_text() == "the last good run"
