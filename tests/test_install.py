"""Install the package as a reader would, and run notebooks in an empty folder."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest

from book._ext.fieldbook.outputs import shown

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


def install(folder, requirement):
    if not folder.exists():
        venv.create(folder, with_pip=True)
    pins = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([folder / "bin/pip", "install", "--quiet", *pins, requirement], check=True)


def run_quickly(environment, chapter, folder, *parameters):
    folder.mkdir()
    notebook = shutil.copy(ROOT / f"notebooks/{chapter}.ipynb", folder)
    command = [environment / "bin/papermill", "--engine", "quadrat", notebook, "out.ipynb"]
    subprocess.run([*command, "-p", "quick", "True", *parameters], cwd=folder, check=True)
    before, after = (nbformat.read(path, 4) for path in (notebook, folder / "out.ipynb"))
    figures = [[facts for _, _, facts in shown(run, "figure")] for run in (before, after)]
    assert [f["name"] for f in figures[0]] == [f["name"] for f in figures[1]]
    assert figures[0] != figures[1]


def test_from_git_every_chapter_runs(tmp_path):
    install(tmp_path / "env", f"quadrat[notebooks] @ git+file://localhost{ROOT}")
    for source in (ROOT / "book/chapters").glob("*.md"):
        run_quickly(tmp_path / "env", source.stem, tmp_path / source.stem)


@pytest.mark.parametrize("version", ["3.11.0", "3.14"])
def test_the_book_builds_at_each_end_of_the_stated_range_of_python(tmp_path, version):
    assert "Python 3.11 to 3.14" in (ROOT / "README.md").read_text()
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", tmp_path / "python", f"python={version}"], check=True)
    book = tmp_path / "book"
    subprocess.run(["git", "clone", "--quiet", ROOT, book], check=True)
    # One chapter is executed; the site takes the rest as they are committed.
    script = """
from pathlib import Path
from tools.build import build
from tools.site import build_site
build(Path.cwd(), ["heaping"], check=True)
build_site(Path.cwd(), Path("notebooks").glob("*.ipynb"))
"""
    python = f"PYTHON={tmp_path / 'python/bin/python'}"
    subprocess.run(["make", python, ".venv/installed"], cwd=book, check=True)
    subprocess.run([book / ".venv/bin/python", "-c", script], cwd=book, check=True)


def test_from_the_wheel_the_plain_package_needs_no_book_tools(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    install(tmp_path / "env", wheel)
    script = """
from importlib.util import find_spec
from quadrat import adaptive, gam, heaping, montecarlo, mrp
assert not any(map(find_spec, ["plotnine", "papermill", "sphinx", "tools", "book"]))
assert heaping.whipple(range(100)).index == 100
"""
    subprocess.run([tmp_path / "env/bin/python", "-c", script], cwd=tmp_path, check=True)
    install(tmp_path / "env", f"{wheel}[notebooks]")
    run_quickly(tmp_path / "env", "heaping", tmp_path / "empty", "-p", "n_fish", "200")
