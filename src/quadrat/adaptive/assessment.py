"""Forecast the precision that a design would buy: method M3 of the source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from quadrat._checks import check_limit, check_whole
from quadrat._types import Floats, Seed
from quadrat.adaptive._population import Population
from quadrat.adaptive._posterior import Moments
from quadrat.adaptive._scale import read
from quadrat.adaptive.design import Design
from quadrat.adaptive.model import MAX_DRAWS, Model, seeds

NO_SAMPLING = "no more sampling"
DRAWS_PER_SITE_SET = 10
MAX_SURFACE = 20_000_000  # points times draws
SDS = ("predictive_sd", "aleatoric_sd", "epistemic_sd")


@dataclass(frozen=True, repr=False, eq=False)
class Assessment:
    """What each design is likely to achieve. Made by `assess`.

    Precision is the predictive SD, averaged over all the squares of the population.

    Attributes
    ----------
    summary : DataFrame
        One row a ``design``, with its ``size`` and mean ``cost``. ``estimate`` is the expected
        precision and ``std_error`` its Monte Carlo error. ``lower`` and ``upper`` hold the middle
        95% of the precisions that might follow. ``aleatoric_sd`` and ``epistemic_sd`` are the
        expected averages of its two parts.
    draws : DataFrame
        One row a ``design`` and simulated survey (``draw``), with its ``cost`` and the three SDs.
        Designs share each draw's hyperparameters and noise level, so differences are paired. Draws
        with the same ``site_set`` share their sites: average within it before taking an error.
    surface : DataFrame or None
        For each ``design`` and row of `at`: the predictors, and ``estimate``, ``lower`` and
        ``upper`` for the predictive SD there.
    """

    summary: pd.DataFrame
    draws: pd.DataFrame
    surface: pd.DataFrame | None

    def __repr__(self) -> str:
        table = self.summary.to_string(index=False, float_format="{:.3g}".format)
        return f"Forecast of the mean predictive SD\n{table}"


def averages(moments: Moments, squares: Population) -> dict[str, Floats]:
    """Average each SD over the population, given moments that begin with its targets."""
    shares = squares.targets[1] * squares.model._scale.unit[-1]
    sds = (moments.predictive_sd, np.sqrt(moments.aleatoric), np.sqrt(moments.epistemic))
    return {name: shares @ sd[: len(shares)] for name, sd in zip(SDS, sds, strict=True)}


def summarise(draws: pd.DataFrame) -> dict[str, float]:
    """Summarise simulated surveys, of which those in one ``site_set`` are not independent."""
    sd = draws.predictive_sd
    totals = (sd - sd.mean()).groupby(draws.site_set).sum()
    return {
        "cost": draws.cost.mean(),
        "estimate": sd.mean(),
        "std_error": np.sqrt(len(totals) * totals.var()) / len(sd) if sd.nunique() > 1 else 0.0,
        "lower": sd.quantile(0.025),
        "upper": sd.quantile(0.975),
        "aleatoric_sd": draws.aleatoric_sd.mean(),
        "epistemic_sd": draws.epistemic_sd.mean(),
    }


def assess(
    model: Model,
    population: pd.DataFrame,
    designs: Design | Sequence[Design],
    *,
    cost: str | None = None,
    at: pd.DataFrame | None = None,
    draws: int = 190,
    rng: Seed = None,
) -> Assessment:
    """Try designs before buying: choose sites, simulate their values, refit, and measure.

    Every refit reweighs all the hyperparameters. "no more sampling" is always the first design.

    Parameters
    ----------
    model : Model
        The present posterior.
    population : DataFrame
        Every square of the map, with the predictors.
    designs : Design or sequence of Design
        The proposals.
    cost : str, optional
        The column of costs. Without it each site costs one.
    at : DataFrame, optional
        Values of the predictors at which to forecast the predictive SD as well.
    draws : int
        Simulated surveys for each design. Up to ten share one choice of sites.
    rng : int or Generator, optional
        The source of randomness.

    Examples
    --------
    >>> from quadrat import adaptive
    >>> from quadrat.simulate.adaptive import country
    >>> squares = country(squares=5_000, rng=1)  # simulated
    >>> sample = squares[squares.propensity >= 4].sample(30, random_state=1)
    >>> model = adaptive.fit(sample, response="reference",
    ...                      predictors=["propensity", "mapped"])
    >>> far = adaptive.Design("far", size=20, where=lambda s: s.propensity < 2)
    >>> forecast = adaptive.assess(model, squares, [far], draws=40, rng=1)
    >>> forecast.summary[["design", "estimate", "lower", "upper"]].round(3)
                 design  estimate  lower  upper
    0  no more sampling     0.088  0.088  0.088
    1               far     0.037  0.030  0.047
    """
    designs = [designs] if isinstance(designs, Design) else list(designs)
    names = [NO_SAMPLING]
    for design in designs:
        if not isinstance(design, Design):
            raise ValueError(f"Each design must be a Design; got a {type(design).__name__}.")
        if design.name in names:
            raise ValueError(f"Two designs are called {design.name!r}; rename one.")
        names.append(design.name)
    check_whole(draws, "draws", 2, MAX_DRAWS)
    points = np.empty((0, len(model.predictors))) if at is None else read(at, model.predictors)
    check_limit(len(points) * draws, MAX_SURFACE, "rows of `at` times draws")
    squares = Population(model, population, cost)
    samplers = [None, *(design._sampler(squares) for design in designs)]
    targets = squares.targets[0]
    if at is not None:
        targets = np.vstack([targets, model._scale.standardised(points)])

    generator = np.random.default_rng(rng)
    truths = seeds(generator, draws)
    sets = np.array_split(np.arange(draws), max(min(draws, 4), -(-draws // DRAWS_PER_SITE_SET)))
    choices = seeds(generator, len(sets))
    now = model._posterior.moments(targets)
    tables, surfaces = [], []
    for name, sampler in zip(names, samplers, strict=True):
        pieces, local = [], []
        for k, (members, choice) in enumerate(zip(sets, choices, strict=True)):
            if sampler is None:
                price, moments = 0.0, Moments(*(m.repeat(len(members), axis=1) for m in now))
            else:
                sites = sampler(np.random.default_rng(choice))
                found = model._posterior.draws(squares.z[sites], [truths[i] for i in members])
                moments = model._refit(squares.z[sites], found).moments(targets)
                price = squares.cost[sites].sum()
            labels = {"design": name, "draw": members, "site_set": k, "cost": price}
            pieces.append(pd.DataFrame(labels | averages(moments, squares)))
            local.append(moments.predictive_sd[len(squares.cells) :] * model._scale.unit[-1])
        tables.append(pd.concat(pieces))
        if at is not None:
            sd = np.hstack(local)
            lower, upper = np.quantile(sd, [0.025, 0.975], axis=1)
            place = dict(zip(model.predictors, points.T, strict=True))
            forecast = {"estimate": sd.mean(1), "lower": lower, "upper": upper}
            surfaces.append(pd.DataFrame({"design": name} | place | forecast, index=at.index))
    sizes = [0, *(design.size for design in designs)]
    summary = pd.DataFrame(
        {"design": name, "size": size} | summarise(table)
        for name, size, table in zip(names, sizes, tables, strict=True)
    )
    surface = pd.concat(surfaces) if surfaces else None
    return Assessment(summary, pd.concat(tables, ignore_index=True), surface)
