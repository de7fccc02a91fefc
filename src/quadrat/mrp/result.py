"""Summarise draws of every cell's prevalence: for the frame, for groups and for cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from quadrat._checks import tail
from quadrat._types import Floats
from quadrat.mrp.frame import Frame, Names, beside
from quadrat.mrp.report import FrameReport


def summarise(draws: NDArray[np.floating], level: float) -> dict[str, Floats]:
    """Give the four columns for draws of shape (quantities, draws)."""
    size = draws.shape[1]
    place = (size - 1) * np.array([tail(level), 1 - tail(level)])
    below = np.minimum(place.astype(int), size - 2)
    table = np.empty((4, len(draws)))
    for start in range(0, len(draws), 500):
        # One sort is several times quicker than numpy.quantile, and interpolates alike.
        part = np.sort(np.ascontiguousarray(draws[start : start + 500]), axis=1).astype(float)
        ends = part[:, below] + (place - below) * (part[:, below + 1] - part[:, below])
        table[:, start : start + 500] = part.mean(axis=1), part.std(axis=1, ddof=1), *ends.T
    return dict(zip(("estimate", "std_error", "lower", "upper"), table, strict=True))


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """A prevalence from regression and post-stratification. `estimate` makes one.

    Attributes
    ----------
    estimate, std_error, lower, upper
        The mean, standard deviation and central interval of `draws`.
    draws
        The frame's prevalence in each joint draw.
    cell_sd
        The SD of the cell effects on the logit scale: its posterior mean, or without integration
        its REML estimate. Zero for the main-effects regression.
    collapsed
        Whether REML put the cell SD below 0.05: the records alone show no spread between cells.
    report
        How the records cover the frame.
    """

    estimate: float
    std_error: float
    lower: float
    upper: float
    draws: Floats
    cell_sd: float
    collapsed: bool
    report: FrameReport
    _frame: Frame
    _cell_draws: NDArray[np.float32]  # (draws, cells in order of their labels)
    _level: float
    _method: str

    @cached_property
    def _by_cell(self) -> dict[str, Floats]:
        return summarise(self._cell_draws.T, self._level)

    @property
    def cells(self) -> pd.DataFrame:
        """The prevalence in each row of the frame, visited or not."""
        rank = self._frame.rank
        return beside(self._frame.labels(), {k: v[rank] for k, v in self._by_cell.items()})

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
            for the mean of its cells, weighted by area. They come from the joint draws, at the
            `level` of the fit. A group with no area is NaN.

        Examples
        --------
        >>> import pandas as pd
        >>> from quadrat import mrp
        >>> frame = pd.DataFrame({  # made up, as are the records
        ...     "habitat": ["moor", "moor", "wood", "wood"],
        ...     "remoteness": [1, 2, 1, 2],
        ...     "area": [20, 40, 30, 10],
        ... })
        >>> records = frame.assign(found=[12, 0, 10, 4], visits=[30, 0, 60, 10])
        >>> keys = dict(cells=["habitat", "remoteness"], weight="area")
        >>> result = mrp.estimate("found ~ habitat", records, frame, **keys,
        ...                       trials="visits", rng=1)
        >>> result.by("habitat").round(2)
          habitat  estimate  std_error  lower  upper
        0    moor      0.40       0.16   0.14   0.76
        1    wood      0.21       0.05   0.13   0.33
        """
        from scipy.sparse import csc_array

        frame, draws = self._frame, self._cell_draws
        group, keys = frame.groups(columns)
        with np.errstate(invalid="ignore"):
            share = frame.share / np.bincount(group, frame.share)[group]
        weights = csc_array((share, (group, frame.rank)))
        sums = np.empty((len(draws), len(keys)), dtype=np.float32)
        for row, draw in enumerate(draws):
            sums[row] = weights @ draw
        return beside(keys, summarise(sums.T, self._level))

    def __repr__(self) -> str:
        return (
            f"Prevalence {self.estimate:.3g} ({100 * self._level:g}% interval {self.lower:.3g} to "
            f"{self.upper:.3g}), from {len(self.draws):,} joint draws\n"
            f"{self.report}\n{self._method}"
        )
