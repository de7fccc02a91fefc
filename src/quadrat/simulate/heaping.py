"""Simulated trout, and the people who write their lengths down."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from quadrat._checks import check_limit
from quadrat._types import Floats
from quadrat.simulate.rstream import Stream, invert

Readings = NDArray[np.int32]

MAX_READINGS = 200_000_000


def _nearest(lengths: Floats) -> Readings:
    return np.rint(lengths).astype(np.int32)


@dataclass(frozen=True)
class Grid:
    """A recorder who always writes the nearest multiple of `step`."""

    step: int = 1
    draws: ClassVar[int] = 0

    def decide(self, lengths: Floats, uniforms: Floats) -> Readings:
        """Return what is written.

        Parameters
        ----------
        lengths
            The true lengths.
        uniforms
            Not used, since this recorder leaves nothing to chance.
        """
        return self.step * _nearest(lengths / self.step)


@dataclass(frozen=True)
class Recorder:
    """A recorder who sometimes writes a round number instead of the reading.

    Each attractor in turn takes a reading with the chance given in `pull`. The reading then goes
    down with chance ``(1 + asymmetry) / 2``, and otherwise up.

    Examples
    --------
    >>> import numpy as np
    >>> from quadrat.simulate.heaping import Recorder
    >>> recorder = Recorder(pull=(1, 0), asymmetry=1)  # always down to a ten
    >>> recorder.write(np.array([83.2, 90.0]), np.random.default_rng(1))
    array([80, 90], dtype=int32)
    """

    pull: Sequence[float]
    asymmetry: float
    attractors: Sequence[int] = (10, 5)
    draws: ClassVar[int] = 2

    def __post_init__(self) -> None:
        if len(self.pull) != len(self.attractors) or not all(0 <= p <= 1 for p in self.pull):
            raise ValueError(f"Give a pull from 0 to 1 for each of {self.attractors}: {self.pull}.")
        if not -1 <= self.asymmetry <= 1:
            raise ValueError(f"The asymmetry runs from -1 to 1; got {self.asymmetry}.")

    def decide(self, lengths: Floats, uniforms: Floats) -> Readings:
        """Return what is written, given the random numbers.

        Parameters
        ----------
        lengths
            The true lengths.
        uniforms
            Two random numbers for each length. Along the last axis, the first half choose the
            attractor and the second half the direction.
        """
        which, direction = np.split(uniforms, 2, axis=-1)
        step, reach = np.ones(lengths.shape, np.int32), 0.0
        for pull, size, finer in zip(
            self.pull, self.attractors, [*self.attractors[1:], 1], strict=True
        ):
            reach += (1 - reach) * pull
            step += (which < reach) * np.int32(size - finer)
        top = _nearest(lengths) + (direction >= (1 + self.asymmetry) / 2) * (step - 1)
        return (np.floor(top / step) * step).astype(np.int32)

    def write(self, lengths: Floats, rng: Stream) -> Readings:
        """Return what is written for these true lengths.

        Parameters
        ----------
        lengths
            An array of true lengths.
        rng
            A NumPy generator or an `RStream`.
        """
        return self.decide(lengths, rng.random((*lengths.shape[:-1], 2 * lengths.shape[-1])))


@dataclass(frozen=True)
class River:
    """Trout whose lengths are normal."""

    mean: float
    sd: float

    def lengths(self, n: int, rng: Stream) -> Floats:
        """Draw `n` true lengths.

        Parameters
        ----------
        n
            The number of fish.
        rng
            A NumPy generator or an `RStream`.
        """
        return rng.normal(self.mean, self.sd, n)

    def survey(
        self, crews: Sequence[Recorder | Grid], n: int, days: int, rng: Stream
    ) -> tuple[Readings, Readings]:
        """Have each crew measure `n` fish in its own reach, day after day.

        Parameters
        ----------
        crews
            A `Recorder` or `Grid` for each reach.
        n, days
            The fish that a crew measures in a day, and the number of days.
        rng
            A NumPy generator or an `RStream`.

        Returns
        -------
        board, sheet : ndarray
            What the board showed and what the sheet says, each shaped (crews, days, n).
        """
        check_limit(len(crews) * days * n, MAX_READINGS, "simulated readings")
        board, sheet = np.empty((2, len(crews), days, n), np.int32)
        # A day draws every reach's lengths, then each crew's choices: the order of a plain loop.
        widths = n * np.array([2] * len(crews) + [crew.draws for crew in crews])
        block = max(1, 100_000 // widths.sum())  # small enough to stay in cache
        for first in range(0, days, block):
            some = slice(first, min(first + block, days))
            uniforms = rng.random((some.stop - first, widths.sum()))
            parts = np.split(uniforms, widths.cumsum()[:-1], axis=1)
            for reach, crew in enumerate(crews):
                lengths = self.mean + self.sd * invert(parts[reach])
                board[reach, some] = _nearest(lengths)
                sheet[reach, some] = crew.decide(lengths, parts[len(crews) + reach])
        return board, sheet

    def upstream_day(
        self, early: Recorder, late: Recorder, n: int, slope: float, rng: Stream
    ) -> pd.DataFrame:
        """Simulate a day on which a fish's shift depends on its length.

        Parameters
        ----------
        early, late
            The two shifts' recorders.
        n
            The number of fish in the whole day.
        slope
            The rise in the log odds of the late shift for each SD of length.
        rng
            A NumPy generator or an `RStream`.

        Returns
        -------
        DataFrame
            One row a fish: what the ``board`` showed, what the ``sheet`` says, and its ``shift``.
        """
        lengths = self.lengths(n, rng)
        is_late = rng.random(n) < expit(slope * (lengths - self.mean) / self.sd)
        sheet = np.empty(n, np.int32)
        sheet[is_late] = late.write(lengths[is_late], rng)
        sheet[~is_late] = early.write(lengths[~is_late], rng)
        shift = np.where(is_late, "late", "early")
        return pd.DataFrame({"board": _nearest(lengths), "sheet": sheet, "shift": shift})


def long_sheet(sheet: Readings, reaches: Sequence[str]) -> pd.DataFrame:
    """Lay out readings shaped (reaches, days, n) as a table of day, reach and length.

    Parameters
    ----------
    sheet
        The readings, as `River.survey` gives them.
    reaches
        A name for each reach.
    """
    reach, day, _ = np.indices(sheet.shape, dtype=np.int32).reshape(3, -1)
    named = pd.Categorical.from_codes(reach, pd.Index(reaches))
    return pd.DataFrame({"day": day, "reach": named, "length": sheet.ravel()})
