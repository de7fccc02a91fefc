"""Build a tiny book, and break it in each way that must stop the build."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tools.build import build, run_notebooks
from tools.source import BuildError, sources

ROOT = Path(__file__).parents[2]
CHAPTER = """\
# Demo

Fish, after @key.

```{code-cell} ipython3
:tags: [parameters]
n = 4
```

```{code-cell} ipython3
import pandas as pd
import plotnine as p9
from quadrat.notebook import Chapter

book = Chapter("demo", number=1, follows="A & B")
half = n / 2
book.claim(half < 3, "Half is small.")
book.record({"half": half})
plot = p9.ggplot(pd.DataFrame({"n": [n]}), p9.aes("n", "n")) + p9.geom_point()
book.figure(plot, name="demo-dot", caption=f"<i>{n}</i> {{{{ n }}}}", alt="Dot")
```

Half is {{ half:.1f }}.
"""
# The same without plotnine, which takes seconds to load.
PLAIN = CHAPTER.split("import pandas")[0] + "half = n / 2\n```\n\nHalf is {{ half:.1f }}.\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("book")
    for folder in ("_ext", "_static"):
        shutil.copytree(ROOT / "book" / folder, root / "book" / folder)
    config = (ROOT / "_config.yml").read_text()
    texts = {
        "_config.yml": config.replace('url: ""', "url: https://github.com/Owner/name"),
        "_toc.yml": "format: jb-book\nroot: book/index\nchapters:\n"
        "- file: notebooks/demo\n- file: CHANGELOG\n- file: CONTRIBUTING\n",
        "CHANGELOG.md": "# Changelog\n",
        "CONTRIBUTING.md": "# Contributing\n",
        "book/index.md": "# Front\n\n<!-- generate: totals -->\n",
        "book/references.bib": "@misc{key, author = {Fisher, R. A.}, title = {Title}, "
        "year = {1925}}",
        "book/published.csv": "chapter,id,published,kind,tolerance,description\n"
        "demo,half,2.1,draws,0.2,=Half of n\n",
        "book/chapters/demo.md": CHAPTER.replace(', alt="Dot"', ',\n  alt="Dot"'),
    }
    (root / "book/chapters").mkdir()
    for name, text in texts.items():
        (root / name).write_text(text)
    build(root, [])
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "book")


def published(root):
    paths = [*(root / "notebooks").iterdir(), *(root / "_build/html").rglob("*.*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def edit(root, old, new, name="book/chapters/demo.md"):
    text = (root / name).read_text()
    assert old in text
    (root / name).write_text(text.replace(old, new))


def test_the_site_holds_the_filled_prose_the_figure_and_the_verdict(built):
    site = built / "_build/html"
    page = (site / "notebooks/demo.html").read_text()
    for text in ("Half is 2.0.", "after Fisher (1925)", "&lt;i&gt;4&lt;/i&gt; {{ n }}"):
        assert text in page
    assert (site / "figures/demo-dot.csv").read_text() == "n\n4\n"
    header, row = (site / "replication.csv").read_text().splitlines()
    assert header == "chapter,id,published,recomputed,verdict,description,tolerance,cause,section"
    assert row.startswith("demo,half,2.1,2,within tolerance,'=Half of n,0.2,\"The value depends")
    assert row.endswith(",https://owner.github.io/name/notebooks/demo.html#demo")


def test_the_address_brings_buttons_and_citations(built):
    page = (built / "_build/html/notebooks/demo.html").read_text()
    assert "mybinder.org/v2/gh/Owner/name/main?urlpath=lab/tree/notebooks/demo.ipynb" in page
    assert "https://github.com/Owner/name/blob/main/notebooks/demo.ipynb" in page
    assert "url = {https://owner.github.io/name/notebooks/demo.html#demo-dot}" in page
    assert r"After A \&amp; B" in page


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n / 2", "n / 0", r"demo, cell 5 \(demo.md:11\): ZeroDivisionError"),
        ("half:.1f", "third:.1f", r"demo, cell 6 \(demo.md:14\).*third.*NameError"),
        ("n / 2", "float('nan')", "demo, cell 6.*half.*is nan"),
        ("{{ half:.1f }}", "2.0", "demo, cell 6.*Typed number 2.0"),
        ("n / 2", "n / 2\ndict(caption=f'{n} is 4')", "demo, cell 5.*Typed number 4"),
        ("n / 2", "n / 2\nimport warnings; warnings.warn('x')", "demo, cell 5.*warning"),
        ("@key", "@nobody", "demo, cell 3.*@nobody"),
        ("Fish,", "{term}`Fish`,", "demo, cell 3.*MyST markup"),
        ("Fish", "Trout", "demo: no cell recomputes half"),
    ],
)
def test_a_fault_in_a_cell_is_named_and_nothing_is_lost(root, old, new, message):
    before = published(root)
    (root / "book/chapters/demo.md").write_text(PLAIN.replace(old, new))
    with pytest.raises(BuildError, match=message):
        build(root, [])
    assert published(root) == before


@pytest.mark.parametrize(
    ("old", "new", "name", "message"),
    [
        ("half < 3", "half > 3", "book/chapters/demo.md", "demo, cell 5.*False claim: Half is"),
        ("2.1,", "2.3,", "book/published.csv", "demo, cell 5: half is 2, outside 2.3 ± 0.2"),
        ("draws,0.2", "restated,", "book/published.csv", "demo, cell 5: .* with no cause"),
        ("# Front", "# Front\n[broken](nowhere.md)", "book/index.md", "nowhere.md"),
    ],
)
def test_a_false_statement_stops_the_build_and_nothing_is_lost(root, old, new, name, message):
    before = published(root)
    edit(root, old, new, name)
    with pytest.raises(BuildError, match=message):
        build(root, [])
    assert published(root) == before


def test_an_interrupted_build_loses_nothing(root, interruptible):
    (root / "book/published.csv").write_text("chapter\n")  # so that only the interrupt stops it
    before = published(root)
    (root / "book/chapters/demo.md").write_text(
        PLAIN.replace("n / 2", "__import__('time').sleep(9)")
    )
    with subprocess.Popen(
        [sys.executable, "-m", "tools.build"],
        cwd=root,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout.readline() == "demo: executing\n"
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode != 0
    assert published(root) == before


def test_only_the_kernel_gets_the_builds_settings(root, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    before = dict(os.environ)
    (root / "book/published.csv").write_text("chapter\n")
    (root / "book/chapters/demo.md").write_text(
        PLAIN.replace("n / 2", "n / 2 / int(__import__('os').environ['OMP_NUM_THREADS'])")
    )
    build(root, ["demo"])
    assert "Half is 2.0." in (root / "notebooks/demo.ipynb").read_text()
    assert dict(os.environ) == before


def test_an_unchanged_chapter_is_not_executed_again(root, capsys):
    build(root, ["demo"])
    assert "demo: unchanged" in capsys.readouterr().out


def test_check_finds_exactly_the_stale_cell(root):
    edit(root, "Half is 2.0.", "Half is 2.5.", "notebooks/demo.ipynb")
    with pytest.raises(
        BuildError, match=r"^demo, cell 6: 'Half is 2.5.' is now 'Half is 2.0.'\nRun"
    ):
        build(root, ["demo"], check=True)
    assert (root / "_build/executed/demo.ipynb").read_text() == (
        (root / "notebooks/demo.ipynb").read_text().replace("is 2.5.", "is 2.0.")
    )


def test_a_librarys_remarks_on_the_machine_go_to_the_terminal(root, capfd):
    remarks = """n / 2
