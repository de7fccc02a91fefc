"""Dress a notebook for the site. The notebook that readers download is left as it is."""

import re
from html import escape
from itertools import count, groupby
from typing import Any

import nbformat
from nbformat.v4 import new_markdown_cell

from . import credit
from .outputs import shown

FOLDS = {
    "solution": "Solution",
    "rerun": "Rerun this notebook, and read its code",
    "parameters": "Parameters",
}


def image(facts: Any) -> str:
    width, height = (round(104 * inches) for inches in facts["shape"])
    return (
        f'<img class="dark-light" src="../figures/{facts["name"]}.svg" '
        f'alt="{escape(facts["alt"])}" width="{width}" height="{height}" loading="lazy">'
    )


def links(name: str) -> str:
    return " ".join(
        f'<a href="../figures/{name}.{ending}" download>{ending.upper()}</a>'
        for ending in ("svg", "png", "pdf", "csv", "txt")
    )


def _copyable(text: str) -> str:
    return f'<div class="highlight"><pre>{escape(text)}</pre></div>'


def _figure(config: Any, facts: Any) -> str:
    name = facts["name"]
    return (
        f'<figure class="book-figure" id="{name}">{image(facts)}'
        f'<figcaption class="mathjax_ignore"><a href="#{name}"><b>{facts["label"]}.</b></a> '
        f"{escape(facts['caption'])}</figcaption></figure>"
        f'<div class="figure-tools mathjax_ignore">{links(name)} <a href="#{name}-code">Code</a> '
        f'<a href="{credit.LICENCE_URL}" rel="license">{credit.LICENCE}</a>'
        f"<details><summary>Cite</summary>{_copyable(credit.line(config, facts))}"
        f"{_copyable(credit.bibtex(config, facts))}</details></div>"
    )


def _table(html: str, number: int) -> str:
    """Put the table in a box that can scroll, and its caption above, where it stays whole."""
    before, caption, after = re.split("</?caption>", html)
    before = before.replace("<table", f'<table aria-labelledby="table-{number}"')
    # A narrow cell breaks before the error, and not after its sign.
    after = after.replace(" ± ", " ±\N{NBSP}")
    return (
        f'<p class="table-caption mathjax_ignore" id="table-{number}">{caption}</p>'
        f'<div class="book-table">{before}{after}</div>'
    )


def _fold_of(cell: Any) -> str:
    return next((tag for tag in cell.metadata.get("tags", []) if tag in FOLDS), "")


def dress(app: Any, docname: str, source: list[str]) -> None:
    if not docname.startswith("notebooks/"):
        return
    notebook = nbformat.reads(source[0], 4)
    anchors: dict[str, str] = {}
    for index, output, facts in shown(notebook, "figure"):
        output.data["text/html"] = _figure(app.config, facts)
        key = notebook.cells[index].id
        anchors[key] = anchors.get(key, "") + f'<span id="{facts["name"]}-code"></span>'
    numbers = count(1)
    for _, output, _ in shown(notebook, "table"):
        output.data["text/html"] = _table(output.data["text/html"], next(numbers))
    for index, output, _ in list(shown(notebook, "record")):
        notebook.cells[index].outputs.remove(output)

    cells = []
    for fold, run in groupby(notebook.cells, _fold_of):
        if fold:
            cells.append(
                new_markdown_cell(f'<details class="fold"><summary>{FOLDS[fold]}</summary>')
            )
        for cell in run:
            if cell.id in anchors:
                cells.append(
                    new_markdown_cell(f'<div class="code-anchor">{anchors[cell.id]}</div>')
                )
            if cell.cell_type == "markdown":
                cell.source = cell.source.replace(" ± ", "\N{NBSP}±\N{NBSP}")
            cells.append(cell)
        if fold:
            cells.append(new_markdown_cell("</details>"))
    notebook.cells = cells
    source[0] = nbformat.writes(notebook)
