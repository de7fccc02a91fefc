"""Simulated amphipods from several lakes, each reared at one temperature."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quadrat._checks import check_limit
from quadrat._types import Floats
from quadrat.simulate.rstream import Stream

MAX_ANIMALS = 10_000_000


@dataclass(frozen=True, eq=False)
class Curves:
    """True growth curves: an array holds one value for each lake."""

    optimum: Floats
    offset: Floats
    tilt: Floats
    cool_width: float
    warm_width: Floats

    def at(self, lake: ArrayLike, temp: ArrayLike) -> Floats:
        """Return the true growth in these lakes at these temperatures.

        Parameters
        ----------
        lake
            Lakes by position, from zero.
        temp
            Temperatures, which are broadcast against `lake`.
        """
        lake = np.asarray(lake)
        gap = np.asarray(temp, dtype=np.float64) - self.optimum[lake]
        width = np.where(gap < 0, self.cool_width, self.warm_width[lake])
        return self.offset[lake] + self.tilt[lake] * gap + np.exp(-0.5 * (gap / width) ** 2)


@dataclass(frozen=True, eq=False)
class Experiment:
    """One rearing experiment: its `data`, and the `curves` that they were drawn from."""

    data: pd.DataFrame
    curves: Curves

    def truth(self, temp: ArrayLike) -> Floats:
        """Return every lake's true growth at these temperatures, shaped (lakes, len(temp)).

        Parameters
        ----------
        temp
            The temperatures, in one dimension.
        """
        return self.curves.at(np.arange(len(self.curves.optimum))[:, None], temp)


@dataclass(frozen=True)
class Lakes:
    """Lakes that share one lopsided growth curve, each with its own optimum and offset.

    They are lettered from A, and the last is the tarn. Temperatures are in degrees Celsius.

    Parameters
    ----------
    n_lakes, n_animals, n_tarn
        The lakes with the tarn included, the animals from each other lake, and those from the tarn.
    coldest, warmest
        The whole range of rearing temperatures.
    optimum, optimum_sd, offset_sd
        The mean optimum, and the SDs among lakes of the optimum and of the curve's height.
    cool_width, warm_width
        The curve is half a bell on each side of the optimum. These are the two halves' SDs.
    noise_sd
        The SD of one animal about its lake's curve.
    tarn_steepness
        How many times faster the tarn's curve falls above its optimum than the others do.
    tarn_tilt
        The slope of a straight line that is added to the tarn's curve, in growth a degree.

    Examples
    --------
    >>> import numpy as np
    >>> from quadrat.simulate.smooths import Lakes
    >>> experiment = Lakes(n_lakes=3).rear((6, 18), np.random.default_rng(1))
    >>> by_lake = experiment.data.groupby("lake", observed=True)
    >>> by_lake.temp.agg(["size", "min", "max"]).round(1)
          size  min   max
    lake
    A       12  6.7  25.9
    B       12  9.9  29.5
    C        8  6.7  16.2
    """

    n_lakes: int = 6
    n_animals: int = 12
    n_tarn: int = 8
    coldest: float = 6
    warmest: float = 30
    optimum: float = 21
    optimum_sd: float = 1.5
    offset_sd: float = 0.15
    cool_width: float = 6
    warm_width: float = 3
    noise_sd: float = 0.15
    tarn_steepness: float = 1
    tarn_tilt: float = 0

    def __post_init__(self) -> None:
        if self.n_lakes not in range(2, len(ascii_uppercase) + 1):
            raise ValueError(f"n_lakes must be a whole number from 2 to 26; got {self.n_lakes!r}.")
        for name in ("n_animals", "n_tarn"):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < 1:
                raise ValueError(f"{name} must be a whole number from 1 up; got {value!r}.")
        for name in ("cool_width", "warm_width", "tarn_steepness"):
            if not (value := getattr(self, name)) > 0:
                raise ValueError(f"{name} must be above zero; got {value!r}.")
        for name in ("optimum_sd", "offset_sd", "noise_sd"):
            if not (value := getattr(self, name)) >= 0:
                raise ValueError(f"{name} must be zero or more; got {value!r}.")
        check_limit((self.n_lakes - 1) * self.n_animals + self.n_tarn, MAX_ANIMALS, "animals")

    @property
    def names(self) -> list[str]:
        """The lakes' letters."""
        return list(ascii_uppercase[: self.n_lakes])

    def rear(self, span: tuple[float, float], rng: Stream, *, partial: int = 1) -> Experiment:
        """Draw new lakes and rear their animals, those of the last `partial` lakes within `span`.

        Experiments from one seed share their lakes and their noise, whatever `span` and `partial`.

        Parameters
        ----------
        span
            The lowest and highest temperature for those lakes, within `coldest` to `warmest`.
        rng
            A NumPy generator or an `RStream`.
        partial
            How many lakes are held to `span`, counting back from the tarn.
        """
        low, high = span
        if not self.coldest <= low < high <= self.warmest:
            raise ValueError(
                f"span must run upwards within {self.coldest} to {self.warmest}; got {span}."
            )
        if partial not in range(1, self.n_lakes + 1):
            raise ValueError(f"partial must be from 1 to {self.n_lakes} lakes; got {partial!r}.")
        optimum = rng.normal(self.optimum, self.optimum_sd, self.n_lakes)
        offset = rng.normal(0.0, self.offset_sd, self.n_lakes)
        is_tarn = np.arange(self.n_lakes) == self.n_lakes - 1
        width = self.warm_width / np.where(is_tarn, self.tarn_steepness, 1.0)
        tilt = np.where(is_tarn, self.tarn_tilt, 0.0)
        curves = Curves(optimum, offset, tilt, self.cool_width, width)
        lake = np.arange(self.n_lakes).repeat([self.n_animals] * (self.n_lakes - 1) + [self.n_tarn])

        # The tarn's temperatures are drawn twice, which keeps step with the source's stream.
        place = rng.random(len(lake))
        place[-self.n_tarn :] = rng.random(self.n_tarn)
        temp = np.where(
            lake >= self.n_lakes - partial,
            low + (high - low) * place,
            self.coldest + (self.warmest - self.coldest) * place,
        )
        growth = curves.at(lake, temp) + rng.normal(0.0, self.noise_sd, len(lake))
        named = pd.Categorical.from_codes(lake, pd.Index(self.names))
        data = pd.DataFrame({"lake": named, "temp": temp, "growth": growth})
        return Experiment(data, curves)
