"""Tell a notebook as the build wrote it from one that somebody has changed.

The build puts a digest of each notebook inside it. That needs no record elsewhere, so it still
works after a pull, in a copy, or once `_build` is deleted.
"""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import nbformat

KEY = "quadrat_digest"


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write(notebook: Any, path: Path) -> None:
    """Save `notebook` with its digest."""
    notebook.metadata[KEY] = _digest(json.loads(nbformat.writes(notebook)))
    nbformat.write(notebook, path)


def is_intact(path: Path) -> bool:
    """Say whether `path` holds a notebook just as `write` saved it."""
    try:
        content = json.loads(path.read_bytes())
        return content["metadata"].pop(KEY) == _digest(content)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def committed(path: Path) -> bytes | None:
    """Return the file as git has it, if git does."""
    if not shutil.which("git"):
        return None
    command = ["git", "show", f"HEAD:./{path.name}"]
    shown = subprocess.run(command, cwd=path.parent, capture_output=True)
    return None if shown.returncode else shown.stdout


def holds_changes(path: Path) -> bool:
    """Say whether replacing `path` would lose somebody's work."""
    return path.exists() and not is_intact(path) and path.read_bytes() != committed(path)
