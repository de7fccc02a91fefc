"""Raw post-stratification: each cell's own proportion, weighted by its area."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from quadrat._checks import tail
from quadrat._columns import numeric
from quadrat._types import Codes, Floats
from quadrat.mrp.frame import Frame, Names, beside, combine
from quadrat.mrp.report import FrameReport

Empty = Literal["drop", "collapse"]
Variance = Literal["adjusted", "plug-in", "n+4"]


class _Strata:
    """Counts of shape (replicates, cells), laid end to end, and the cell that stands for each."""

    def __init__(
        self,
        frame: Frame,
        found: Floats,
        visits: Floats,
        empty: Empty,
        variance: Variance,
        level: float,
    ) -> None:
        if empty not in ("drop", "collapse"):
            raise ValueError(f"empty must be 'drop' or 'collapse'; got {empty!r}.")
        if variance not in ("adjusted", "plug-in", "n+4"):
            raise ValueError(f"variance must be 'adjusted', 'plug-in' or 'n+4'; got {variance!r}.")
        self.z = -ndtri(tail(level))
        own = np.where(visits > 0, np.arange(frame.size), -1)
        self.donor = own if empty == "drop" else _nearest_visited(frame, visits)
        self.weight = np.where(self.donor >= 0, frame.share, 0.0).ravel()
        self.stratum = (self.donor.clip(0) + frame.size * np.arange(len(visits))[:, None]).ravel()
        y, n = found.ravel(), visits.ravel().clip(1)
        self.proportion = y / n
        p = self.proportion if variance == "plug-in" else (y + 2) / (n + 4)
        self.variance = p * (1 - p) / (n + 4 if variance == "n+4" else n)

    def summarise(self, group: Codes) -> dict[str, Floats]:
        # Cells of a group that share a donor share its error, so their weights add before squaring.
        pair, first = combine([group, self.stratum])
        weight, stratum, group = np.bincount(pair, self.weight), self.stratum[first], group[first]
        total = np.bincount(group, weight)
        with np.errstate(invalid="ignore"):
            mean = np.bincount(group, weight * self.proportion[stratum]) / total
            error = np.sqrt(np.bincount(group, weight**2 * self.variance[stratum])) / total
        lower, upper = (mean - self.z * error).clip(0), (mean + self.z * error).clip(max=1)
        return {"estimate": mean, "std_error": error, "lower": lower, "upper": upper}


def _nearest_visited(frame: Frame, visits: Floats) -> Codes:
    """Find each cell's nearest visited cell along the last cell column, or -1 if there is none."""
    *others, name = frame.names
    along = frame.table[name]
    if isinstance(along.dtype, pd.CategoricalDtype) and along.cat.ordered:
        position = numeric(along.cat.codes, name)
    elif all(isinstance(label, Real) for label in frame.keys[-1].categories.tolist()):
        position = numeric(along, name)
    else:
        raise ValueError(
            f"Empty cells collapse along the last of cells=, but {name!r} has no order. Put a "
            "numeric column or an ordered categorical last."
        )
    line = frame.groups(others)[0] if others else np.zeros(frame.size, dtype=np.intp)
    order = np.lexsort((position, line))
    line, position, place = line[order], position[order], np.arange(frame.size)
    seen = visits[:, order] > 0
    below = np.maximum.accumulate(np.where(seen, place, 0), axis=1)
    above = np.minimum.accumulate(np.where(seen, place, frame.size - 1)[:, ::-1], axis=1)[:, ::-1]
    down, up = (
        np.where(
            np.take_along_axis(seen, side, axis=1) & (line[side] == line),
            np.abs(position[side] - position),
            np.inf,
        )
        for side in (below, above)
    )
    # Ties go down, also where rounding in the column's units hides them.
    nearest = order[np.where(down <= up * (1 + 1e-9), below, above)]
    return np.where(np.isfinite(np.minimum(down, up)), nearest, -1)[:, np.argsort(order)]


@dataclass(frozen=True, repr=False, eq=False)
class Poststratified:
    """A raw post-stratified prevalence. `poststratify` makes one.

    Attributes
    ----------
    estimate, std_error, lower, upper
        The prevalence over the frame, and its normal interval, cut off at 0 and 1.
    left_out
        The share of the area that no record stands for. The estimate describes the rest.
    report
        How the records cover the frame.
    """

    estimate: float
    std_error: float
    lower: float
    upper: float
    left_out: float
    report: FrameReport
    _frame: Frame
    _strata: _Strata
    _level: float

    @property
    def cells(self) -> pd.DataFrame:
        """The prevalence in each row of the frame; NaN where it was left out or has no area."""
        return beside(self._frame.labels(), self._strata.summarise(np.arange(self._frame.size)))

    def by(self, columns: Names) -> pd.DataFrame:
        """Give the prevalence in groups defined by any columns of the frame.

        Parameters
        ----------
        columns
            The name of a column of the frame, or a list of names.

        Returns
        -------
        DataFrame
            One row a group: its labels, and ``estimate``, ``std_error``, ``lower`` and ``upper``
            for the mean of its cells, weighted by area. Cells that were left out do not count, and
            a group with no others is NaN.
        """
        group, keys = self._frame.groups(columns)
        return beside(keys, self._strata.summarise(group))

    def __repr__(self) -> str:
        return (
            f"Post-stratified prevalence {self.estimate:.3g} "
            f"({100 * self._level:g}% interval {self.lower:.3g} to {self.upper:.3g})\n"
            f"{self.report}\nThe estimate leaves out {self.left_out:.1%} of the area"
        )


