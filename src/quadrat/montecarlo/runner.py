"""Run replicates through joblib, with the same results for any number of workers."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from quadrat._checks import check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = Mapping[str, Any] | Sequence[Mapping[str, Any]]

MAX_REPLICATES = 10_000_000


def generator(seed: int | Sequence[int], *experiment: int) -> np.random.Generator:
    """Return a random stream that is independent of every other experiment's from this seed.

    Parameters
    ----------
    seed
        A whole number from zero up, or several.
    *experiment
        Whole numbers that name the experiment. The same ones give the same stream again.

    Examples
    --------
    >>> from quadrat import montecarlo
    >>> pilot, main = montecarlo.generator(1, 0), montecarlo.generator(1, 1)
    >>> print(f"{pilot.random():.3f} and {main.random():.3f}")
    0.699 and 0.476
    """
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=experiment))


def each(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int = -1,
    progress: bool = True,
) -> list[Result]:
    """Apply `function` to data sets that are already drawn, in parallel and in order.

    Parameters
    ----------
    function
        Takes one item.
    items
        The data sets, or anything else to work through.
    workers
        The number of processes; -1 uses every core, or the whole of a joblib backend's cluster.
    progress
        Show a progress bar once the work has taken a second.

    Examples
    --------
    >>> from statistics import median
    >>> from quadrat import montecarlo
    >>> montecarlo.each(median, [[1, 2, 9], [4, 5, 6]], workers=1)
    [2, 5]
    """
    items = list(items)
    # One BLAS thread everywhere: sums then round alike however many workers there are.
    with threadpool_limits(1):
        results = Parallel(n_jobs=workers, return_as="generator")(
            delayed(function)(item) for item in items
        )
        bar = tqdm(
            results, total=len(items), delay=1, leave=False, file=sys.stderr, disable=not progress
        )
        return list(bar)


def _replicate(
    replicate: Callable[[np.random.Generator], Rows], entropy: list[int], index: int
) -> list[dict[str, Any]]:
    try:
        rows = replicate(generator(entropy, index))
    except Exception as error:
        error.add_note(f"In replicate {index}.")
        raise
    return [{"replicate": index, **row} for row in ([rows] if isinstance(rows, Mapping) else rows)]


def run(
    replicate: Callable[[np.random.Generator], Rows],
    n: int,
    *,
    rng: int | np.random.Generator,
    workers: int = -1,
    progress: bool = True,
) -> pd.DataFrame:
    """Run `n` replicates, each on its own random stream, and return their rows.

    Parameters
    ----------
    replicate
        Takes a NumPy generator and returns one row (a dict) or a list of rows. Return NaN for
        a fit that failed: the summaries count it. An exception stops the study.
    n
        The number of replicates. A longer study begins with the replicates of a shorter one.
    rng
        The study's seed.
    workers, progress
        As in `each`. Neither changes the result.

    Examples
    --------
    >>> from quadrat import montecarlo
    >>> def replicate(rng):
    ...     return {"mean": rng.normal(80, 10, size=25).mean()}
    >>> study = montecarlo.run(replicate, 200, rng=1, workers=1)
    >>> print(f"RMSE {montecarlo.rmse(study['mean'], truth=80):.2f}")
    RMSE 2.10 ± 0.10
    """
    check_whole(n, "The number of replicates", 1, MAX_REPLICATES)
    entropy = np.random.default_rng(rng).integers(2**32, size=4).tolist()
    task = partial(_replicate, replicate, entropy)
    results = each(task, range(n), workers=workers, progress=progress)
    return pd.DataFrame([row for rows in results for row in rows])
