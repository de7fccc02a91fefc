"""Choose how many sites to visit, and which, within a budget."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from quadrat._checks import check_limit, check_whole
from quadrat._types import Floats, Seed
from quadrat.adaptive._population import Population
from quadrat.adaptive._scale import MAX_SITES
from quadrat.adaptive.assessment import averages, summarise
from quadrat.adaptive.model import Model, seeds

FEWEST_CANDIDATES = 400
NEIGHBOURS = 9
CURVE_POINTS = 10
MAX_CURVE_DRAWS = 1_000


@dataclass(frozen=True, repr=False, eq=False)
class Recommendation:
    """The sites worth visiting. Made by `recommend`.

    Attributes
    ----------
    ranking : DataFrame
        All the rows of the population that the budget buys, best value first.
    curve : DataFrame
        The forecast for the first ``size`` of them, in the columns of `Assessment.summary`.
    size : int
        Where to stop.
    cost : float
        The cost of the first `size` sites.
    reason : str
        Why to stop there.
    """

    ranking: pd.DataFrame
    curve: pd.DataFrame
    size: int
    cost: float
    reason: str

    @property
    def sites(self) -> pd.DataFrame:
        """The rows of the population to visit, which are the first `size` of the ranking."""
        return self.ranking.iloc[: self.size]

    def __repr__(self) -> str:
        sd = self.curve.set_index("size").estimate
        return (
            f"Visit {self.size} site(s) at a cost of {self.cost:.4g}: {self.reason}.\n"
            f"Mean predictive SD: {sd[0]:.3g} now, {sd[self.size]:.3g} expected."
        )


def _candidates(squares: Population, budget: float, rng: np.random.Generator) -> np.ndarray:
    """Return open, affordable squares, drawn evenly from the cells of the predictors' space."""
    available = squares.unvisited & (squares.cost <= budget)
    cells = [rng.permutation(cell[available[cell]]) for cell in squares.cells]
    turn = np.concatenate([np.arange(len(cell)) for cell in cells])
    count = int(np.clip(2 * budget / squares.cost.min(), FEWEST_CANDIDATES, MAX_SITES))
    return np.concatenate(cells)[np.argsort(turn, kind="stable")[:count]]


def _usual_cost(squares: Population, pool: np.ndarray) -> Floats:
    """Price each candidate by squares like it, since its own cost might betray its outcome."""
    spread = squares.z.std(0)
    z = squares.z / np.where(spread > 0, spread, 1)
    ranks = list(range(1, min(NEIGHBOURS, len(z)) + 1))
    near = KDTree(z.round(9), balanced_tree=False).query(z[pool], k=ranks)[1]
    return np.median(squares.cost[near], axis=1)


def _rank(squares: Population, pool: np.ndarray, budget: float) -> np.ndarray:
    """Take in turn the square that lowers the mean predictive SD most for its cost.

    Gains are those of the best linear update of the whole posterior, which needs no simulated
    values and never overstates the fall in variance.
    """
    posterior, (targets, shares) = squares.model._posterior, squares.targets
    both, split = np.vstack([targets, squares.z[pool]]), len(targets)
    covariance = posterior.covariance(both, squares.z[pool])
    cross, among = covariance[:split], covariance[split:]
    total = posterior.moments(both).predictive_sd[:, 0] ** 2
    price, cost = _usual_cost(squares, pool), squares.cost[pool]
    room = min(MAX_SITES - squares.model.n, len(pool))
    past, free = np.empty((room, len(pool))), np.ones(len(pool), dtype=bool)
    chosen: list[int] = []
    while len(chosen) < room and (free := free & (cost <= budget)).any():
        gain = (shares / np.sqrt(total[:split])) @ cross**2 / total[split:]
        best, step = int(np.where(free, gain / price, -1).argmax()), len(chosen)
        sd = np.sqrt(total[split + best])
        past[step] = (among[best] - past[:step, best] @ past[:step]) / sd
        learnt = cross[:, best] / sd
        cross -= np.outer(learnt, past[step])
        total -= np.concatenate([learnt, past[step]]) ** 2
        free[best], budget = False, budget - cost[best]
        chosen.append(best)
    return pool[chosen]


