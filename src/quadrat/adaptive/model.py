"""Bayesian kernel machine regression, integrated rather than sampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from quadrat._checks import check_limit, check_whole, tail
from quadrat._types import Floats, Seed
from quadrat.adaptive._component import condition
from quadrat.adaptive._lattice import Prior, integration_rule
from quadrat.adaptive._posterior import Posterior
from quadrat.adaptive._scale import MAX_SITES, Scale, learn_scale, read
from quadrat.adaptive._surface import map_moments

MAX_DRAWS = 10_000


def seeds(rng: np.random.Generator, count: int) -> list[np.random.SeedSequence]:
    return np.random.SeedSequence(rng.integers(2**63, size=2).tolist()).spawn(count)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """The posterior of a reference value given a square's predictors. Made by `fit`."""

    _scale: Scale
    _priors: tuple[Prior, ...]  # equally likely models: several in a shortlist
    _values: Floats  # the sample's predictors and response, in the user's units
    _labels: pd.Index
    _members: tuple[Posterior, ...]  # one for each prior

    @classmethod
    def _fit(cls, scale: Scale, priors: tuple[Prior, ...], sample: pd.DataFrame) -> Self:
        empty = np.empty((0, len(scale.predictors) + 1))
        return cls(scale, priors, empty, sample.index[:0], ()).update(sample)

    @property
    def predictors(self) -> list[str]:
        """The names of the predictors."""
        return list(self._scale.predictors)

    @property
    def n(self) -> int:
        """The number of sites that the model has seen."""
        return len(self._values)

    @property
    def inclusion(self) -> pd.Series:
        """The probability that each predictor bends the surface. All have a linear term."""
        posterior = self._posterior
        used = np.array([part.node.roughness > 0 for part in posterior.components])
        shares = np.array([weight.sum() for weight in posterior.weights]) @ used
        return pd.Series(shares, index=self.predictors, name="inclusion")

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(part for member in self._members for part in member.components)

    def _refit(self, z: Floats, y: Floats) -> Posterior:
        """Add sites `z` with several possible responses `y`, on the present integration rule."""
        old = self._scale.standardised(self._values)
        z = np.vstack([old[:, :-1], z])
        y = np.vstack([np.repeat(old[:, -1:], y.shape[1], axis=1), y])
        return Posterior(condition(part.node, z, y) for part in self._posterior.components)

    def update(self, sample: pd.DataFrame) -> Self:
        """Return a new model that has also seen `sample`.

        The prior stays as it was set at the first fit, so the result is the same whether the
        sites arrive in one batch or several.

        Parameters
        ----------
        sample : DataFrame
            New sites only, with the predictors and the response.

        Returns
        -------
        Model
            Of the same kind as this one, which is left as it was.

        Examples
        --------
        >>> from quadrat import adaptive
        >>> from quadrat.simulate.adaptive import country
        >>> squares = country(squares=5_000, rng=1)  # simulated
        >>> sample = squares[squares.propensity >= 4].sample(30, random_state=1)
        >>> model = adaptive.fit(sample, response="reference",
        ...                      predictors=["propensity", "mapped"])
        >>> sites = squares[squares.propensity < 2].sample(10, random_state=1)
        >>> model.update(sites)
        Kernel model of reference on propensity, mapped; 40 sites
        Aleatoric SD 0.0279
        Probability of a curved effect: propensity 0.45, mapped 0.96
        """
        new = read(sample, [*self._scale.predictors, self._scale.response])
        values, labels = np.vstack([self._values, new]), self._labels.append(sample.index)
        check_limit(len(values), MAX_SITES, "sites")
        order = np.lexsort(values.T)
        scaled = self._scale.standardised(values[order])
        z, y = scaled[:, :-1], scaled[:, -1:]
        members = tuple(
            Posterior(condition(node, z, y) for node in integration_rule(prior, z, y))
            for prior in self._priors
        )
        return replace(self, _values=values[order], _labels=labels[order], _members=members)

    def predict(self, squares: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
        """Predict the reference value of each square, and split its uncertainty.

        Parameters
        ----------
        squares : DataFrame
            Holds the predictors.
        level : float
            Probability of the interval for the aleatoric SD.

        Returns
        -------
        DataFrame
            With the index of `squares`: ``estimate``; ``predictive_sd``; its two parts,
            ``aleatoric_sd``, which no sampling removes, and ``epistemic_sd``, whose squares sum
            to its square; and ``aleatoric_lower`` and ``aleatoric_upper``.

        Examples
        --------
        >>> import pandas as pd
        >>> from quadrat import adaptive
        >>> from quadrat.simulate.adaptive import country
        >>> squares = country(squares=5_000, rng=1)  # simulated
        >>> sample = squares[squares.propensity >= 4].sample(30, random_state=1)
        >>> model = adaptive.fit(sample, response="reference",
        ...                      predictors=["propensity", "mapped"])
        >>> new = pd.DataFrame({"propensity": [5, 1], "mapped": 0.2})
        >>> model.predict(new).set_axis(["near", "far"]).T.round(3)
                          near    far
        estimate         0.150  0.230
        predictive_sd    0.032  0.126
        aleatoric_sd     0.029  0.029
        epistemic_sd     0.014  0.122
        aleatoric_lower  0.020  0.020
        aleatoric_upper  0.040  0.040
        """
        z, outside = self._scale.squares(squares), tail(level)
        mean, epistemic, aleatoric = (part[:, 0] for part in map_moments(self._posterior, z))
        variances = {
            "predictive_sd": epistemic + aleatoric,
            "aleatoric_sd": aleatoric,
            "epistemic_sd": epistemic,
            "aleatoric_lower": self._posterior.noise_quantile(z, outside),
            "aleatoric_upper": self._posterior.noise_quantile(z, 1 - outside),
        }
        centre, unit = self._scale.centre[-1], self._scale.unit[-1]
        sds = {name: unit * np.sqrt(variance) for name, variance in variances.items()}
        return pd.DataFrame({"estimate": centre + unit * mean, **sds}, index=squares.index)

    def draws(self, squares: pd.DataFrame, *, size: int = 400, rng: Seed = None) -> Floats:
        """Simulate what a survey of up to 1,000 `squares` might find, noise included.

        Parameters
        ----------
        squares : DataFrame
            Holds the predictors.
        size : int
            The number of simulated surveys, up to 10,000.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray
            Of shape (size, squares). Each row is one joint draw from the posterior.

        Examples
        --------
        >>> from quadrat import adaptive
        >>> from quadrat.simulate.adaptive import country
        >>> squares = country(squares=5_000, rng=1)  # simulated
        >>> sample = squares[squares.propensity >= 4].sample(30, random_state=1)
        >>> model = adaptive.fit(sample, response="reference",
        ...                      predictors=["propensity", "mapped"])
        >>> found = model.draws(squares.head(20), size=1000, rng=1)
        >>> means = found.mean(axis=1)  # one for each simulated survey
        >>> print(f"Mean {means.mean():.2f}, SD {means.std():.2f}")
        Mean 0.14, SD 0.10
        """
        z = self._scale.squares(squares)
        check_limit(len(z), MAX_SITES, "squares to simulate together")
        check_whole(size, "size", 1, MAX_DRAWS)
        values = self._posterior.draws(z, seeds(np.random.default_rng(rng), size))
        return self._scale.centre[-1] + self._scale.unit[-1] * values.T

    def _heading(self) -> str:
        return f"{self._scale.response} on {', '.join(map(str, self.predictors))}; {self.n} sites"

    def __repr__(self) -> str:
        centre = np.zeros((1, len(self.predictors)))
        noise = np.sqrt(self._posterior.moments(centre).aleatoric.item()) * self._scale.unit[-1]
        prior = self._priors[0]
        text = f"{'Kernel' if prior.kernel else 'Linear'} model of {self._heading()}"
        text += f"\nAleatoric SD {noise:.3g}"
        if prior.growth is not None:
            text += f" at a typical site, growing with {self._scale.noise_grows_with}"
        if prior.kernel and prior.select:
            shares = ", ".join(f"{name} {share:.2f}" for name, share in self.inclusion.items())
            text += f"\nProbability of a curved effect: {shares}"
        return text


def fit(
    sample: pd.DataFrame,
    *,
    response: str,
    predictors: str | Sequence[str],
    kernel: bool = True,
    select: bool = True,
    noise_grows_with: str | None = None,
    standardise: bool = True,
) -> Model:
    """Fit a plane plus a smooth surface to reference data, integrating out all hyperparameters.

    Parameters
    ----------
    sample : DataFrame
        One row a site, up to 1,000.
    response : str
        The column of reference values.
    predictors : str or sequence of str
        One to four numeric columns. Include everything that decided which sites were visited.
    kernel : bool
        False leaves the plane alone: Bayesian linear regression.
    select : bool
        Average over which predictors enter the kernel. False puts them all in.
    noise_grows_with : str, optional
        A predictor, never negative, with which the noise variance may rise linearly.
    standardise : bool
        State the prior in standard deviations of this sample, so that units do not matter.
        False states it in the columns' own units, as Phillipson, Blair and Henrys (2022) did.

    Examples
    --------
    >>> from quadrat import adaptive
    >>> from quadrat.simulate.adaptive import country
    >>> squares = country(squares=5_000, rng=1)  # simulated
    >>> sample = squares[squares.propensity >= 4].sample(30, random_state=1)
    >>> model = adaptive.fit(sample, response="reference",
    ...                      predictors=["propensity", "mapped"])
    >>> model
    Kernel model of reference on propensity, mapped; 30 sites
    Aleatoric SD 0.0286
    Probability of a curved effect: propensity 0.71, mapped 0.90
    """
    scale = learn_scale(sample, response, predictors, noise_grows_with, standardise)
    return Model._fit(scale, (Prior(kernel, select, scale.growth()),), sample)
