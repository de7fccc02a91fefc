"""A simulated country with a woodland map, surveyors' bases and a known truth."""

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import betaincinv

from quadrat._checks import check_limit
from quadrat._types import Floats, Seed

BASES = 9
# Quantiles of the mapped share, set to resemble the source's 274 English squares.
WOODED = {0: 0, 0.29: 0, 0.5: 0.03, 0.75: 0.12, 0.9: 0.28, 0.96: 0.5, 0.99: 0.8, 1: 1}


def _field(shape: tuple[int, int], reach: float, rng: np.random.Generator) -> Floats:
    """Return a random surface of unit variance, rough in detail and correlated over `reach`."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))
    spectrum = fft.rfft2(rng.normal(size=shape)) / (1 + (2 * np.pi * reach * frequency) ** 2)
    surface = fft.irfft2(spectrum, s=shape)
    return (surface - surface.mean()) / surface.std()


def _ranks(values: Floats) -> Floats:
    ranks = np.empty(len(values))
    ranks[values.argsort()] = (np.arange(len(values)) + 0.5) / len(values)
    return ranks


def country(*, squares: int = 130_000, rng: Seed = None) -> pd.DataFrame:
    """Simulate an island of 1 km squares, with clustered woodland and an imperfect map of it.

    The distributions of propensity, mapped share and map error follow the reference squares of
    Phillipson, Blair and Henrys (2022). The geography and the costs are invented, as is a slight
    tendency of the map to miss more woodland in remote squares.

    Parameters
    ----------
    squares : int
        The area of the island, from 100 to 2,000,000.
    rng : int or Generator, optional
        The source of randomness.

    Returns
    -------
    DataFrame
        One row a square: ``east`` and ``north`` in km; ``base``, True where surveyors live;
        ``propensity``, their ease of access; the ``cost`` of a visit in days; the ``mapped``
        share of woodland; the ``reference`` share that a visit would find; and its ``expected``
        value given the two predictors.

    Examples
    --------
    >>> from quadrat.simulate.adaptive import country
    >>> squares = country(squares=10_000, rng=1)
    >>> squares[["propensity", "cost", "mapped", "reference"]].head(3).round(2)
       propensity  cost  mapped  reference
    0        0.35  7.32    0.04       0.06
    1        0.38  7.22    0.10       0.08
    2        0.41  7.09    0.11       0.06
    """
    check_limit(squares, 2_000_000, "squares")
    if squares < 100:
        raise ValueError(f"A country needs at least 100 squares; got {squares}.")
    generator = np.random.default_rng(rng)
    side = fft.next_fast_len(int(1.55 * np.sqrt(squares)), real=True)
    shape = (side, side)
    north, east = np.indices(shape)
    inland = -30 * ((north / side - 0.5) ** 2 + 1.2 * (east / side - 0.5) ** 2)
    height = inland + 0.8 * _field(shape, side / 15, generator)
    land = np.sort(np.argpartition(height.ravel(), -squares)[-squares:])
    north, east = north.ravel()[land], east.ravel()[land]

    bases = generator.choice(squares, BASES, replace=False)
    access = np.zeros(squares)
    for base in bases:
        access += np.exp(-np.hypot(east - east[base], north - north[base]) / (side / 14))
    levels = np.linspace(0, 1, 501)
    propensity = 6.5 * np.interp(_ranks(access), levels, betaincinv(1.55, 2.35, levels))

    cover = _field(shape, side / 50, generator).ravel()[land] + generator.normal(0, 0.4, squares)
    mapped = np.interp(_ranks(cover), list(WOODED), list(WOODED.values())).round(2)
    expected = 0.006 + 0.026 * np.exp(-propensity / 1.5) + 0.82 * mapped
    variance = 0.017**2 + 0.021 * mapped**1.25
    concentration = expected * (1 - expected) / variance - 1
    return pd.DataFrame(
        {
            "east": east,
            "north": north,
            "base": np.isin(np.arange(squares), bases),
            "propensity": propensity,
            "cost": 1 + 8 * np.exp(-propensity / 1.5),
            "mapped": mapped,
            "reference": generator.beta(expected * concentration, (1 - expected) * concentration),
            "expected": expected,
        }
    )
