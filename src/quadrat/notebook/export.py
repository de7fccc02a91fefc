"""Turn a plot into files that repeat byte for byte: SVG, PNG, PDF and its data as CSV."""

from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection, QuadMesh
from PIL import Image
from plotnine._mpl.offsetbox import DPICorAuxTransformBox

from quadrat._checks import check_limit

MAX_ROWS = 200_000
DPI = 240


def _paint_in_steps(bar: Any) -> None:
    """Swap a colour bar's gradient for plain rectangles, which every format and viewer draws alike.

    A shaded mesh changes colour in SVG, and a rasterised one lands in the wrong place.
    """
    for mesh in bar.findobj(QuadMesh):
        corners = mesh.get_coordinates().reshape(-1, 2)
        right, top = corners[-1]
        shades, first = np.unique(mesh.get_array(), return_index=True)
        # Each step runs to the far end, under the later ones, so that no seams show.
        steps = [[(x, y), (right, y), (right, top), (x, top)] for x, y in corners[first]]
        colours = mesh.to_rgba(shades)
        bar.add_artist(PolyCollection(steps, facecolors=colours, linewidths=0, figure=mesh.figure))
        parts = bar.get_children()
        parts[parts.index(mesh)] = parts.pop()


def images(plot: Any) -> dict[str, bytes]:
    """Draw `plot` once and return it in each format, by file ending."""
    figure = plot.draw()
    bars = figure.findobj(DPICorAuxTransformBox)
    for bar in bars:
        _paint_in_steps(bar)
    figure.set_dpi(DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine(None)  # laying out again for each format would triple the time
    files = {ending: BytesIO() for ending in ("svg", "png", "pdf")}
    pixels = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    pixels.convert("RGB").save(files["png"], "png", dpi=(DPI, DPI))
    # A colour bar keeps the scale of the first resolution it meets. SVG and PDF are in points.
    for bar in bars:
        bar.dpi_transform.clear()
    with mpl.rc_context({"svg.hashsalt": "quadrat", "pdf.fonttype": 42}):
        figure.savefig(files["svg"], format="svg", dpi=DPI, metadata={"Date": None})
        figure.savefig(files["pdf"], format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return {ending: file.getvalue() for ending, file in files.items()}


def inert(value: object) -> object:
    """Stop a spreadsheet from reading text as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


def csv(table: pd.DataFrame) -> bytes:
    """Return `table` as CSV in which text stays text."""
    check_limit(len(table), MAX_ROWS, "rows in one figure")
    safe = table.apply(lambda values: values if values.dtype.kind in "biuf" else values.map(inert))
    safe = safe.rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.7g", lineterminator="\n").encode()
