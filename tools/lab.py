"""Open JupyterLab on the reader's own copies of the notebooks, which no build touches."""

import shutil
import sys
from pathlib import Path

from tools import seal

FOLDER = "my-notebooks"


def make_copies(root: Path) -> Path:
    """Copy each notebook that the reader has not changed or run, and return their folder."""
    folder = root / FOLDER
    folder.mkdir(exist_ok=True)
    for notebook in (root / "notebooks").glob("*.ipynb"):
        copy = folder / notebook.name
        if not copy.exists() or seal.is_intact(copy):
            shutil.copyfile(notebook, copy)
    return folder


if __name__ == "__main__":
    from jupyterlab.labapp import main

    main([str(make_copies(Path.cwd())), *sys.argv[1:]])