import logging, warnings
logging.getLogger("matplotlib.font_manager").warning("Building the font cache")
warnings.warn_explicit("No cores found", UserWarning, "/x/joblib/a.py", 1)"""
    (root / "book/chapters/demo.md").write_text(PLAIN.replace("n / 2", remarks))
    (root / "book/published.csv").write_text("chapter\n")
    build(root, ["demo"])
    assert "demo.md:11): Building the font cache" in capfd.readouterr().out
    assert '"stderr"' not in (root / "notebooks/demo.ipynb").read_text()


def test_a_notebook_that_a_reader_changed_survives_and_stays_off_the_site(root, capsys):
    edit(root, "Half is 2.0.", "My own note.", "notebooks/demo.ipynb")
    mine = (root / "notebooks/demo.ipynb").read_bytes()
    build(root, [])
    assert (root / "notebooks/demo.ipynb").read_bytes() == mine
    assert "notebooks/demo.ipynb has been changed" in capsys.readouterr().out
    assert "Half is 2.0." in (root / "_build/html/notebooks/demo.html").read_text()


def test_a_notebook_that_nobody_changed_follows_its_source(root):
    shutil.rmtree(root / "_build")
    (root / "book/chapters/demo.md").write_text(PLAIN.replace("Half is", "One half is"))
    (root / "book/published.csv").write_text("chapter\n")
    build(root, ["demo"])
    assert "One half is 2.0." in (root / "notebooks/demo.ipynb").read_text()


def test_a_changed_case_without_its_data_is_published_as_committed(root, monkeypatch):
    monkeypatch.setattr("tools.build._can_run", lambda source: False)
    git = ["git", "-c", "user.name=x", "-c", "user.email=x@example.org"]
    for step in (["init"], ["add", "notebooks"], ["commit", "--message", "x"]):
        subprocess.run(git + step, cwd=root, check=True, capture_output=True)
    edit(root, "Half is 2.0.", "My own note.", "notebooks/demo.ipynb")
    assert "Half is 2.0." in run_notebooks(root, sources(root), fresh=False)["demo"].read_text()
    shutil.rmtree(root / ".git")
    with pytest.raises(BuildError, match="changed or missing"):
        build(root, [])
    assert "My own note." in (root / "notebooks/demo.ipynb").read_text()


def test_a_readers_parameters_refresh_prose_and_figures_and_only_flag_claims(built, tmp_path):
    command = [sys.executable, "-m", "papermill", "--engine", "quadrat"]
    paths = [built / "notebooks/demo.ipynb", tmp_path / "out.ipynb"]
    subprocess.run([*command, *paths, "-p", "n", "9"], check=True, cwd=tmp_path)
    *_, code, prose, _ = nbformat.read(paths[1], 4).cells
    assert prose.source == "Half is 4.5."
    claim, _, figure = (output.data["text/plain"] for output in code.outputs)
    assert claim.endswith("no longer holds: Half is small.")
    assert figure.startswith("Figure 1.1. <i>9</i>")
