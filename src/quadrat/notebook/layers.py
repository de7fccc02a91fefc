"""Gather everything that a plot draws into one table, from which it can be drawn again."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd


class Plotted(NamedTuple):
    """A figure's table, and for each of its parts the plotnine layers that draw it."""

    table: pd.DataFrame
    drawn_by: dict[str, list[str]]


def _call(plot: Any, layer: Any, table: pd.DataFrame) -> str:
    """Write how a layer uses the columns of its table."""
    geom = layer.geom
    inherited = (geom.aesthetics() | layer.stat.aesthetics()) - set(geom.aes_params)
    mapping = {k: v for k, v in plot.mapping.items() if layer.inherit_aes and k in inherited}
    pairs = sorted({**mapping, **layer.mapping}.items())
    call = f"{type(geom).__name__}(aes({', '.join(f'{key}={value!r}' for key, value in pairs)}))"
    splits = [name for part in ("vars", "rows", "cols") for name in getattr(plot.facet, part, ())]
    panels = [repr(name) for name in splits if name in table]
    return f"{call}, faceted by {' and '.join(panels)}" if panels else call


def _layers(plot: Any) -> Iterator[tuple[pd.DataFrame, str]]:
    """Yield each layer's table and its call, reference lines and annotations included."""
    if not hasattr(plot, "layers"):
        for panel in plot.items:
            yield from _layers(panel)
        return
    for layer in plot.layers:
        geom, given = layer.geom, layer.geom.data
        if type(geom).__name__ == "geom_blank":  # it only widens an axis
            continue
        table = plot.data if given is None else given(plot.data) if callable(given) else given
        if table is None:
            continue
        if set(table) <= set(layer.mapping):  # an annotation, whose columns come in any order
            table = table.sort_index(axis="columns")
        yield table, _call(plot, layer, table)


def gather(plot: Any, names: Sequence[str] | None = None) -> Plotted:
    """Return the tables behind `plot`. Several are stacked, with `names` in a ``layer`` column."""
    parts: list[tuple[pd.DataFrame, list[str]]] = []
    for table, call in _layers(plot):
        calls = next((calls for seen, calls in parts if seen.equals(table)), None)
        if calls is None:
            parts.append((table, [call]))
        else:
            calls.append(call)
    if not parts:
        raise ValueError("The plot holds no table; pass what it shows as data=.")
    unnamed = [f"{n}: {calls[0].partition('(')[0]}" for n, (_, calls) in enumerate(parts, 1)]
    if names is None:
        names = unnamed if len(parts) > 1 else ["all rows"]
    if isinstance(names, str) or not len(set(names)) == len(names) == len(parts):
        raise ValueError(f"layers needs a different name for each of {unnamed}; got {names!r}.")
    drawn_by = {name: calls for name, (_, calls) in zip(names, parts, strict=True)}
    if len(parts) == 1:
        return Plotted(parts[0][0], drawn_by)
    stacked = pd.concat([table for table, _ in parts], keys=names, names=["layer"])
    return Plotted(stacked.reset_index(level=0, allow_duplicates=True), drawn_by)
