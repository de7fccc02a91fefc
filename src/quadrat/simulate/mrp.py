"""A region, a beetle and the visits that people make to it, with the true prevalence known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from quadrat._types import Floats
from quadrat.simulate.rstream import RStream, Stream


@dataclass(frozen=True, repr=False, eq=False)
class Years:
    """Replicate years on one frame. Each array has a row for a year and a column for a cell."""

    frame: pd.DataFrame
    prevalence: Floats
    visits: NDArray[np.int64]
    found: NDArray[np.int64]

    @property
    def truth(self) -> Floats:
        """Each year's prevalence over the whole frame."""
        return np.average(self.prevalence, axis=1, weights=self.frame["area"])

    def records(self, year: int = 0) -> pd.DataFrame:
        """Spell out one year as a recorder would send it: a row for each visit.

        Parameters
        ----------
        year
            The year's position, from zero.
        """
        visits = self.visits[year]
        cell = np.repeat(np.arange(visits.size), visits)
        place = np.arange(cell.size) - (visits.cumsum() - visits)[cell]
        table = self.frame.drop(columns="area").iloc[cell].reset_index(drop=True)
        return table.assign(found=(place < self.found[year][cell]).astype(int))

    def __repr__(self) -> str:
        return f"Years({len(self.visits):,} simulated years on {len(self.frame):,} cells)"


def region(
    habitats: Mapping[str, float], remoteness: Sequence[float], area: float = 10_000
) -> pd.DataFrame:
    """Cross habitats with remoteness classes 1, 2, ..., given each one's share of the land.

    Parameters
    ----------
    habitats
        Each habitat's share of the land, by name.
    remoteness
        Each class's share, which is the same in every habitat.
    area
        The area of the whole region.

    Examples
    --------
    >>> from quadrat.simulate.mrp import region
    >>> region({"moor": 0.6, "bog": 0.4}, [0.25, 0.75], area=100)
      habitat  remoteness  area
    0    moor           1  15.0
    1    moor           2  45.0
    2     bog           1  10.0
    3     bog           2  30.0
    """
    return pd.DataFrame(
        [
            (habitat, step, area * habitat_share * step_share)
            for habitat, habitat_share in habitats.items()
            for step, step_share in enumerate(remoteness, start=1)
        ],
        columns=["habitat", "remoteness", "area"],
    )


def years(
    frame: pd.DataFrame,
    *,
    logit: ArrayLike,
    effort: ArrayLike,
    records: float,
    cell_sd: float,
    size: int = 1,
    following: float = 0.0,
    preference: float = 1.0,
    detection: ArrayLike = 1.0,
    skip: int = 0,
    rng: int | Stream,
) -> Years:
    """Draw years of visits and detections, with fresh cell effects each year.

    Parameters
    ----------
    frame
        One row a cell, with its `area`.
    logit
        Each cell's prevalence on the logit scale, before its own effect is added.
    effort
        Each cell's relative share of the visits.
    records
        The expected number of visits in a year.
    cell_sd
        The standard deviation of the cell effects.
    size
        The number of years.
    following
        How strongly visits follow the species between cells: the slope of log effort on the cell's
        effect.
    preference
        How many times likelier an occupied place is to be visited than another in the same cell.
    detection
        The chance that a visit to an occupied place finds it, overall or for each cell.
    skip
        Normals to pass over after each year on R's stream, where a source spent them on fitting.
    rng
        A seed, a NumPy generator or an `RStream`.

    Examples
    --------
    >>> from quadrat.simulate.mrp import region, years
    >>> frame = region({"moor": 0.6, "bog": 0.4}, [0.25, 0.75])
    >>> study = years(frame, logit=0, effort=frame.area, records=50,
    ...               cell_sd=0.5, size=3, rng=1)
    >>> study.visits  # a row for each year, and a column for each cell
    array([[ 6, 23,  4, 11],
           [ 8, 23,  4, 19],
           [ 7, 25,  6, 15]])
    """
    stream = rng if isinstance(rng, RStream) else np.random.default_rng(rng)
    centre, effort, detection = (np.asarray(x, dtype=float) for x in (logit, effort, detection))
    prevalence = np.empty((size, len(frame)))
    visits, found = np.empty((2, *prevalence.shape), dtype=np.int64)
    for year in range(size):
        effect = stream.normal(0.0, cell_sd, len(frame))
        pull = effort * np.exp(following * effect)
        prevalence[year] = expit(centre + effect)
        visits[year] = stream.poisson(records * pull / pull.sum())
        found[year] = stream.binomial(
            visits[year], detection * expit(centre + effect + np.log(preference))
        )
        if isinstance(stream, RStream):
            stream.skip_normals(skip)
    return Years(frame, prevalence, visits, found)


def country(
    districts: int, *, records: float, base: float = -2.0, cell_sd: float = 0.7, rng: int
) -> Years:
    """Draw one year on a large frame.

    Each district has ten habitats and five remoteness classes. Effort is very uneven between
    districts.

    Parameters
    ----------
    districts
        The number of districts, each of 50 cells.
    records, cell_sd
        As in `years`.
    base
        The logit of prevalence beside a road.
    rng
        A seed.

    Examples
    --------
    >>> from quadrat.simulate.mrp import country
    >>> year = country(20, records=10_000, rng=1)
    >>> print(f"{year.truth[0]:.2f} in truth")
    0.25 in truth
    >>> print(f"{year.records().found.mean():.2f} in the records")
    0.19 in the records
    """
    stream = np.random.default_rng(rng)
    district, habitat, step = np.indices((districts, 10, 5)).reshape(3, -1)
    frame = pd.DataFrame(
        {
            "district": district,
            "habitat": np.array(list("ABCDEFGHIJ"))[habitat],
            "remoteness": step + 1,
            "area": stream.gamma(2.0, 1.0 + 0.3 * step),
        }
    )
    logit = base + np.linspace(-0.8, 0.8, 10)[habitat] + 0.3 * step
    effort = frame["area"] * np.exp(stream.normal(size=districts)[district] - 0.7 * step)
    return years(frame, logit=logit, effort=effort, records=records, cell_sd=cell_sd, rng=stream)
