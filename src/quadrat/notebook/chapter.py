"""A notebook's handle on the book: numbered figures, tables, claims and replicated values."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from quadrat.notebook.fields import NOT_A_NUMBER, render, typeset

_MEDIA = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf", "csv": "text/csv"}


def _show(html: str, plain: str, **facts: Any) -> None:
    from IPython.display import display

    display({"text/html": html, "text/plain": plain}, metadata={"quadrat": facts}, raw=True)


def _sentence(text: str, what: str) -> str:
    if not text.strip() or NOT_A_NUMBER.search(text):
        raise ValueError(f"The {what} is empty or holds a missing value: {text!r}")
    return typeset(" ".join(text.split()))


def _count_labels(cells: pd.DataFrame) -> int:
    """Return how many columns, from the left, it takes to tell the rows apart."""
    counts = range(1, cells.shape[1])
    return next((n for n in counts if not cells.iloc[:, :n].duplicated().any()), 1)


class Chapter:
    """Number and show a notebook's figures and tables, and check what its prose says.

    Creating one makes the book's theme and palette plotnine's defaults.

    Parameters
    ----------
    name
        The notebook's name, which begins the name of each figure.
    number
        The chapter's number, which begins the number of each figure.
    follows
        The source whose experiments the figures repeat, unless a figure says otherwise.
    data_from
        Who collected the data, unless a figure says otherwise.
    simulated
        Whether figures are marked as simulated, unless a figure says otherwise.
    quick
        Whether `replicates` cuts the studies down, for a class.
    """

    def __init__(
        self,
        name: str,
        *,
        number: int,
        follows: str = "",
        data_from: str = "",
        simulated: bool = True,
        quick: bool = False,
    ) -> None:
        from quadrat.notebook.theme import use_theme

        use_theme()
        self.name, self.number, self.quick = name, number, quick
        self.follows, self.data_from, self.simulated = follows, data_from, simulated
        self._figures: dict[str, str] = {}

    def replicates(self, full: int, quick: int | None = None) -> int:
        """Return the number of replicates for a study.

        Parameters
        ----------
        full
            The number in a full run.
        quick
            The number in a quick run: by default a twentieth, but ten or more.
        """
        return min(full, quick or max(full // 20, 10)) if self.quick else full

    def ref(self, name: str) -> str:
        """Return the label, such as "Figure 1.2", of a figure that is already drawn.

        Parameters
        ----------
        name
            The figure's permanent name.
        """
        return self._figures[name]

    def figure(
        self,
        plot: Any,
        *,
        name: str,
        caption: str,
        alt: str,
        height: float = 4.0,
        layers: Sequence[str] | None = None,
        follows: str | None = None,
        data_from: str | None = None,
        simulated: bool | None = None,
        data: pd.DataFrame | None = None,
    ) -> None:
        """Show a plotnine plot with its number, caption, alt text and downloads.

        Parameters
        ----------
        plot
            A plot, or plots stacked with ``/``.
        name
            Its permanent name, such as ``"heaping-digits"``: its anchor and its files' name.
        caption, alt
            Plain text. The caption says what to conclude, and `alt` what there is to see.
        height
            In inches.
        layers
            If the plot draws several tables, what each one is, in the order that they are drawn.
            A reference line or an annotation is a table too. These fill the CSV's ``layer`` column.
        follows, data_from, simulated
            This figure's credit, where it is not the chapter's. ``follows=""`` marks an experiment
            of your own.
        data
            The table to offer as CSV, if not those in the plot.
        """
        import plotnine as p9

        from quadrat.notebook import export
        from quadrat.notebook.layers import Plotted, gather
        from quadrat.notebook.theme import WIDTH

        if not re.fullmatch(rf"{re.escape(self.name)}(-[a-z0-9]+)+", name):
            raise ValueError(f"A figure's name looks like '{self.name}-two-words'; got {name!r}.")
        caption, alt = _sentence(caption, "caption"), _sentence(alt, "alt text")
        plotted = gather(plot, layers) if data is None else Plotted(data, {})
        table = export.csv(plotted.table)
        simulated = self.simulated if simulated is None else simulated
        if simulated:
            plot = plot + p9.labs(caption="Simulated data")
        files = export.images(plot + p9.theme(figure_size=(WIDTH, height))) | {"csv": table}
        # The files travel inside the notebook, so that it needs nothing beside it.
        uris = {
            ending: f"data:{_MEDIA[ending]};base64,{b64encode(content).decode()}"
            for ending, content in files.items()
        }
        links = " · ".join(
            f'<a download="{name}.{ending}" href="{uri}">{ending.upper()}</a>'
            for ending, uri in uris.items()
        )
        label = self._figures.setdefault(name, f"Figure {self.number}.{len(self._figures) + 1}")
        _show(
            f'<figure><img src="{uris["png"]}" alt="{escape(alt)}" width="600">'
            f'<figcaption class="tex2jax_ignore mathjax_ignore"><b>{label}.</b> {escape(caption)}'
            f"<br>Download: {links}</figcaption></figure>",
            f"{label}. {caption}",
            kind="figure",
            name=name,
            label=label,
            caption=caption,
            alt=alt,
            shape=[WIDTH, height],
            simulated=simulated,
            follows=self.follows if follows is None else follows,
            data_from=self.data_from if data_from is None else data_from,
            layers=list(plotted.drawn_by.items()),
        )

    def table(
        self, table: pd.DataFrame, *, caption: str, columns: Mapping[Any, str | tuple[str, str]]
    ) -> None:
        """Show the chosen columns of `table`, under headers in words.

        Parameters
        ----------
        table
            Cells are numbers, text or Monte Carlo measures. Index levels count as columns.
        caption
            Plain text.
        columns
            For each column to show, its header, or its header and format:
            ``{"n": "Fish", "power": ("Power", ".0%")}``. A missing value shows as a dash.
        """
        caption = _sentence(caption, "caption")
        flat = table.reset_index()
        shown = {}
        for name, style in columns.items():
            header, spec = (style, "") if isinstance(style, str) else style
            shown[header] = ["–" if pd.isna(cell) else render(cell, spec) for cell in flat[name]]
        words = [flat[name].map(lambda cell: isinstance(cell, str)).all() for name in columns]
        cells = pd.DataFrame(shown)
        labels = _count_labels(cells)

        def row(texts: Any, headers: int) -> str:
            tags = ["th"] * headers + ["td"] * (len(words) - headers)
            return "".join(
                f'<{tag} style="text-align:{"left" if left else "right"}">{escape(text)}</{tag}>'
                for text, left, tag in zip(texts, words, tags, strict=True)
            )

        body = "".join(f"<tr>{row(texts, labels)}</tr>" for texts in cells.to_numpy())
        _show(
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<caption>{escape(caption)}</caption><thead><tr>{row(shown, len(shown))}</tr>"
            f"</thead><tbody>{body}</tbody></table>",
            f"{caption}\n{cells.to_string(index=False)}",
            kind="table",
            caption=caption,
        )

    def claim(self, holds: Any, statement: str) -> None:
        """Check a statement of the prose. If it is false, say so; the book's build then fails.

        Parameters
        ----------
        holds
            A boolean, or an array of booleans that must all be true.
        statement
            What the prose says, in a sentence.
        """
        checks = np.asarray(holds)
        if checks.dtype != bool or checks.size == 0:
            raise ValueError(
                f"A claim needs one or more booleans; got {holds!r} for {statement!r}."
            )
        if not checks.all():
            text = f"With these settings, this no longer holds: {statement}"
            _show(f"<p>⚠ <b>{escape(text)}</b></p>", text, kind="false claim", statement=statement)

    def record(self, values: Mapping[str, float], *, cause: str = "") -> None:
        """Send values to the replication page, which links to the section that records them.

        Parameters
        ----------
        values
            What the chapter's own method gives, by the ids of the published numbers.
        cause
            Why they differ from those. A value with a cause never counts as a match.
        """
        numbers = {key: float(value) for key, value in values.items()}
        text = f"Recomputed for the replication page: {len(numbers)} value(s)."
        _show(
            f"<small>{text}</small>",
            text,
            kind="record",
            values={key: value if np.isfinite(value) else None for key, value in numbers.items()},
            cause=cause and _sentence(cause, "cause"),
        )
