"""A shortlist of models, averaged by their posterior probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from quadrat.adaptive._lattice import Prior
from quadrat.adaptive._scale import learn_scale
from quadrat.adaptive._surface import map_moments
from quadrat.adaptive.model import Model

NAMES = ("linear", "kernel", "growing noise")


class Shortlist(Model):
    """The average of three models, usable wherever a `Model` is. Made by `shortlist`."""

    @property
    def weights(self) -> pd.Series:
        """The posterior probability of each model, from equal prior odds."""
        evidence = [member.log_evidence[0] for member in self._members]
        return pd.Series(softmax(evidence), index=pd.Index(NAMES, name="model"), name="weight")

    @property
    def models(self) -> dict[str, Model]:
        """Each model on its own, by name."""
        plain = replace(self._scale, noise_grows_with=None)
        return {
            name: Model(
                plain if prior.growth is None else self._scale,
                (prior,),
                self._values,
                self._labels,
                (member,),
            )
            for name, prior, member in zip(NAMES, self._priors, self._members, strict=True)
        }

    def disagreement(self, squares: pd.DataFrame) -> pd.DataFrame:
        """Say how far apart the models are in each square, whatever their weights.

        Parameters
        ----------
        squares : DataFrame
            Holds the predictors.

        Returns
        -------
        DataFrame
            With the index of `squares`. ``estimate`` and ``predictive_sd`` are each the largest
            of the three models' values less the smallest.
        """
        z = self._scale.squares(squares)
        each = [map_moments(member, z) for member in self._members]
        ranges = {
            "estimate": np.ptp([m.mean[:, 0] for m in each], axis=0),
            "predictive_sd": np.ptp([m.predictive_sd[:, 0] for m in each], axis=0),
        }
        return self._scale.unit[-1] * pd.DataFrame(ranges, index=squares.index)

    def __repr__(self) -> str:
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in self.weights.items())
        return f"Shortlist for {self._heading()}\nWeights: {weights}"


def shortlist(
    sample: pd.DataFrame,
    *,
    response: str,
    predictors: str | Sequence[str],
    noise_grows_with: str,
    standardise: bool = True,
) -> Shortlist:
    """Fit a linear model, a kernel model, and a kernel model whose noise grows.

    The three share their priors on the plane and the noise level, so their marginal likelihoods can
    be compared.

    Parameters
    ----------
    sample, response, predictors, standardise
        As in `fit`.
    noise_grows_with : str
        A predictor, never negative, with which the third model's noise variance may rise linearly.

    Examples
    --------
    >>> from quadrat import adaptive
    >>> from quadrat.simulate.adaptive import country
    >>> squares = country(squares=5_000, rng=1)  # simulated
    >>> sample = squares.sample(80, random_state=1)
    >>> adaptive.shortlist(sample, response="reference", predictors="mapped",
    ...                    noise_grows_with="mapped")
    Shortlist for reference on mapped; 80 sites
    Weights: linear 0.00, kernel 0.00, growing noise 1.00
    """
    if noise_grows_with is None:
        raise ValueError("noise_grows_with must name one of the predictors.")
    scale = learn_scale(sample, response, predictors, noise_grows_with, standardise)
    priors = (Prior(False, True, None), Prior(True, True, None), Prior(True, True, scale.growth()))
    return Shortlist._fit(scale, priors, sample)