def recommend(
    model: Model,
    population: pd.DataFrame,
    *,
    cost: str,
    budget: float,
    tolerance: float = 0.05,
    draws: int = 60,
    rng: Seed = None,
) -> Recommendation:
    """Rank unvisited squares by precision gained for their cost, and say where to stop.

    Squares are ranked by their predictors and by the usual cost of squares with such predictors,
    so the choice needs no correction afterwards. If cost varies for some other reason, such as
    slope, make that a predictor. The budget is charged with each square's own cost.

    Parameters
    ----------
    model : Model
        The present posterior.
    population : DataFrame
        Every square of the map, with the predictors and the cost.
    cost : str
        The column that holds the cost of visiting each square.
    budget : float
        The most that may be spent, in the same units.
    tolerance : float
        Stop once the mean predictive SD is expected to exceed its aleatoric floor by no more
        than this fraction. Zero spends the whole budget.
    draws : int
        Simulated surveys behind each point of the curve.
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
    >>> plan = adaptive.recommend(model, squares, cost="cost", budget=20, rng=1)
    >>> plan.sites[["east", "north", "propensity", "cost"]].round(1)
          east  north  propensity  cost
    250     64     25         2.4   2.6
    4334    59     88         5.0   1.3
    2631    96     62         1.5   3.9
    2120    61     56         2.9   2.2
    3214    50     70         2.0   3.1
    2991    63     67         3.5   1.8
    4929    54    102         1.0   5.1
    """
    for name, value in (("budget", budget), ("tolerance", tolerance)):
        if not isinstance(value, Real) or not float(value) >= 0:
            raise ValueError(f"{name} must be a number, zero or more; got {value!r}.")
    check_whole(draws, "draws", 2, MAX_CURVE_DRAWS)
    check_limit(model.n + 1, MAX_SITES, "sites with one more")
    squares, generator = Population(model, population, cost), np.random.default_rng(rng)
    if not squares.unvisited.any():
        raise ValueError("The model has already seen every square of the population.")
    allowance = budget * (1 + 1e-12)  # ten costs of 0.1 must fit a budget of 1
    pool = _candidates(squares, allowance, generator)
    if not len(pool):
        raise ValueError(
            f"A budget of {budget:g} buys nothing: the cheapest unvisited square has a {cost!r} "
            f"of {squares.cost[squares.unvisited].min():g}."
        )
    ranking = _rank(squares, pool, allowance)

    z, targets = squares.z[ranking], squares.targets[0]
    found = model._posterior.draws(z, seeds(generator, draws))
    rows = []
    for size in [0, *np.unique(np.geomspace(1, len(z), CURVE_POINTS).round().astype(int))]:
        posterior = model._refit(z[:size], found[:size]) if size else model._posterior
        surveys = pd.DataFrame(averages(posterior.moments(targets), squares))
        surveys = surveys.assign(site_set=surveys.index, cost=squares.cost[ranking[:size]].sum())
        rows.append({"size": size} | summarise(surveys))
    curve = pd.DataFrame(rows)

    enough = np.flatnonzero(curve.estimate <= (1 + tolerance) * curve.aleatoric_sd)
    stop = rows[enough[0] if len(enough) else -1]
    if len(enough):
        verb = "that should bring precision" if stop["size"] else "precision is already"
        reason = f"{verb} within {100 * tolerance:g}% of its floor"
    elif model.n + len(z) == MAX_SITES:
        reason = f"a model holds no more than {MAX_SITES:,} sites"
    elif len(z) == squares.unvisited.sum():
        reason = "no other square is left"
    else:
        reason = "the budget buys no more"
    return Recommendation(squares.rows(ranking), curve, int(stop["size"]), stop["cost"], reason)
