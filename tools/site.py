"""Build the site in a staging folder, so that a failure leaves the last good one alone."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from tools.citations import Bibliography
from tools.source import BuildError

TOP_LEVEL = ["_config.yml", "_toc.yml", "CHANGELOG.md", "CONTRIBUTING.md"]


def build_site(root: Path, notebooks: Iterable[Path]) -> Path:
    """Run Jupyter Book on these notebooks, with warnings as errors, and return its HTML folder."""
    stage = root / "_build/stage"
    shutil.rmtree(stage, ignore_errors=True)
    shutil.copytree(root / "book", stage / "book")
    for name in TOP_LEVEL:
        shutil.copy(root / name, stage)
    works = Bibliography(root / "book/references.bib").everything()
    (stage / "book/references.txt").write_text("".join(f"- {work}\n" for work in works), "utf-8")
    (stage / "notebooks").mkdir()
    for notebook in notebooks:
        for path in notebook.parent.glob(f"{notebook.stem}.*"):  # with the record of its run
            shutil.copy(path, stage / "notebooks")
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    options = ["build", str(stage), "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    result = subprocess.run(command + options, capture_output=True, text=True)
    if result.returncode:
        raise BuildError(f"Jupyter Book failed:\n{result.stderr}")
    return stage / "_build/html"
