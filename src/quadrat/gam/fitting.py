"""From a formula and a table to a fitted model."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from quadrat._checks import check_limit, check_whole, suggest
from quadrat._columns import column, counts, numeric, outcomes
from quadrat._types import Floats
from quadrat.gam import families, reml
from quadrat.gam.design import Design
from quadrat.gam.formula import parse
from quadrat.gam.model import Model
from quadrat.gam.posterior import Posterior

MAX_ROWS = 10_000_000
MAX_STARTS = 1_000


def _smoothing_parameters(sp: Any, names: list[str]) -> Floats:
    if sp is None:
        return np.full(len(names), np.nan)
    if isinstance(sp, Mapping) or (isinstance(sp, pd.Series) and sp.index.dtype.kind != "i"):
        given = dict(sp)
        for name in given:
            if name not in names:
                raise ValueError(
                    f"sp= names {name!r}; the model has {names}.{suggest(name, names)}"
                )
        sp = [given.get(name, np.nan) for name in names]
    try:
        values = np.atleast_1d(np.asarray(sp, dtype=float))
    except (TypeError, ValueError):
        raise ValueError(f"sp= must hold numbers; got {sp!r}.") from None
    if values.shape != (len(names),):
        raise ValueError(f"sp= needs {len(names)} value(s), for {names}; got {values.size}.")
    if (values < 0).any():
        raise ValueError(f"sp= holds {np.nanmin(values):g}. Use NaN for one to be estimated.")
    return values


def _check_options(select: object, knots: object, starts: object) -> None:
    if not isinstance(select, bool | np.bool_):
        raise ValueError(f"select= must be True or False; got {select!r}.")
    if knots is not None and not isinstance(knots, Mapping):
        raise ValueError(f"knots= must name its column, as in {{'day': (0, 365)}}; got {knots!r}.")
    if starts is not None:
        check_whole(starts, "starts", 1, MAX_STARTS)


def _response(data: pd.DataFrame, name: str) -> Floats:
    series = column(data, name)
    check_limit(len(series), MAX_ROWS, "rows")
    if not len(series):
        raise ValueError("The table has no rows.")
    return numeric(series, name)


def _model(formula: str, family: str, posterior: Posterior) -> Model:
    if not posterior.converged[0]:
        warnings.warn(
            f"The REML search did not converge for {formula!r}. The model may fit these data "
            "almost exactly: try a smaller k, fewer terms, or fixed sp=.",
            stacklevel=3,
        )
    return Model(formula, family, posterior)


def fit(
    formula: str,
    data: pd.DataFrame,
    *,
    family: str = "gaussian",
    trials: str | None = None,
    select: bool = False,
    sp: Sequence[float] | Floats | Mapping[str, float] | pd.Series | None = None,
    knots: Mapping[str, Sequence[float]] | None = None,
    prior_sd: float | None = 2.5,
    starts: int | None = None,
) -> Model:
    """Fit a hierarchical generalised additive model by REML.

    Parameters
    ----------
    formula
        Such as ``"growth ~ s(temp, k=6) + s(temp, lake, bs='fs', k=6)"``. It is parsed, never
        evaluated.
    data
        One row for each observation. Missing values are refused, not dropped.
    family
        ``"gaussian"``, ``"binomial"`` (logit link) or ``"poisson"`` (log link).
    trials
        For a binomial response that is already counted, the column of trials.
    select
        Whether to penalise each smooth's null space too, so that it can shrink to nothing.
    sp
        Smoothing parameters to hold fixed, by name or in the order of `Model.sp`. NaN marks one to
        estimate.
    knots
        For a cyclic smooth, the ends of its cycle, as in ``{"day": (0, 365)}``, or all its knots.
        By default the cycle is the range of the data.
    prior_sd
        For binomial and Poisson fits, the SD of a normal prior on standardised coefficients that
        have no penalty. It keeps a group of all zeros finite. None gives a flat prior.
    starts
        The number of starts in the search for the best REML maximum. The default grows with the
        number of smoothing parameters.

    Returns
    -------
    Model

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from quadrat import gam
    >>> rng = np.random.default_rng(1)  # for simulated growth in three lakes
    >>> temp = rng.uniform(6, 30, 90)
    >>> data = pd.DataFrame({"temp": temp, "lake": ["A", "B", "C"] * 30})
    >>> data["growth"] = np.sin(temp / 5) + rng.normal(0, 0.1, 90)
    >>> model = gam.fit("growth ~ s(temp, k=8) + s(lake, bs='re')", data)
    >>> model.predict(pd.DataFrame({"temp": [8, 20], "lake": "B"})).round(2)
       estimate  std_error  lower  upper
    0      0.99       0.03   0.94   1.04
    1     -0.77       0.03  -0.82  -0.71
    """
    gaussian = families.lookup(family) is None
    if trials is not None and family != "binomial":
        raise ValueError(f"trials= is for family='binomial', but the family is {family!r}.")
    if gaussian:
        return fit_many(formula, [data], select=select, sp=sp, knots=knots, starts=starts)[0]
    _check_options(select, knots, starts)
    parsed = parse(formula)
    y = _response(data, parsed.response)
    if family == "binomial":
        y, size = outcomes(data, parsed.response, trials)
    else:
        y, size = counts(data[parsed.response], parsed.response), np.ones(len(y))
    if not size.any():
        raise ValueError(f"{trials!r} is zero in every row, so there are no trials to fit.")
    if not size.all():
        data, y, size = data[size > 0], y[size > 0], size[size > 0]
    design = Design(parsed, data, prior_sd=prior_sd, select=select, knots=knots, weights=size)
    fixed = _smoothing_parameters(sp, design.sp_names)
    return _model(
        formula, family, reml.fit_replicates(design, y, size, family, fixed, starts=starts)
    )


def fit_many(
    formula: str,
    tables: Iterable[pd.DataFrame],
    *,
    select: bool = False,
    sp: Sequence[float] | Floats | Mapping[str, float] | pd.Series | None = None,
    knots: Mapping[str, Sequence[float]] | None = None,
    starts: int | None = None,
) -> list[Model]:
    """Fit one Gaussian model to each of many tables, as in a simulation study.

    The results are those of `fit`. Small tables with the same groups are searched together, in
    about half the time.

    Parameters
    ----------
    formula
        As in `fit`.
    tables
        The data sets, each with one row for each observation.
    select, sp, knots, starts
        As in `fit`, and the same for every table.

    Returns
    -------
    list of Model
        In the order of `tables`.

    Examples
    --------
    >>> import numpy as np
    >>> from quadrat import gam
    >>> from quadrat.simulate.smooths import Lakes
    >>> rng = np.random.default_rng(1)
    >>> tables = [Lakes().rear((6, 30), rng).data for _ in range(3)]  # simulated
    >>> models = gam.fit_many("growth ~ s(temp) + s(lake, bs='re')", tables)
    >>> [round(model.edf, 1) for model in models]
    [9.2, 9.6, 10.5]
    """
    _check_options(select, knots, starts)
    parsed = parse(formula)
    alike: dict[Hashable, list[tuple[int, Floats, Design]]] = {}
    for place, table in enumerate(tables):
        y, design = (
            _response(table, parsed.response),
            Design(parsed, table, select=select, knots=knots),
        )
        alike.setdefault(design.layout, []).append((place, y, design))
    found: dict[int, Posterior] = {}
    for group in alike.values():
        places, responses, designs = zip(*group, strict=True)
        fixed = _smoothing_parameters(sp, designs[0].sp_names)
        found.update(zip(places, reml.fit_gaussian(designs, responses, fixed, starts), strict=True))
    return [_model(formula, "gaussian", found[place]) for place in sorted(found)]
