"""A design explorer that needs no kernel and no network: sliders over precomputed forecasts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from importlib.resources import files

import numpy as np
import pandas as pd

from quadrat._checks import check_limit
from quadrat._columns import column, numeric

FORECAST = ("cost", "estimate", "std_error", "lower", "upper")
MAX_DESIGNS = 5_000


@dataclass(frozen=True, repr=False, eq=False)
class Explorer:
    """Show forecasts of precision against cost, with a slider for each setting of a design.

    Parameters
    ----------
    forecasts
        One row a design: its settings, and ``cost``, ``estimate``, ``std_error``, ``lower`` and
        ``upper`` as `quadrat.adaptive.assess` gives them. A combination of settings with no row
        is shown as impossible.
    controls
        For each column of settings, the label of its slider. Values keep the order in which they
        first appear, or that of their categories.
    now, floor
        The mean predictive SD with no more sampling, and its aleatoric part.
    start
        The position of the row to show first.
    caption
        Plain text.

    Examples
    --------
    >>> import pandas as pd
    >>> from quadrat.notebook import Explorer
    >>> forecasts = pd.DataFrame({  # made up
    ...     "size": [5, 10], "cost": [9, 18], "estimate": [4, 3],
    ...     "std_error": 0.1, "lower": [3, 2.5], "upper": [5, 3.5],
    ... })
    >>> Explorer(forecasts, {"size": "Sites"}, now=5, floor=2)
    Design explorer with 2 design(s)
    """

    forecasts: pd.DataFrame
    controls: Mapping[str, str]
    now: float
    floor: float
    start: int = 0
    caption: str = "Design explorer"

    def __post_init__(self) -> None:
        check_limit(len(self.forecasts), MAX_DESIGNS, "designs")
        self._data()  # a fault should show here, not when the notebook comes to display it

    def _data(self) -> dict[str, object]:
        controls, codes = [], []
        for name, label in self.controls.items():
            values = column(self.forecasts, name)
            code, levels = pd.factorize(values, sort=values.dtype == "category")
            controls.append({"label": label, "levels": [str(level) for level in levels]})
            codes.append(code)
        keys = ["-".join(map(str, code)) for code in np.transpose(codes)]
        if len(set(keys)) < len(self.forecasts):
            raise ValueError(f"Two designs have the same {list(self.controls)}.")
        if not 0 <= self.start < len(keys):
            raise ValueError(f"start is {self.start}, but there are {len(keys)} designs.")
        numbers = np.transpose([numeric(column(self.forecasts, name), name) for name in FORECAST])
        return {
            "controls": controls,
            "designs": {k: [float(f"{v:.7g}") for v in numbers[i]] for i, k in enumerate(keys)},
            "start": keys[self.start],
            "now": float(f"{self.now:.4g}"),
            "floor": float(f"{self.floor:.4g}"),
        }

    def _repr_html_(self) -> str:
        style, script = (
            files(__package__).joinpath(f"explorer.{ending}").read_text(encoding="utf-8")
            for ending in ("css", "js")
        )
        data = escape(json.dumps(self._data(), separators=(",", ":"), allow_nan=False))
        return (
            f'<fieldset class="quadrat-explorer tex2jax_ignore mathjax_ignore" data-all="{data}">'
            f"<legend>{escape(self.caption)}</legend>"
            "<p>The explorer needs JavaScript. In JupyterLab, run or trust the notebook.</p>"
            f"</fieldset><style>{style}</style><script>{script}</script>"
        )

    def __repr__(self) -> str:
        return f"Design explorer with {len(self.forecasts)} design(s)"
