"""R's default random stream, so that a source's seeds give the source's data."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from quadrat._types import Floats
from quadrat.simulate import discrete

Size = int | tuple[int, ...]

# What R returns in place of a uniform of exactly zero.
_SMALLEST = 0.5 / (2**32 - 1)
# R changes its algorithms near the largest 32-bit integer.
_MAX_COUNT = 10**9


class RStream:
    """The numbers that R gives after ``set.seed(seed)``, under NumPy's method names.

    Parameters
    ----------
    seed
        A whole number, as in R.

    Examples
    --------
    >>> from quadrat.simulate.rstream import RStream
    >>> RStream(42).normal(size=2).round(6)  # set.seed(42); rnorm(2)
    array([ 1.370958, -0.564698])
    """

    def __init__(self, seed: int) -> None:
        if seed != int(seed) or abs(seed) >= 2**31:
            raise ValueError(f"R's seeds are whole numbers below 2**31 in size; got {seed!r}.")
        # The twister's 624 words are the tail of a congruential sequence started at the seed.
        words = [int(seed)]
        for _ in range(675):
            words.append((69069 * words[-1] + 1) % 2**32)
        twister = np.random.MT19937()
        twister.state = {
            "bit_generator": "MT19937",
            "state": {"key": np.array(words[-624:], dtype=np.uint32), "pos": 624},
        }
        self._words = np.random.Generator(twister)
        self._raw = twister.random_raw

    def random(self, size: Size) -> Floats:
        """Draw uniforms strictly between 0 and 1, like ``runif(size)``.

        Parameters
        ----------
        size
            The number of draws, or their shape, which is filled row by row.
        """
        uniforms = self._words.integers(2**32, size=size, dtype=np.uint32) * 2.0**-32
        return np.maximum(uniforms, _SMALLEST, out=uniforms)

    def uniform(self, low: float = 0.0, high: float = 1.0, size: Size = 1) -> Floats:
        """Draw like ``runif(size, low, high)``.

        Parameters
        ----------
        low, high
            The ends of the range.
        size
            As in `random`.
        """
        return low + (high - low) * self.random(size)

    def normal(self, loc: float | Floats = 0.0, scale: float = 1.0, size: Size = 1) -> Floats:
        """Draw like ``rnorm(size, loc, scale)``.

        Parameters
        ----------
        loc, scale
            The mean and the SD.
        size
            As in `random`.
        """
        shape = (size,) if isinstance(size, int | np.integer) else size
        return loc + scale * invert(self.random((*shape[:-1], 2 * shape[-1])))

    def poisson(self, lam: ArrayLike) -> NDArray[np.int64]:
        """Draw one count for each mean, like ``rpois(length(lam), lam)``.

        Parameters
        ----------
        lam
            The means, from zero to a thousand million.
        """
        means = np.asarray(lam, dtype=np.float64)
        if not ((means >= 0) & (means <= _MAX_COUNT)).all():
            raise ValueError(f"Poisson means must lie between 0 and {_MAX_COUNT:,}; got {means}.")
        counts = [discrete.poisson(m, self._uniform, self._normal) for m in means.ravel().tolist()]
        return np.array(counts, dtype=np.int64).reshape(means.shape)

    def binomial(self, n: ArrayLike, p: ArrayLike) -> NDArray[np.int64]:
        """Draw one count for each pair of `n` and `p`, like ``rbinom(length(n), n, p)``.

        Parameters
        ----------
        n, p
            The numbers of trials and their chances of success, which are broadcast together.
        """
        trials, chances = np.broadcast_arrays(np.asarray(n), np.asarray(p, dtype=np.float64))
        if not ((trials >= 0) & (trials <= _MAX_COUNT) & (trials == np.floor(trials))).all():
            raise ValueError(
                f"Trials must be whole numbers from 0 to {_MAX_COUNT:,}; got {trials}."
            )
        if not ((chances >= 0) & (chances <= 1)).all():
            raise ValueError(f"Probabilities must lie between 0 and 1; got {chances}.")
        pairs = zip(trials.astype(int).ravel().tolist(), chances.ravel().tolist(), strict=True)
        counts = [discrete.binomial(size, chance, self._uniform) for size, chance in pairs]
        return np.array(counts, dtype=np.int64).reshape(trials.shape)

    def skip_normals(self, count: int) -> None:
        """Move on as ``rnorm(count)`` would, without the cost of making the normals.

        Parameters
        ----------
        count
            The number of normals to pass over.
        """
        self._raw(2 * count, output=False)

    def _uniform(self) -> float:
        return self._raw() * 2.0**-32 or _SMALLEST

    def _normal(self) -> float:
        return float(ndtri((int(self._uniform() * 2.0**27) + self._uniform()) * 2.0**-27))


Stream = RStream | np.random.Generator


def invert(uniforms: Floats) -> Floats:
    """Make one standard normal from each pair of uniforms along the last axis, as R does.

    A study that mixes normals and uniforms can thus draw many replicates in one block.
    """
    # The first of a pair gives the leading 27 bits, and the second the rest.
    fine = np.floor(uniforms[..., 0::2] * 2.0**27)
    fine += uniforms[..., 1::2]
    fine *= 2.0**-27
    return ndtri(fine, out=fine)