def poststratify(
    response: str,
    records: pd.DataFrame,
    frame: pd.DataFrame,
    *,
    cells: Names,
    weight: str,
    trials: str | None = None,
    empty: Empty = "drop",
    variance: Variance = "adjusted",
    level: float = 0.95,
) -> Poststratified:
    """Weight each cell's proportion of detections by the cell's area.

    Parameters
    ----------
    response
        The column of `records` that holds the detections.
    records
        One row for each visit, or rows already counted.
    frame
        One row for each cell of the region, visited or not.
    cells
        The columns, in both tables, that name a cell.
    weight
        The column of `frame` that holds each cell's area, in any unit.
    trials
        The column of `records` that counts the visits. Without it, a row is one visit.
    empty
        ``"drop"`` leaves empty cells out. ``"collapse"`` joins each to the nearest visited cell
        along the last of `cells`, alike in all the others; ties go to the lower value.
    variance
        A cell with y detections in n visits has variance p(1 - p) / n. ``"adjusted"`` takes
        p = (y + 2) / (n + 4). ``"plug-in"`` takes p = y / n, and ``"n+4"`` divides the adjusted
        variance by n + 4; both give intervals that are too short when cells are thin.
    level
        The interval's level.

    Examples
    --------
    >>> import pandas as pd
    >>> from quadrat import mrp
    >>> frame = pd.DataFrame({"habitat": ["moor", "wood"], "area": [75, 25]})
    >>> records = frame.assign(found=[8, 10], visits=[10, 50])  # made up
    >>> mrp.poststratify("found", records, frame, cells="habitat",
    ...                  weight="area", trials="visits")
    Post-stratified prevalence 0.65 (95% interval 0.438 to 0.862)
    60 visits to 2 cells; 0 empty, holding 0.0% of the area
    The estimate leaves out 0.0% of the area
    """
    layout = Frame(frame, cells, weight)
    found, visits = layout.count(records, response, trials)
    strata = _Strata(layout, found[None], visits[None], empty, variance, level)
    if not strata.weight.any():
        raise ValueError(f"Every visited cell has a {weight!r} of zero, so none can be weighted.")
    whole = strata.summarise(np.zeros(layout.size, dtype=np.intp))
    return Poststratified(
        **{name: values.item() for name, values in whole.items()},
        left_out=float(layout.share[strata.donor[0] < 0].sum()),
        report=FrameReport(layout, found, visits),
        _frame=layout,
        _strata=strata,
        _level=level,
    )


def poststratify_replicates(
    found: ArrayLike,
    visits: ArrayLike,
    frame: pd.DataFrame,
    *,
    cells: Names,
    weight: str,
    empty: Empty = "drop",
    variance: Variance = "adjusted",
    level: float = 0.95,
) -> pd.DataFrame:
    """Post-stratify many data sets on one frame, and give a row for each.

    Parameters
    ----------
    found, visits
        Counts of detections and of visits, with a row for each data set and a column for each row
        of `frame`.
    frame, cells, weight, empty, variance, level
        As in `poststratify`.

    Returns
    -------
    DataFrame
        ``estimate``, ``std_error``, ``lower`` and ``upper``. A data set with no visits gives NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from quadrat import mrp
    >>> frame = pd.DataFrame({"habitat": ["moor", "wood"], "area": [75, 25]})
    >>> found, visits = [[8, 10], [0, 10]], [[10, 50], [0, 50]]  # made up
    >>> mrp.poststratify_replicates(found, visits, frame, cells="habitat",
    ...                             weight="area").round(2)
       estimate  std_error  lower  upper
    0      0.65       0.11   0.44   0.86
    1      0.20       0.06   0.08   0.32
    """
    layout = Frame(frame, cells, weight)
    y, n = layout.replicates(found, visits)
    strata = _Strata(layout, y, n, empty, variance, level)
    return pd.DataFrame(strata.summarise(np.arange(len(y)).repeat(layout.size)))
