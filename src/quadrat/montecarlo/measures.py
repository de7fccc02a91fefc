"""Summarise replicates, each measure with its Monte Carlo standard error.

The formulae are those of Morris, White and Crowther (2019). NaN marks a failed replicate: it is
left out of the measure and counted in it.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from quadrat._types import Floats


@dataclass(frozen=True)
class Measure:
    """A simulated quantity, from `n` usable replicates and `failed` others.

    Examples
    --------
    >>> from quadrat import montecarlo
    >>> power = montecarlo.Measure(0.7825, 0.0092, n=2000, failed=0)
    >>> print(f"{power:.0%}")
    78% ± 1%
    """

    estimate: float
    std_error: float
    n: int
    failed: int

    @property
    def lower(self) -> float:
        """The lower end of the 95% Monte Carlo interval."""
        return self.estimate - 1.96 * self.std_error

    @property
    def upper(self) -> float:
        """The upper end of the 95% Monte Carlo interval."""
        return self.estimate + 1.96 * self.std_error

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        text = f"{self.estimate:{spec}} ± {self.std_error:{spec.replace('+', '')}}"
        return f"{text} ({self.failed} failed)" if self.failed else text


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def _difference(first: ArrayLike, second: ArrayLike) -> Floats:
    left, right = _floats(first), _floats(second)
    if left.ndim and right.ndim and left.shape != right.shape:
        raise ValueError(
            f"Expected one value a replicate in each; got {left.shape}, {right.shape}."
        )
    return left - right


def mean(values: ArrayLike) -> Measure:
    """Average one value a replicate. Booleans give a rate.

    Parameters
    ----------
    values
        One a replicate, with NaN for a failure. Two or more must be usable.

    Examples
    --------
    >>> from quadrat import montecarlo
    >>> average = montecarlo.mean([1.0, 2.0, 3.0, float("nan")])
    >>> print(f"{average:.2f}")
    2.00 ± 0.58 (1 failed)
    """
    array = _floats(values)
    if array.ndim != 1:
        raise ValueError(f"Expected one value a replicate; got shape {array.shape}.")
    if np.isinf(array).any():
        raise ValueError(f"Replicate {np.isinf(array).argmax()} is infinite; mark failures as NaN.")
    usable = array[~np.isnan(array)]
    if usable.size < 2:
        raise ValueError(f"A Monte Carlo error needs two usable replicates; got {usable.size}.")
    error = usable.std(ddof=1) / np.sqrt(usable.size)
    return Measure(float(usable.mean()), float(error), usable.size, array.size - usable.size)


def bias(estimates: ArrayLike, truth: ArrayLike) -> Measure:
    """Give the mean error.

    Parameters
    ----------
    estimates
        One a replicate.
    truth
        One number, or one a replicate.
    """
    return mean(_difference(estimates, truth))


def rmse(estimates: ArrayLike, truth: ArrayLike) -> Measure:
    """Give the root mean squared error, with a delta-method standard error.

    Parameters
    ----------
    estimates, truth
        As in `bias`.
    """
    squared = mean(_difference(estimates, truth) ** 2)
    root = squared.estimate**0.5
    return replace(squared, estimate=root, std_error=squared.std_error / (2 * root or 1))


def coverage(lower: ArrayLike, upper: ArrayLike, truth: ArrayLike) -> Measure:
    """Give the share of intervals that hold the truth.

    Parameters
    ----------
    lower, upper
        The ends of each replicate's interval. A truth on an end counts as held.
    truth
        One number, or one a replicate.
    """
    margin = np.minimum(_difference(truth, lower), _difference(upper, truth))
    return mean(np.heaviside(margin, 1.0))


def power(p_values: ArrayLike, alpha: float = 0.05) -> Measure:
    """Give the share of tests that reject: power, or under the null the false-positive rate.

    Parameters
    ----------
    p_values
        One a replicate.
    alpha
        A test rejects if its p-value is below this.
    """
    return mean(np.heaviside(alpha - _floats(p_values), 0.0))


def paired(first: ArrayLike, second: ArrayLike) -> Measure:
    """Give the mean of `first` minus `second`, two results from the same replicates in order.

    Parameters
    ----------
    first, second
        One value a replicate in each. A replicate that is NaN in either counts as failed.

    Examples
    --------
    >>> from quadrat import montecarlo
    >>> gain = montecarlo.paired([10.1, 20.3, 30.2], [10.0, 20.0, 30.0])
    >>> print(f"{gain:+.2f}")
    +0.20 ± 0.06
    """
    return mean(_difference(first, second))
