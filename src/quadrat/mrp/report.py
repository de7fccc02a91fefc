"""How well the records cover the frame: what to report before any estimate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from quadrat._types import Floats
from quadrat.mrp.frame import Frame, Names, beside


@dataclass(frozen=True, repr=False, eq=False)
class FrameReport:
    """The records in each cell, and the cells that have none. `frame_report` makes one."""

    _frame: Frame
    _found: Floats
    _visits: Floats

    @property
    def visits(self) -> int:
        """The number of visits."""
        return int(self._visits.sum())

    @property
    def empty_share(self) -> float:
        """The share of the frame's area that lies in cells with no visit."""
        return float(self._frame.share[self._visits == 0].sum())

    @property
    def cells(self) -> pd.DataFrame:
        """Each row of the frame, with its `area_share`, `visits` and `detections`."""
        counts = {"visits": self._visits.astype(int), "detections": self._found.astype(int)}
        return beside(self._frame.labels(), {"area_share": self._frame.share, **counts})

    @property
    def empty(self) -> pd.DataFrame:
        """The cells with no visit, and their `area_share`."""
        return self.cells[self._visits == 0].drop(columns=["visits", "detections"])

    def by(self, columns: Names) -> pd.DataFrame:
        """Show where the gaps lie, for groups defined by any columns of the frame.

        Parameters
        ----------
        columns
            The name of a column of the frame, or a list of names.

        Returns
        -------
        DataFrame
            Each group's labels; its ``cells``, ``empty_cells``, ``visits`` and ``detections``; its
            ``area_share`` and ``visit_share`` of the whole; and ``empty_share``, the part of its
            own area in empty cells.
        """
        group, keys = self._frame.groups(columns)
        empty, share = self._visits == 0, self._frame.share
        area, visits = np.bincount(group, share), np.bincount(group, self._visits)
        with np.errstate(invalid="ignore"):
            empty_share = np.bincount(group, share * empty) / area
        summary = {
            "cells": np.bincount(group),
            "empty_cells": np.bincount(group, empty).astype(int),
            "visits": visits.astype(int),
            "detections": np.bincount(group, self._found).astype(int),
            "area_share": area,
            "visit_share": visits / visits.sum(),
            "empty_share": empty_share,
        }
        return beside(keys, summary)

    def __repr__(self) -> str:
        return (
            f"{self.visits:,} visits to {self._frame.size:,} cells; "
            f"{(self._visits == 0).sum():,} empty, holding {self.empty_share:.1%} of the area"
        )


def frame_report(
    response: str,
    records: pd.DataFrame,
    frame: pd.DataFrame,
    *,
    cells: Names,
    weight: str,
    trials: str | None = None,
) -> FrameReport:
    """Count the records in each cell of the frame, and find the empty cells.

    Every estimate carries this as its `report`.

    Parameters
    ----------
    response, records, frame, cells, weight, trials
        As in `poststratify`.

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
    >>> report = mrp.frame_report("found", records, frame, **keys,
    ...                           trials="visits")
    >>> print(report)
    100 visits to 4 cells; 1 empty, holding 40.0% of the area
    >>> report.empty
      habitat  remoteness  area_share
    1    moor           2         0.4
    """
    layout = Frame(frame, cells, weight)
    return FrameReport(layout, *layout.count(records, response, trials))
