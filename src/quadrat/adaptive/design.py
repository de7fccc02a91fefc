"""Sample designs that look only at a model's predictors."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from quadrat._checks import check_limit, check_whole, suggest
from quadrat._columns import numeric
from quadrat._types import Floats, Seed
from quadrat.adaptive._population import Population
from quadrat.adaptive._scale import MAX_SITES
from quadrat.adaptive.model import Model

Rule = Callable[[pd.DataFrame], Any]

M1 = (
    "The model needs no correction for how sites were chosen only if the choice depends on its "
    "predictors alone (method M1 of Phillipson, Blair and Henrys 2022). Add what the design needs "
    "to the predictors, or do without it."
)


@dataclass(frozen=True, repr=False)
class Design:
    """A number of sites, to be drawn at random without replacement from unvisited squares.

    Parameters
    ----------
    name : str
        A label for tables.
    size : int
        How many sites.
    where : callable, optional
        Takes a table of the model's predictors and returns True for each eligible square.
    weights : callable, optional
        Takes the same table and returns each square's relative chance of being drawn next.

    Examples
    --------
    >>> from quadrat import adaptive
    >>> adaptive.Design("far", size=20, where=lambda s: s.propensity < 2)
    Design('far', 20 sites, by a rule)
    """

    name: str
    _: KW_ONLY
    size: int
    where: Rule | None = None
    weights: Rule | None = None

    def __post_init__(self) -> None:
        check_whole(self.size, f"The size of design {self.name!r}", 1, MAX_SITES)
        for role, rule in (("where", self.where), ("weights", self.weights)):
            if rule is not None and not callable(rule):
                raise ValueError(
                    f"{role} must be a function of the predictors, such as lambda squares: "
                    f"squares.mapped > 0.5; got a {type(rule).__name__}. {M1}"
                )

    def choose(self, model: Model, population: pd.DataFrame, *, rng: Seed = None) -> pd.DataFrame:
        """Return the rows of `population` to visit, none of them a site that `model` has seen.

        Parameters
        ----------
        model : Model
            Gives the predictors, and the sites that are already visited.
        population : DataFrame
            Every square of the map, with the predictors.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        DataFrame
            `size` rows of `population`, with their index and all their columns.

        Examples
        --------
        >>> from quadrat import adaptive
        >>> from quadrat.simulate.adaptive import country
        >>> squares = country(squares=5_000, rng=1)  # simulated
        >>> sample = squares[squares.propensity >= 4].sample(30, random_state=1)
        >>> model = adaptive.fit(sample, response="reference",
        ...                      predictors=["propensity", "mapped"])
        >>> far = adaptive.Design("far", size=3, where=lambda s: s.propensity < 2)
        >>> far.choose(model, squares, rng=1)[["east", "north", "cost"]].round(1)
              east  north  cost
        4740    66     97   3.5
        1365    22     46   5.7
        1229    27     44   4.5
        """
        squares = Population(model, population)
        return squares.rows(self._sampler(squares)(np.random.default_rng(rng)))

    def _call(self, rule: Rule, squares: Population, order: np.ndarray) -> np.ndarray:
        names = squares.model.predictors
        try:
            result = rule(pd.DataFrame(squares.values[order], columns=names))
        except (AttributeError, KeyError, pd.errors.UndefinedVariableError) as error:
            if isinstance(error, AttributeError) and not isinstance(error.obj, pd.DataFrame):
                raise
            wanted = error.name if isinstance(error, AttributeError) else error.args[0]
            raise ValueError(
                f"Design {self.name!r} looks at {wanted!r}, but the model's predictors are "
                f"{names}.{suggest(wanted, names)} {M1}"
            ) from error
        if np.shape(result) != order.shape:
            raise ValueError(
                f"Design {self.name!r} must give one value for each of the {len(order):,} squares; "
                f"it gave shape {np.shape(result)}."
            )
        return np.asarray(result)

    def _evaluate(self, rule: Rule, squares: Population) -> np.ndarray:
        """Apply a rule, and again to shuffled rows: what came from elsewhere fails to follow."""
        shuffle = np.random.default_rng(0).permutation(len(squares.z))
        result = self._call(rule, squares, np.arange(len(shuffle)))
        first = numeric(result, f"design {self.name}")
        second = np.empty_like(first)
        second[shuffle] = numeric(self._call(rule, squares, shuffle), f"design {self.name}")
        if not np.allclose(first, second, atol=0):
            raise ValueError(
                f"Design {self.name!r} depends on something besides the predictors that it is "
                f"given, such as another table, the order of the rows or chance. {M1}"
            )
        return result

    def _sampler(self, squares: Population) -> Callable[[np.random.Generator], np.ndarray]:
        """Check the design against a population, and return a function that draws positions."""
        check_limit(squares.model.n + self.size, MAX_SITES, f"sites with design {self.name!r}")
        chance: Floats = squares.unvisited.astype(float)
        if self.where is not None:
            eligible = self._evaluate(self.where, squares)
            if not np.isin(eligible, (0, 1)).all():
                raise ValueError(
                    f"In design {self.name!r}, where must give True or False. Pass relative "
                    "chances as weights."
                )
            chance *= eligible.astype(float)
        if self.weights is not None:
            weights = self._evaluate(self.weights, squares).astype(float)
            if weights.min() < 0:
                raise ValueError(f"Design {self.name!r} has a negative weight, {weights.min():g}.")
            chance *= weights
        pool = np.flatnonzero(chance)
        if len(pool) < self.size:
            raise ValueError(
                f"Design {self.name!r} needs {self.size} sites, but selects only {len(pool)} "
                "unvisited squares. Widen it or reduce its size."
            )
        shares = None if self.weights is None else chance[pool] / chance.sum()
        return lambda rng: rng.choice(pool, self.size, replace=False, p=shares)

    def __repr__(self) -> str:
        parts = [text for text, f in (("a rule", self.where), ("weights", self.weights)) if f]
        how = f"by {' and '.join(parts)}" if parts else "at random"
        return f"Design({self.name!r}, {self.size} sites, {how})"
