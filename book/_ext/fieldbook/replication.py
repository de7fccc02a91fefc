"""Set each published number beside the one that a notebook computed."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docutils.nodes import make_id

from .outputs import shown

RESTATED, CLOSE, MATCHES = VERDICTS = "restated", "within tolerance", "matches"

# Why a value of each kind may differ within its tolerance. A notebook may give a closer reason.
USUAL_CAUSE = {
    "exact": "The last printed digit is rounded the other way.",
    "optimiser": "Two optimisers stop at slightly different points near one maximum.",
    "draws": "The value depends on a few hundred random posterior draws, and ours are other draws.",
    "maxima": "The likelihood has several maxima. We take the best; mgcv takes the first it meets.",
    "row_order": "mgcv's answer changes with the order of the rows. Ours does not.",
}


@dataclass(frozen=True)
class Row:
    chapter: str
    id: str
    published: str
    recomputed: float
    verdict: str
    description: str
    tolerance: str
    cause: str
    section: str  # its address on the site


def _judge(published: Mapping[str, str], value: float | None, cause: str) -> tuple[str, str]:
    """Return the verdict and its cause. A value that needs explaining is never a match."""
    key, printed, tolerance = published["id"], published["published"], published["tolerance"]
    if value is None:
        raise ValueError(f"{key} is not a number")
    if published["kind"] == "restated":
        if not cause:
            raise ValueError(
                f"{key} is restated as {value:.6g} (published {printed}) with no cause"
            )
        return RESTATED, cause
    gap = abs(value - float(printed)) - 1e-12
    half_digit = 0.5 * 10.0 ** -len(printed.partition(".")[2])
    if gap <= half_digit and not cause:
        return MATCHES, ""
    if gap <= max(float(tolerance), half_digit):
        return CLOSE, cause or USUAL_CAUSE[published["kind"]]
    raise ValueError(f"{key} is {value:.6g}, outside {printed} ± {tolerance}")


def _section(name: str, cells: list[Any]) -> str:
    """Return the address of the last heading in `cells`."""
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return f"notebooks/{name}.html#{make_id(re.findall('(?m)^#+ (.+)', prose)[-1])}"


def replicate(name: str, notebook: Any, table: Path) -> list[Row]:
    """Judge a notebook's recorded values against the published `table`, or raise ValueError."""
    with table.open(encoding="utf-8") as file:
        published = {row["id"]: row for row in csv.DictReader(file) if row["chapter"] == name}
    rows, seen, faults = {}, set(), []
    for index, _, facts in shown(notebook, "record"):
        section = _section(name, notebook.cells[:index])
        for key, value in facts["values"].items():
            try:
                if key in seen or key not in published:
                    raise ValueError(f"{key} is recorded twice, or is not in {table.name}")
                seen.add(key)
                given = published[key]
                verdict, cause = _judge(given, value, facts["cause"])
                about = given.get("description") or key, given["tolerance"], cause, section
                rows[key] = Row(name, key, given["published"], value, verdict, *about)
            except ValueError as fault:
                faults.append(f"{name}, cell {index + 1}: {fault}")
    if missing := [key for key in published if key not in seen]:
        faults.append(f"{name}: no cell recomputes {', '.join(missing)}")
    if faults:
        raise ValueError("\n".join(faults))
    return [rows[key] for key in published]


def differing_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: VERDICTS.index(row.verdict))
