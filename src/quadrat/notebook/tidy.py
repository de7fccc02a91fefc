"""Small steps between a table of results and a plot."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def in_order(values: Any) -> pd.Categorical:
    """Keep labels in the order they first appear.

    Parameters
    ----------
    values
        A column of labels.

    Examples
    --------
    >>> from quadrat.notebook import in_order
    >>> in_order(["morning", "dusk", "morning"]).categories.tolist()
    ['morning', 'dusk']
    """
    return pd.Categorical(values, categories=pd.unique(np.asarray(values)))


def with_bars(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Spread a column of Monte Carlo measures into ``estimate``, ``lower`` and ``upper``.

    Parameters
    ----------
    table
        Any table. It is not changed.
    name
        The column of measures, which the three new columns replace.
    """
    parts = ("estimate", "lower", "upper")
    columns = {part: [getattr(measure, part) for measure in table[name]] for part in parts}
    return table.drop(columns=name).assign(**columns)


def percent(values: Iterable[float]) -> list[str]:
    """Label an axis of shares.

    Parameters
    ----------
    values
        The shares at the axis's breaks.

    Examples
    --------
    >>> from quadrat.notebook import percent
    >>> percent([0, 0.95])
    ['0%', '95%']
    """
    return [f"{value:.0%}" for value in values]
