"""Fill each ``<!-- generate: NAME -->`` in a page with Markdown made from the notebooks."""

import json
import platform
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from quadrat.notebook.fields import typeset

from . import credit
from .contents import chapters
from .notebooks import image, links
from .outputs import shown
from .replication import CLOSE, MATCHES, RESTATED, Row

LIBRARIES = "quadrat numpy scipy pandas statsmodels pygam plotnine matplotlib joblib papermill"
LIBRARIES += " jupyter-book myst-nb"
HEADINGS = {
    RESTATED: "Numbers that we restate",
    CLOSE: "Numbers within tolerance",
    MATCHES: "Numbers that match",
}


def _text(cell: object) -> str:
    return re.sub(r"[\\`*_\[\]<>&$|{}]", r"\\\g<0>", str(cell))


def _lines(lines: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    return _lines([header, ["---"] * len(header), *(map(_text, row) for row in rows)])


def gallery(app: Any) -> Iterator[str]:
    for chapter in chapters(app):
        yield f"## {chapter.title}"
        archive = f"{chapter.name}.zip"
        yield f'<p><a href="../figures/{archive}" download>All as {archive}</a></p>'
        cards = "".join(
            f'<figure><a href="../notebooks/{chapter.name}.html#{facts["name"]}">{image(facts)}</a>'
            f"<figcaption><b>{facts['label']}.</b> {escape(facts['caption'])}"
            f'<div class="figure-tools">{links(facts["name"])}</div></figcaption></figure>'
            for _, _, facts in shown(chapter.notebook, "figure")
        )
        yield f'<div class="gallery mathjax_ignore">{cards}</div>'


def totals(app: Any) -> Iterator[str]:
    verdicts = [MATCHES, CLOSE, RESTATED]
    counts = {c.title: Counter(row.verdict for row in c.replication()) for c in chapters(app)}
    counts["All"] = sum(counts.values(), Counter())
    yield _table(
        ["Chapter", "In all", *map(str.capitalize, verdicts)],
        ([title, n.total(), *(n[v] for v in verdicts)] for title, n in counts.items() if n),
    )


def _ours(row: Row) -> str:
    """Our value, with one more digit than the source's unless the two match."""
    value = Decimal(f"{row.recomputed:.10g}")  # in binary, a tie may round the other way
    digits = len(row.published.partition(".")[2])
    return f"{value:.{digits + (row.verdict != MATCHES and value % 1 != 0)}f}"


def _compared(rows: list[Row]) -> str:
    """A table of published numbers and ours, each linked to the section that computes it."""
    lines = [["Quantity", "Published", "Ours", "Tolerance"], ["---", "--:", "--:", "--:"]]
    for row in rows:
        numbers = [row.published, _ours(row), row.tolerance or "none"]
        quantity = f'<a href="../{row.section}">{_text(row.description)}</a> `{row.id}`'
        lines.append([quantity, *map(typeset, numbers)])
    return f":::{{div}} replication\n{_lines(lines)}\n:::"


def replication(app: Any) -> Iterator[str]:
    for verdict, heading in HEADINGS.items():
        yield f"## {heading}"
        for chapter in chapters(app):
            rows = [row for row in chapter.replication() if row.verdict == verdict]
            if rows:
                yield f"### {chapter.title}"
            for cause in dict.fromkeys(row.cause for row in rows):
                yield _text(cause)
                yield _compared([row for row in rows if row.cause == cause])


def bibliography(app: Any) -> Iterator[str]:
    yield Path(app.srcdir, "book/references.txt").read_text(encoding="utf-8")


def exercises(app: Any) -> Iterator[str]:
    for chapter in chapters(app):
        cells = [c for c in chapter.notebook.cells if "solution" not in c.metadata.get("tags", [])]
        prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        found = re.findall(r"^### (Exercise [^\n]+)\n+(.*?)(?=^#|\Z)", prose, re.M | re.S)
        if found:
            yield f"### {chapter.title}"
        for title, task in found:
            task = re.sub(r"\]\((\w+\.ipynb)", r"](../notebooks/\1", task)
            yield f"**{title}**\n\n{task}"


def citation(app: Any) -> Iterator[str]:
    yield f":::{{div}} wrapped\n```text\n{credit.line(app.config)}\n```\n:::"
    yield f"```bibtex\n{credit.bibtex(app.config)}\n```"


def versions(app: Any) -> Iterator[str]:
    installed = [(name, version(name)) for name in LIBRARIES.split()]
    yield _table(["Software", "Version"], [("Python", platform.python_version()), *installed])


def runs(app: Any) -> Iterator[str]:
    rows = []
    for chapter in chapters(app):
        record = chapter.path.with_suffix(".json")
        run = json.loads(record.read_text()) if record.exists() else None
        took = (
            [f"{run['seconds']:.0f}", run["workers"]] if run else ["committed run, not rerun", "–"]
        )
        rows.append([chapter.title, *took])
    yield _table(["Notebook", "Seconds", "Cores"], rows)


SECTIONS = {
    part.__name__: part
    for part in (gallery, totals, replication, bibliography, exercises, citation, versions, runs)
}


def filled(app: Any, page: str) -> str:
    marker = r"<!-- generate: (\w+) -->"
    return re.sub(marker, lambda found: "\n\n".join(SECTIONS[found[1]](app)), page)


def generate(app: Any, docname: str, source: list[str]) -> None:
    if docname.startswith("book/"):
        source[0] = filled(app, source[0])
