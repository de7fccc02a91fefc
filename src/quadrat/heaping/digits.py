"""Tests of whether the last digit is uniform."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtrc, bdtrik, chdtrc

from quadrat.heaping.tally import Tally, attractor_steps, read, tally


@dataclass(frozen=True)
class Whipple:
    """The index, its exact one-sided p-value, and the highest index that passes at 5%."""

    index: float
    p_value: float
    threshold: float
    n: int


@dataclass(frozen=True)
class ChiSquare:
    """Pearson's statistic for the ten digits, on nine degrees of freedom."""

    statistic: float
    p_value: float
    n: int


def _digit_counts(counted: Tally) -> np.ndarray:
    return np.bincount((np.abs(counted.steps) % 10).astype(int), counted.counts, 10).astype(int)


def _refuse_narrow(counted: Tally, cycle: int, unit: float) -> None:
    """Refuse readings whose digits would be uneven even if nobody rounded."""
    low, high = counted.quantile([0.01, 0.99])  # so that one wild value cannot pass for spread
    sd = Tally(counted.steps.clip(low, high), counted.counts).sd
    # What the first harmonic of a normal curve, wrapped round the cycle, adds to a chi-square.
    distortion = 2 * counted.n * np.exp(-((2 * np.pi * sd / cycle) ** 2))
    if 4 * sd < max(cycle, 10) or distortion > 0.2:
        raise ValueError(
            f"The readings' spread (SD {sd * unit:.3g}) is too narrow for the cycle of digits "
            f"({max(cycle, 10) * unit:g}): their last digits would be uneven with no heaping at "
            "all, so a digit test cannot be trusted."
        )


def digit_table(readings: ArrayLike, *, unit: float = 1) -> pd.DataFrame:
    """Count the readings that end in each digit.

    Parameters
    ----------
    readings
        One column of measurements.
    unit
        The smallest step recorded: 0.1 for centimetres to one decimal.

    Examples
    --------
    >>> from quadrat import heaping
    >>> heaping.digit_table([8.0, 8.5, 7.1, 9.0], unit=0.1).head(2)
       digit  count  share
    0      0      2   0.50
    1      1      1   0.25
    """
    counts = _digit_counts(tally(*read(readings), unit))
    return pd.DataFrame({"digit": range(10), "count": counts, "share": counts / counts.sum()})


def whipple(readings: ArrayLike, *, unit: float = 1, attractor: float | None = None) -> Whipple:
    """Test for too many round readings. The index is 100 for none, and 500 if all end in 0 or 5.

    Parameters
    ----------
    readings, unit
        As in `digit_table`.
    attractor
        Its multiples count as round. In the data's units; five times `unit` by default.

    Examples
    --------
    >>> import numpy as np
    >>> from quadrat import heaping
    >>> rng = np.random.default_rng(1)
    >>> lengths = rng.normal(80, 10, 400).round()  # simulated
    >>> lengths[::16] = lengths[::16] // 10 * 10  # a few are rounded down
    >>> test = heaping.whipple(lengths)
    >>> print(f"Index {test.index:.0f}, p = {test.p_value:.4f}")
    Index 125, p = 0.0086
    """
    counted = tally(*read(readings), unit)
    step = attractor_steps(5 * unit if attractor is None else attractor, unit)[-1]
    _refuse_narrow(counted, step, unit)
    n, on_round = counted.n, counted.count_on(step)
    passing = np.ceil(bdtrik(0.95, n, 1 / step))
    return Whipple(
        index=100 * step * on_round / n,
        p_value=float(bdtrc(on_round - 1, n, 1 / step)),
        threshold=float(100 * step * passing / n),
        n=n,
    )


def chi_square(readings: ArrayLike, *, unit: float = 1) -> ChiSquare:
    """Test for any unevenness among the ten digits. It needs 50 readings, five to a digit.

    Parameters
    ----------
    readings, unit
        As in `digit_table`.

    Examples
    --------
    >>> import numpy as np
    >>> from quadrat import heaping
    >>> rng = np.random.default_rng(1)
    >>> lengths = rng.normal(80, 10, 400).round()  # simulated
    >>> lengths[::16] = lengths[::16] // 10 * 10  # a few are rounded down
    >>> test = heaping.chi_square(lengths)
    >>> print(f"Chi-square {test.statistic:.1f}, p = {test.p_value:.4f}")
    Chi-square 23.6, p = 0.0050
    """
    counted = tally(*read(readings), unit)
    if counted.n < 50:
        raise ValueError(f"The chi-square test needs 50 readings; got {counted.n}. Use whipple.")
    _refuse_narrow(counted, 10, unit)
    counts = np.bincount((counted.steps % 10).astype(int), counted.counts, 10)
    statistic = float(((counts - counts.mean()) ** 2).sum() / counts.mean())
    return ChiSquare(statistic, float(chdtrc(9, statistic)), counted.n)
