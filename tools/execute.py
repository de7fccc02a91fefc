"""Execute one notebook with papermill, and refuse a run that the book cannot stand behind."""

import hashlib
import json
import logging
import os
import re
import sys
import tempfile
import time
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nbformat
import numpy as np
import papermill

import quadrat
from book._ext.fieldbook.outputs import shown
from quadrat.notebook.fields import FieldError
from tools import seal
from tools.source import BuildError, Source

# The first line of a Python warning, and the libraries whose warnings are about the machine.
_WARNING = re.compile(r"^(.*):\d+: \w+: .*", re.MULTILINE)
_ABOUT_THE_MACHINE = re.compile(r"[/\\](joblib|threadpoolctl|tqdm)\b")


def fingerprint(notebook: Any) -> str:
    """Digest all that a run depends on: its cells, the package and the installed versions."""
    digest = hashlib.sha256(json.dumps(notebook, sort_keys=True).encode())
    for path in sorted(Path(quadrat.__file__).parent.rglob("*.*")):
        if path.suffix != ".pyc":
            digest.update(path.read_bytes())
    digest.update(repr(sorted(_installed())).encode())
    return digest.hexdigest()


def _installed() -> set[str]:
    # The folders' names hold the versions, and reading them is far quicker than the metadata.
    return {Path(str(getattr(found, "_path", ""))).name for found in distributions()}


def _same_rounding() -> dict[str, str]:
    """Settings for one thread and, on x86, for the AVX2 routines that most processors share.

    Rounding steers an optimiser's path, and so can change a printed digit.
    """
    settings = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    found = features.get("found", [])
    if {"AVX2", "X86_V3"} & set(found):
        wider = [f for f in found + features.get("not found", []) if re.match("AVX512|X86_V4", f)]
        settings |= {"OPENBLAS_CORETYPE": "Haswell", "NPY_DISABLE_CPU_FEATURES": " ".join(wider)}
    return settings


def _run(source: Source, notebook: Any, folder: Path, line: int) -> Any:
    nbformat.write(notebook, folder / "in.ipynb")
    bar = {"desc": source.name, "position": line, "leave": False}
    try:
        return papermill.execute_notebook(
            folder / "in.ipynb",
            None,
            engine_name="quadrat",
            cwd=folder,
            progress_bar=sys.stderr.isatty() and bar,
        )
    except FieldError as error:
        raise BuildError(f"{source.place(notebook.cells, error.index)}: {error.reason}") from None
    except papermill.PapermillExecutionError as error:
        place = source.place(notebook.cells, error.cell_index)
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback[2:5]))
        raise BuildError(f"{trace}\n{place}: {error.ename}: {error.evalue}") from None


def _stderr(cell: Any) -> str:
    return "".join(out.text for out in cell.get("outputs", []) if out.get("name") == "stderr")


def _pass_on_messages(source: Source, notebook: Any) -> None:
    """Move to the terminal what libraries said of this machine, such as building a font cache."""
    for index, cell in enumerate(notebook.cells):
        if text := _stderr(cell):
            print(f"{source.place(notebook.cells, index)}: {text.strip()}", flush=True)
            cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]


def _faults(source: Source, notebook: Any) -> list[str]:
    found = [
        (index, f"False claim: {facts['statement']}")
        for index, _, facts in shown(notebook, "false claim")
    ]
    names = set()
    for index, _, facts in shown(notebook, "figure"):
        if facts["name"] in names:
            found.append((index, f"A second figure is named {facts['name']}."))
        names.add(facts["name"])
    for index, cell in enumerate(notebook.cells):
        found += [
            (index, f"A warning was raised: {warning[0]}")
            for warning in _WARNING.finditer(_stderr(cell))
            if not _ABOUT_THE_MACHINE.search(warning[1])
        ]
    return [f"{source.place(notebook.cells, index)}: {fault}" for index, fault in found]


def execute(source: Source, notebook: Any, target: Path, *, workers: int, line: int = 0) -> None:
    """Write the executed notebook to `target`, and beside it a record of the run."""
    record = target.with_suffix(".json")
    record.unlink(missing_ok=True)
    digest = fingerprint(notebook)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    for_the_kernel = patch.dict(os.environ, _same_rounding(), LOKY_MAX_CPU_COUNT=str(workers))
    start = time.perf_counter()
    with for_the_kernel, tempfile.TemporaryDirectory() as folder:
        executed = _run(source, notebook, Path(folder), line)
    seconds = time.perf_counter() - start
    # Timings and paths would make every run differ from the last.
    del executed.metadata["papermill"], executed.metadata.language_info["version"]
    for cell in executed.cells:
        del cell.metadata["papermill"]
    if faults := _faults(source, executed):
        nbformat.write(executed, target)
        raise BuildError("\n".join(faults))
    _pass_on_messages(source, executed)
    seal.write(executed, target)
    record.write_text(json.dumps({"fingerprint": digest, "seconds": seconds, "workers": workers}))


def is_current(notebook: Any, target: Path) -> bool:
    """Say whether `target` is a good run of exactly this notebook."""
    record = target.with_suffix(".json")
    return record.exists() and fingerprint(notebook) in record.read_text() and target.exists()
