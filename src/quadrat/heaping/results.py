"""What a fit returns: the repaired means, the recorder's habit, and intervals."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from quadrat._checks import check_limit, suggest, tail
from quadrat._types import Floats
from quadrat.heaping.likelihood import Likelihood
from quadrat.heaping.search import Maxima
from quadrat.heaping.tally import Tally

Method = Literal["profile", "wald"]
MAX_RANGE = 1_000_000


def _sums(
    maxima: Maxima, sample: Any, weight: Any, level: float, method: Method, extra: float = 0.0
) -> dict[str, Floats]:
    """Estimate weighted sums of means, one a row of `sample`, with their intervals."""
    sample, weight = np.broadcast_arrays(sample, weight)
    estimate, z = (weight * maxima.theta[sample, 0]).sum(axis=1), -ndtri(tail(level))
    if method == "profile":
        ends = maxima.limits(np.vstack([sample, sample]), np.vstack([-weight, weight]), z, extra)
        lower, upper = ends.reshape(2, -1) * [[-1], [1]]
    elif method == "wald":
        half = z * np.sqrt(((weight * maxima.wald[sample]) ** 2).sum(axis=1) + extra**2)
        lower, upper = estimate - half, estimate + half
    else:
        raise ValueError(f"method must be 'profile' or 'wald'; got {method!r}.")
    error = (upper - lower) / (2 * z)
    return {"estimate": estimate, "std_error": error, "lower": lower, "upper": upper}


@dataclass(frozen=True)
class Fit:
    """The latent lengths and the recorder's habit, at the likelihood's maximum.

    Attributes
    ----------
    mean
        Of the true values, over all components.
    sd
        Likewise.
    asymmetry
        From 1 (only rounds down) to -1 (only rounds up). It means little where pulls are small.
    plain_mean
        The mean of the readings as written.
    aic
        For choosing the components or the attractors: lower is better.
    """

    mean: float
    sd: float
    asymmetry: float
    plain_mean: float
    n: int
    log_likelihood: float
    aic: float
    _maxima: Maxima = field(repr=False)
    _sample: int = field(repr=False)
    _unit: float = field(repr=False)

    @property
    def _latent(self) -> tuple[Floats, ...]:
        return _unpacked(self._maxima, self._sample)

    @property
    def pull(self) -> pd.Series:
        """By attractor, the chance that it takes a reading which no coarser one took."""
        sizes = np.multiply(self._maxima.model.attractors, self._unit).round(12)
        return pd.Series(self._latent[3], pd.Index(sizes, name="attractor"), name="pull")

    @property
    def components(self) -> pd.DataFrame:
        """The mean, SD and share of each age class, smallest first."""
        mean, sd, share, *_ = self._latent
        table = pd.DataFrame({"mean": mean * self._unit, "sd": sd * self._unit, "share": share})
        return table.sort_values("mean", ignore_index=True)

    def frequencies(self) -> pd.DataFrame:
        """Return the observed and expected count of each value, to check the fit by eye."""
        model = self._maxima.model
        counted = model.tallies[self._sample]
        check_limit(int(np.ptp(counted.steps)), MAX_RANGE, "units of range")
        steps = np.arange(counted.steps[0], counted.steps[-1] + 1)
        observed = np.bincount((counted.steps - steps[0]).astype(int), counted.counts)
        whole = Likelihood([Tally(steps, observed.astype(float))], model.attractors, model.classes)
        chance = whole.evaluate(self._maxima.theta[[self._sample]], np.array([0]))[2][:, 0]
        counts = {"observed": observed.astype(int), "expected": self.n * chance}
        return pd.DataFrame({"value": (steps * self._unit).round(12), **counts})

    def interval(self, level: float = 0.95, *, method: Method = "profile") -> tuple[float, float]:
        """Return a confidence interval for the mean.

        Parameters
        ----------
        level
            The interval's level.
        method
            ``"profile"`` follows the profile likelihood. ``"wald"`` uses the curvature at the
            maximum instead. It treats a parameter on its bound as known, and can then be far too
            narrow.

        Returns
        -------
        tuple of float
            The lower and upper ends, in the data's units.

        Examples
        --------
        >>> import numpy as np
        >>> from quadrat import heaping
        >>> rng = np.random.default_rng(1)
        >>> lengths = rng.normal(80, 10, 400).round()  # simulated
        >>> lengths[::2] = lengths[::2] // 10 * 10  # half are rounded down
        >>> np.round(heaping.fit(lengths).interval(), 1)
        array([78. , 80.1])
        """
        ends = _sums(self._maxima, [[self._sample]], self._unit, level, method)
        return float(ends["lower"][0]), float(ends["upper"][0])

    def __repr__(self) -> str:
        pulls = ", ".join(f"{size:g}: {pull:.2f}" for size, pull in self.pull.items())
        habit = f"{self.asymmetry:.2f}" if self.pull.any() else "not identified"
        return (
            f"Heaping fit to {self.n:,} readings\n"
            f"  mean {self.mean:.5g} (plain mean {self.plain_mean:.5g}), SD {self.sd:.4g}\n"
            f"  pull to multiples of {pulls}; asymmetry {habit}"
        )


def _unpacked(maxima: Maxima, sample: int) -> tuple[Floats, ...]:
    return tuple(part[..., 0] for part in maxima.model.unpack(maxima.theta[[sample]]))


def result(maxima: Maxima, sample: int, unit: float) -> Fit:
    """Return one sample's fit, in the data's units."""
    centre, sd, share, pull, asymmetry = _unpacked(maxima, sample)
    mean, counted = maxima.theta[sample, 0], maxima.model.tallies[sample]
    return Fit(
        mean=float(mean * unit),
        sd=float(np.sqrt(share @ (sd**2 + (centre - mean) ** 2)) * unit),
        asymmetry=float(asymmetry) if pull.any() else 0.0,
        plain_mean=counted.mean * unit,
        n=counted.n,
        log_likelihood=float(maxima.value[sample]),
        aic=float(2 * (maxima.theta.shape[1] - maxima.value[sample])),
        _maxima=maxima,
        _sample=sample,
        _unit=float(unit),
    )


@dataclass(frozen=True)
class GroupFit:
    """A fit for each group, and their combination.

    Attributes
    ----------
    mean
        The groups' means, weighted by their numbers of readings.
    fits
        Each group's `Fit`, by its label, or by a tuple of labels for several columns.
    """

    mean: float
    fits: dict[Any, Fit]
    _groups: pd.DataFrame
    _maxima: Maxima
    _unit: float

    def interval(self, level: float = 0.95, *, method: Method = "profile") -> tuple[float, float]:
        """Return an interval for `mean`, which allows for chance in the groups' sizes too.

        Parameters
        ----------
        level, method
            As in `Fit.interval`.

        Returns
        -------
        tuple of float
            The lower and upper ends, in the data's units.
        """
        n, means = np.array([(fit.n, fit.mean) for fit in self.fits.values()]).T
        between = np.sqrt(n @ (means - self.mean) ** 2) / n.sum()
        weight = self._unit * n / n.sum()
        ends = _sums(self._maxima, [range(n.size)], weight, level, method, between)
        return float(ends["lower"][0]), float(ends["upper"][0])

    def table(self, level: float = 0.95, *, method: Method = "profile") -> pd.DataFrame:
        """Return each group's size, plain mean, and repaired mean with its interval.

        `fit_by` has an example.

        Parameters
        ----------
        level, method
            As in `Fit.interval`.

        Returns
        -------
        DataFrame
            One row a group: the `by` columns, ``n``, ``plain_mean``, ``estimate``, ``std_error``,
            ``lower`` and ``upper``. ``std_error`` is the standard error that would give an interval
            of the same width.
        """
        plain = [(fit.n, fit.plain_mean) for fit in self.fits.values()]
        sample = np.arange(len(plain))[:, None]
        repaired = _sums(self._maxima, sample, self._unit, level, method)
        columns = pd.DataFrame(plain, columns=["n", "plain_mean"]).assign(**repaired)
        return pd.concat([self._groups, columns], axis=1)

    def contrast(
        self, first: Any, second: Any, level: float = 0.95, *, method: Method = "profile"
    ) -> pd.DataFrame:
        """Return the mean of group `first` less that of `second`, with its interval.

        Parameters
        ----------
        first, second
            Two labels in the last `by` column.
        level, method
            As in `Fit.interval`.

        Returns
        -------
        DataFrame
            One row of ``estimate``, ``std_error``, ``lower`` and ``upper``. With several `by`
            columns there is a row for each combination of the others that has both labels.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> from quadrat import heaping
        >>> rng = np.random.default_rng(1)
        >>> early, late = rng.normal(80, 10, (2, 400)).round()  # simulated
        >>> late[::2] = late[::2] // 10 * 10  # half are rounded down
        >>> sheet = pd.DataFrame({"early": early, "late": late})
        >>> sheet = sheet.melt(var_name="shift", value_name="length")
        >>> shifts = heaping.fit_by(sheet, "length", by="shift")
        >>> shifts.contrast("late", "early").round(1)
           estimate  std_error  lower  upper
        0       0.2        0.7   -1.3    1.6
        """
        *outer, last = self._groups.columns
        known = list(self._groups[last].unique())
        for label in (first, second):
            if label not in known:
                raise ValueError(f"{last!r} has no group {label!r}.{suggest(label, known)}")
        left, right = (
            self._groups[self._groups[last] == label].rename_axis("_row").reset_index()
            for label in (first, second)
        )
        pairs = left.merge(right, on=outer) if outer else left.merge(right, how="cross")
        if first == second or pairs.empty:
            raise ValueError(f"There is no pair of groups {first!r} and {second!r} to compare.")
        sample, weight = pairs[["_row_x", "_row_y"]].to_numpy(), [self._unit, -self._unit]
        return pairs[outer].assign(**_sums(self._maxima, sample, weight, level, method))

    def __repr__(self) -> str:
        by = ", ".join(map(str, self._groups.columns))
        return f"Heaping fits to {len(self.fits):,} groups by {by}: combined mean {self.mean:.5g}"
