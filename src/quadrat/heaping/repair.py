"""Estimate the mean of heaped readings, for one recorder or for several."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quadrat._checks import check_limit, check_whole
from quadrat._columns import column, labels
from quadrat.heaping.likelihood import Likelihood
from quadrat.heaping.results import Fit, GroupFit, result
from quadrat.heaping.search import Maxima
from quadrat.heaping.tally import Tally, attractor_steps, check_unit, read, tally

READINGS_PER_CLASS = 10
MAX_CLASSES = 6
MAX_GROUPS = 20_000
MAX_CELLS = 5_000_000  # distinct values times groups
MAX_DISTINCT = 100_000
MAX_LEAD = 7.0  # a likelihood ratio of about a thousand


def _refuse_unfit(counted: Tally, finest: int, classes: int, unit: float, name: str) -> None:
    if counted.n < READINGS_PER_CLASS * classes:
        raise ValueError(
            f"{name} has {counted.n} readings; the fit needs {READINGS_PER_CLASS} a component."
        )
    if counted.steps.size == 1:
        raise ValueError(f"{name} is constant, at {counted.steps[0] * unit:g}.")
    if counted.count_on(finest) == counted.n:
        raise ValueError(
            f"Every reading of {name} is a multiple of {finest * unit:g}, so the asymmetry and "
            "the mean cannot be identified: rounding down from higher values and up from lower "
            f"ones look alike. If they were read to the nearest {finest * unit:g}, that is the "
            "unit, and the plain mean is unbiased."
        )
    # Strays are cut off from the bulk by a gap of several times the bulk's own width.
    low, high = counted.quantile([0.15, 0.85])
    for gap in np.flatnonzero(np.diff(counted.steps) > 4 * (high - low) + 4 * finest):
        below = counted.steps[gap] < low
        strays = counted.counts[: gap + 1] if below else counted.counts[gap + 1 :]
        if classes == 1 or strays.sum() < READINGS_PER_CLASS:
            raise ValueError(
                f"{name} holds {counted.steps[gap + (not below)] * unit:g}, far from most readings "
                f"({low * unit:g} to {high * unit:g}); {strays.sum():.0f} lie out there. Correct "
                f"them if they are slips. If they are real, {READINGS_PER_CLASS} or more can have "
                "a component of their own; fit fewer apart, and add them back to the mean."
            )


def _maximise(
    tallies: dict[str, Tally], attractors: Sequence[float] | None, unit: float, classes: int
) -> Maxima:
    steps = (10, 5) if attractors is None else attractor_steps(attractors, unit)
    check_whole(classes, "components", 1, MAX_CLASSES)
    distinct = np.unique(np.concatenate([counted.steps for counted in tallies.values()])).size
    check_limit(distinct, MAX_DISTINCT, "distinct values")
    check_limit(distinct * len(tallies), MAX_CELLS, "distinct values times groups")
    for name, counted in tallies.items():
        _refuse_unfit(counted, steps[-1], classes, unit, name)
    maxima = Maxima(Likelihood(list(tallies.values()), steps, classes))
    for (name, counted), lead in zip(tallies.items(), maxima.lead_of_nearest(), strict=True):
        if lead > MAX_LEAD:
            raise ValueError(
                f"{name} looks rounded to the nearest mark, not down or up, and its spread is too "
                "narrow for the repair to allow for that. Such rounding hardly moves a mean: use "
                f"the plain mean, {counted.mean * unit:.4g}."
            )
    return maxima


def fit(
    readings: ArrayLike,
    *,
    attractors: Sequence[float] | None = None,
    unit: float = 1,
    components: int = 1,
) -> Fit:
    """Fit the true values' distribution and one recorder's habit together.

    Whether a reading was heaped must not depend on its true value. If it might, through the
    observer or the time of day, use `fit_by`.

    Parameters
    ----------
    readings
        One column of measurements.
    attractors
        The round numbers, in the data's units, each a multiple of the next. By default ten and
        five times `unit`.
    unit
        The smallest step recorded: 0.1 for centimetres to one decimal.
    components
        The number of normal age classes among the true values.

    Examples
    --------
    >>> import numpy as np
    >>> from quadrat import heaping
    >>> rng = np.random.default_rng(1)
    >>> lengths = rng.normal(80, 10, 400).round()  # simulated
    >>> lengths[::2] = lengths[::2] // 10 * 10  # half are rounded down
    >>> fit = heaping.fit(lengths)
    >>> print(f"Plain mean {fit.plain_mean:.1f}, repaired {fit.mean:.1f}")
    Plain mean 76.8, repaired 79.1
    """
    values, name = read(readings)
    maxima = _maximise({repr(name): tally(values, name, unit)}, attractors, unit, components)
    return result(maxima, 0, unit)


def fit_by(
    sheet: pd.DataFrame,
    name: Hashable,
    *,
    by: str | list[str],
    attractors: Sequence[float] | None = None,
    unit: float = 1,
    components: int = 1,
) -> GroupFit:
    """Fit each observer, shift or other group apart, and combine their means.

    Parameters
    ----------
    sheet
        One row a reading.
    name
        The column of readings.
    by
        The column, or a list of columns, within which the recorder's habit is constant.
    attractors, unit, components
        As in `fit`.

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
    >>> shifts.table().round(1)
       shift    n  plain_mean  estimate  std_error  lower  upper
    0  early  400        79.2      79.1        0.5   78.2   80.0
    1   late  400        77.1      79.3        0.6   78.1   80.4
    """
    check_unit(unit)
    values, _ = read(column(sheet, name), name)
    keys = by if isinstance(by, list) else [by]
    grouped = pd.DataFrame({key: labels(column(sheet, key), key) for key in keys}).groupby(
        by, observed=True
    )
    check_limit(grouped.ngroups, MAX_GROUPS, "groups")
    groups = grouped.size().index
    pieces = np.split(
        values[np.argsort(grouped.ngroup())], np.cumsum(grouped.size().to_numpy())[:-1]
    )
    tallies = {
        f"{name!r} in group {group!r}": tally(piece, name, unit)
        for group, piece in zip(groups, pieces, strict=True)
    }
    maxima = _maximise(tallies, attractors, unit, components)
    fits = {group: result(maxima, sample, unit) for sample, group in enumerate(groups)}
    mean = sum(fit.n * fit.mean for fit in fits.values()) / values.size
    named = groups.to_frame(index=False).astype(object).infer_objects()
    return GroupFit(mean, fits, named, maxima, float(unit))
