"""Regression and post-stratification: model the records, predict every cell, weight by area."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quadrat._checks import check_limit, check_whole, tail
from quadrat._types import Seed
from quadrat.gam.formula import parse
from quadrat.mrp.frame import Frame, Names, tallies, totals
from quadrat.mrp.model import Model
from quadrat.mrp.posterior import COLLAPSED, PARTS, Fits
from quadrat.mrp.report import FrameReport
from quadrat.mrp.result import Estimate, summarise

MAX_STORED = 1_000_000_000
MAX_DRAWS = 100_000
_BATCH_ROWS = 30_000


def estimate(
    formula: str,
    records: pd.DataFrame,
    frame: pd.DataFrame,
    *,
    cells: Names,
    weight: str,
    trials: str | None = None,
    cell_effects: bool = True,
    prior_sd: float | None = 2.5,
    integrate: bool | None = None,
    draws: int = 1000,
    level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """Estimate the prevalence over a frame by multilevel regression and post-stratification.

    Fits a logistic regression with a random effect for every cell, visited or not. Each joint draw
    of its coefficients gives a prevalence for every cell, and so one for the frame.

    Parameters
    ----------
    formula
        The detections and the main effects, as in `quadrat.gam.fit`; it may hold smooths and
        further random effects. Its columns are read from the frame. A column that describes the
        visit is read from the records: give the frame the one value at which to predict, or for a
        random effect such as the observer's leave it out, to predict for a typical one.
    records
        One row for each visit, or rows already counted.
    frame
        One row for each cell of the region, visited or not.
    cells
        The columns, in both tables, that name a cell.
    weight
        The column of `frame` that holds each cell's area, in any unit.
    trials
        The column of `records` that counts the visits. Without it, a row is one visit.
    cell_effects
        False gives the main-effects regression.
    prior_sd
        The SD of a weak prior on the standardised main effects. None gives mgcv's model, which
        puts a group with no detections at about one half.
    integrate
        True averages over the cell SD, and allows for the skew of the posterior. False draws from
        a Gaussian at the mode, with the cell SD fixed by REML, as mgcv does. By default, true
        unless `prior_sd` is None.
    draws
        The number of joint draws, rounded up to a multiple of 20.
    level
        The interval's level.
    rng
        A seed or generator for the draws.

    Examples
    --------
    >>> import pandas as pd
    >>> from quadrat import mrp
    >>> frame = pd.DataFrame({"remoteness": [1, 2, 3, 4], "area": [1, 2, 3, 4]})
    >>> records = frame.assign(  # made up
    ...     found=[20, 12, 4, 0], visits=[100, 40, 10, 0]
    ... )
    >>> result = mrp.estimate("found ~ remoteness", records, frame, rng=1,
    ...                       cells="remoteness", weight="area", trials="visits")
    >>> result.cells.round(2)  # with the class that nobody visited
       remoteness  estimate  std_error  lower  upper
    0           1      0.20       0.04   0.13   0.29
    1           2      0.29       0.06   0.19   0.42
    2           3      0.39       0.13   0.17   0.66
    3           4      0.50       0.23   0.06   0.94
    """
    parsed, layout = parse(formula), Frame(frame, cells, weight)
    integrate, size = _options(prior_sd, integrate, draws, level)
    check_limit(layout.size * size * PARTS, MAX_STORED, "cells times draws (lower draws=)")
    counts = tallies(records, parsed.response, trials)
    model = Model(parsed, layout, cell_effects, prior_sd, records)
    found, visits = totals(model.record_row, counts, len(model.cell))[:, None]
    for _, why in model.unsupported(visits):
        raise ValueError(why)
    fits = Fits(model, found, visits, integrate)
    if not fits.converged[0]:
        raise ValueError(
            "The fit did not converge, which happens when some groups or cells hold nothing but "
            "detections or nothing but misses. Keep the default prior_sd, or try fewer terms; with "
            "thousands of visits to every cell, use poststratify."
        )

    cell_draws, done = np.empty((size * PARTS, layout.size), dtype=np.float32), 0
    whole, share = np.empty(size * PARTS), layout.share[layout.order]
    generator = np.random.default_rng(rng)
    for block in fits.draws(size, generator):
        cell_draws[done : done + len(block)], whole[done : done + len(block)] = block, block @ share
        done += len(block)
    collapsed = bool(cell_effects and fits.best_sd[0] < COLLAPSED)
    cell_sd = float(fits.cell_sd[0])
    return Estimate(
        **{name: value.item() for name, value in summarise(whole[None], level).items()},
        # They came in order of cell SD; shuffled, they can be paired with another result's.
        draws=generator.permutation(whole),
        cell_sd=cell_sd,
        collapsed=collapsed,
        report=FrameReport(layout, *totals(model.record_cell, counts, layout.size)),
        _frame=layout,
        _cell_draws=cell_draws,
        _level=level,
        _method=_method(cell_effects, integrate, collapsed, cell_sd),
    )


def estimate_replicates(
    formula: str,
    found: ArrayLike,
    visits: ArrayLike,
    frame: pd.DataFrame,
    *,
    cells: Names,
    weight: str,
    cell_effects: bool = True,
    prior_sd: float | None = 2.5,
    integrate: bool | None = None,
    draws: int = 1000,
    level: float = 0.95,
    rng: Seed = None,
) -> pd.DataFrame:
    """Fit many data sets on one frame together, and give a row for each.

    Parameters
    ----------
    formula
        As in `estimate`, but every column on its right must be in `frame`.
    found, visits
        Counts of detections and of visits, with a row for each data set and a column for each row
        of `frame`.
    frame, cells, weight, cell_effects, prior_sd, integrate, draws, level, rng
        As in `estimate`.

    Returns
    -------
    DataFrame
        ``estimate``, ``std_error``, ``lower``, ``upper`` and ``cell_sd``. A data set that
        `estimate` would refuse gives NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from quadrat import mrp
    >>> frame = pd.DataFrame({"remoteness": [1, 2, 3], "area": [20, 30, 50]})
    >>> found = [[20, 16, 6], [90, 36, 9]]  # two made-up years
    >>> visits = [[100, 40, 10], [100, 40, 10]]
    >>> fits = mrp.estimate_replicates(
    ...     "found ~ remoteness", found, visits, frame,
    ...     cells="remoteness", weight="area", rng=1,
    ... )
    >>> fits.round(2)
       estimate  std_error  lower  upper  cell_sd
    0      0.46       0.07   0.32   0.60     0.49
    1      0.90       0.05   0.74   0.96     0.61
    """
    layout = Frame(frame, cells, weight)
    integrate, size = _options(prior_sd, integrate, draws, level)
    y, n = (counts[:, layout.order] for counts in layout.replicates(found, visits))
    model = Model(parse(formula), layout, cell_effects, prior_sd)
    usable = n.any(axis=1)
    for refused, _ in model.unsupported(n):
        usable &= ~refused
    share, generator = layout.share[layout.order].astype(np.float32), np.random.default_rng(rng)
    table, index = np.full((len(y), 5), np.nan), np.flatnonzero(usable)
    step = max(_BATCH_ROWS // layout.size, 1)
    for start in range(0, index.size, step):
        part = index[start : start + step]
        fits = Fits(model, y[part], n[part], integrate)
        whole = np.concatenate([block @ share for block in fits.draws(size, generator)])
        four = summarise(whole.reshape(part.size, -1), level)
        table[part[fits.converged]] = np.column_stack([*four.values(), fits.cell_sd])[
            fits.converged
        ]
    return pd.DataFrame(table, columns=["estimate", "std_error", "lower", "upper", "cell_sd"])


def _options(
    prior_sd: float | None, integrate: bool | None, draws: int, level: float
) -> tuple[bool, int]:
    """Check the options; say whether to integrate, and how many draws make one part."""
    tail(level)
    check_whole(draws, "draws", 100, MAX_DRAWS)
    if integrate and prior_sd is None:
        raise ValueError("With prior_sd=None the posterior may not integrate; give a prior_sd.")
    return prior_sd is not None if integrate is None else integrate, -(-draws // PARTS)


def _method(cell_effects: bool, integrate: bool, collapsed: bool, cell_sd: float) -> str:
    if not cell_effects:
        return "Main effects only: the interval ignores other differences between cells"
    method = f"Cell SD {cell_sd:.2f}, " + ("integrated over" if integrate else "fixed by REML")
    if not collapsed:
        return method
    if integrate:
        return f"{method}\nREML's cell SD collapsed to zero; the interval allows for larger ones"
    return f"{method}\nThe cell SD collapsed to zero: this is the main-effects regression"
