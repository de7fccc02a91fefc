"""A fitted model, and what can be asked of it."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quadrat._checks import check_limit, check_whole, suggest, tail
from quadrat._columns import numeric
from quadrat._types import Codes, Flags, Floats, Seed
from quadrat.gam import contrasts, families
from quadrat.gam.blocks import Rows
from quadrat.gam.design import MAX_ENTRIES, Design
from quadrat.gam.posterior import Posterior
from quadrat.gam.reml import distinct
from quadrat.gam.terms import FREE, Term
from quadrat.gam.variables import Variables

_PART = 30_000
_COLUMNS = pd.Index(["estimate", "std_error", "lower", "upper"])


def _interval(estimate: Floats, variance: Floats, level: float) -> Floats:
    error = np.sqrt(np.maximum(variance, 0))
    half = -NormalDist().inv_cdf(tail(level)) * error
    return np.column_stack([estimate, error, estimate - half, estimate + half])


def _parts(new: pd.DataFrame) -> list[pd.DataFrame]:
    """Cut a long table into pieces whose model matrices stay in the processor's cache."""
    if not isinstance(new, pd.DataFrame) or len(new) <= _PART:
        return [new]
    return [new.iloc[start : start + _PART] for start in range(0, len(new), _PART)]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The result of `fit`. Intervals and draws are conditional on the smoothing parameters.

    Examples
    --------
    >>> import pandas as pd
    >>> from quadrat import gam
    >>> data = pd.DataFrame(  # made up
    ...     {"site": list("aabbcc"), "mass": [1, 2, 5, 6, 9, 10]}
    ... )
    >>> model = gam.fit("mass ~ s(site, bs='re')", data)
    >>> model.variance_components.round(2)
      component    sp    sd
    0   s(site)  0.03  3.97
    1  residual   NaN  0.71
    """

    formula: str
    family: str
    _posterior: Posterior

    @property
    def _design(self) -> Design:
        return self._posterior.design

    @property
    def score(self) -> float:
        """The negative restricted log likelihood. Lower is better."""
        return float(self._posterior.score[0])

    @property
    def converged(self) -> bool:
        """Whether the climb to the best maximum converged."""
        return bool(self._posterior.converged[0])

    @property
    def scale(self) -> float:
        """The residual variance; 1 for binomial and Poisson fits."""
        return float(self._posterior.scale[0])

    @property
    def edf(self) -> float:
        """The effective degrees of freedom of the whole model."""
        return float(self.summary().edf.sum())

    @property
    def sp(self) -> pd.Series:
        """The smoothing parameters by name; infinite where a variance has collapsed to zero."""
        return pd.Series(self._posterior.sp[0].copy(), self._design.sp_names, name="sp")

    @property
    def variance_components(self) -> pd.DataFrame:
        """Each smoothing parameter as an SD. For a random effect this is the SD among groups."""
        with np.errstate(divide="ignore"):
            rows = [[name, sp, np.sqrt(np.divide(self.scale, sp))] for name, sp in self.sp.items()]
        if self.family == "gaussian":
            rows.append(["residual", np.nan, self.scale**0.5])
        return pd.DataFrame(rows, columns=["component", "sp", "sd"])

    @property
    def maxima(self) -> pd.DataFrame:
        """The score and smoothing parameters of each maximum that the search met, best first."""
        climbs = self._posterior.climbs[0]
        return pd.DataFrame(climbs[distinct(climbs[:, 0])], columns=["score", *self.sp.index])

    @property
    def _public(self) -> Codes:
        return np.concatenate([self._design.columns[term.label] for term in self._design.terms])

    @property
    def coef(self) -> Floats:
        """The coefficients of the columns of `matrix`, term by term."""
        return self._posterior.coef[0, self._public]

    @property
    def covariance(self) -> Floats:
        """The posterior covariance of `coef`."""
        check_limit(len(self._public), 7_000, "coefficients for a dense covariance (use draws)")
        return self._posterior.covariance(self._public)[0]

    @property
    def coefficients(self) -> pd.DataFrame:
        """Parametric coefficients in the data's units, against each factor's first level.

        One that the data cannot separate from others is NaN.
        """
        design, names, blocks = self._design, [], []
        index, maps = contrasts.treatment(design)
        for term, array in maps.items():
            keep = term.live & array.any(axis=1)
            names += np.array(contrasts.names(design, term))[keep].tolist()
            blocks.append(array[keep])
        array = np.concatenate([np.empty((0, len(index))), *blocks])
        table = _interval(*self._contrast(array, index), 0.95)
        loose = np.abs(array @ design.undetermined[:, index].T).sum(axis=1)
        table[loose > 1e-6 * np.abs(array).sum(axis=1)] = np.nan
        return pd.DataFrame(table, pd.Index(names, name="coefficient"), _COLUMNS)

    def _contrast(self, array: Floats, index: Codes) -> tuple[Floats, Floats]:
        variance = np.vecdot(array @ self._posterior.covariance(index)[0], array)
        return array @ self._posterior.coef[0, index], variance

    def _rows(self, new: pd.DataFrame) -> Rows:
        rows = self._design.rows(new)
        self._design.check_estimable(rows, new.index)
        return rows

    def matrix(self, new: pd.DataFrame) -> Floats:
        """The prediction matrix: ``matrix(new) @ coef`` is the linear predictor.

        Parameters
        ----------
        new
            As in `predict`, but with no level that the fit never saw.

        Returns
        -------
        ndarray
            Of shape ``(len(new), len(coef))``.
        """
        rows = self._rows(new)
        check_limit(rows.n * len(self._public), MAX_ENTRIES, "entries in a dense matrix")
        if rows.unseen:
            raise ValueError(
                f"{rows.unseen[0].term} has no column for a level that the fit never saw. Use "
                "predict or draws, or declare the level in a categorical column before fitting."
            )
        return rows.dense(self._public)

    def _band(self, rows: Rows, level: float) -> Floats:
        return _interval(self._posterior.mean(rows)[0], self._posterior.variance(rows)[0], level)

    def predict(self, new: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
        """The mean response at each row of `new`, with its standard error and interval.

        Parameters
        ----------
        new
            One row for each prediction, with every column on the right of the formula. A term with
            ``bs='re'`` gives a new level the population's spread; other terms refuse one.
        level
            The interval's level.

        Returns
        -------
        DataFrame
            With the index of `new`: ``estimate``, ``std_error``, ``lower`` and ``upper``, on the
            scale of the response, which for a binomial fit is a probability. The interval is for
            the mean, not for a new observation. It is found on the scale of the link and
            transformed back.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> from quadrat import gam
        >>> from quadrat.simulate.smooths import Lakes
        >>> rng = np.random.default_rng(1)
        >>> animals = Lakes().rear((6, 30), rng).data  # simulated
        >>> model = gam.fit("growth ~ s(temp) + s(lake, bs='re')", animals)
        >>> new = pd.DataFrame({"temp": [10, 20, 28], "lake": "B"})
        >>> model.predict(new).round(2)
           estimate  std_error  lower  upper
        0      0.30       0.06   0.18   0.42
        1      1.03       0.06   0.90   1.15
        2      0.20       0.06   0.07   0.33
        """
        counts = families.lookup(self.family)
        table = np.concatenate([self._band(self._rows(part), level) for part in _parts(new)])
        if counts is not None:
            table[:, 1] *= counts.moments(table[:, 0])[1]
            table[:, [0, 2, 3]] = counts.mean(table[:, [0, 2, 3]])
        return pd.DataFrame(table, new.index, _COLUMNS)

    def _contributions(self, new: pd.DataFrame, level: float) -> Floats:
        design, rows, bands = self._design, self._rows(new), []
        data = Variables(new, design.levels)
        index, maps = contrasts.treatment(design)
        for term in design.terms:
            if term in maps:
                x = np.prod([np.ones(data.n), *map(data.number, term.covariates)], axis=0)
                mean, variance = np.array(self._contrast(maps[term], index))[:, term.codes(data)]
                bands.append(_interval(mean * x, variance * x * x, level))
            else:
                own = np.isin(np.arange(design.p + design.q), design.columns[term.label])
                unseen = [each for each in rows.unseen if each.term == term.label]
                alone = replace(rows, values=rows.values * own, unseen=unseen)
                bands.append(self._band(alone, level))
        return np.array(bands)

    def terms(self, new: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
        """Each term's contribution to the linear predictor, at each row of `new`.

        Parameters
        ----------
        new, level
            As in `predict`.

        Returns
        -------
        DataFrame
            The rows of `new`, with their index, term after term: ``term``, ``estimate``,
            ``std_error``, ``lower`` and ``upper``, on the scale of the link. The intercept counts
            as a term, so a row's estimates sum to its linear predictor. A factor is measured from
            its first level and a slope from zero, as in `coefficients`.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> from quadrat import gam
        >>> from quadrat.simulate.smooths import Lakes
        >>> rng = np.random.default_rng(1)
        >>> animals = Lakes().rear((6, 30), rng).data  # simulated
        >>> model = gam.fit("growth ~ s(temp) + s(lake, bs='re')", animals)
        >>> new = pd.DataFrame({"temp": [10, 20], "lake": "B"})
        >>> model.terms(new).round(2)
                term  estimate  std_error  lower  upper
        0  Intercept      0.46       0.03   0.39   0.52
        1  Intercept      0.46       0.03   0.39   0.52
        0    s(temp)     -0.23       0.05  -0.31  -0.14
        1    s(temp)      0.50       0.05   0.40   0.60
        0    s(lake)      0.07       0.05  -0.02   0.16
        1    s(lake)      0.07       0.05  -0.02   0.16
        """
        bands = np.concatenate([self._contributions(part, level) for part in _parts(new)], axis=1)
        term, row = np.indices(bands.shape[:2]).reshape(2, -1)
        table = pd.DataFrame(bands.reshape(-1, 4), new.index.take(row), _COLUMNS)
        table.insert(0, "term", pd.Index([each.label for each in self._design.terms]).take(term))
        return table

    def draws(self, new: pd.DataFrame, size: int = 400, *, rng: Seed = None) -> Floats:
        """Joint posterior draws of the mean response.

        Use them for an interval on anything that depends on several rows, such as a difference or
        the place of a peak.

        Parameters
        ----------
        new
            As in `predict`.
        size
            The number of draws.
        rng
            A seed or generator for the draws.

        Returns
        -------
        ndarray
            Of shape ``(size, len(new))``, on the scale of the response. Each row is one draw of the
            means, without the noise of a new observation.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> from quadrat import gam
        >>> from quadrat.simulate.smooths import Lakes
        >>> rng = np.random.default_rng(1)
        >>> animals = Lakes().rear((6, 30), rng).data  # simulated
        >>> model = gam.fit("growth ~ s(temp) + s(lake, bs='re')", animals)
        >>> new = pd.DataFrame({"temp": [15, 20], "lake": "B"})
        >>> cool, warm = model.draws(new, size=4000, rng=1).T
        >>> np.quantile(warm - cool, [0.025, 0.975]).round(1)  # the gain
        array([0.2, 0.6])
        """
        rows, counts = self._rows(new), families.lookup(self.family)
        check_whole(size, "size", 1, MAX_ENTRIES // max(rows.n, 1))
        generator, draws = np.random.default_rng(rng), np.empty((size, rows.n))
        step = max(4_000_000 // (self._design.size + rows.values.size), 1)
        for start in range(0, size, step):
            eta = self._posterior.draws(rows, min(step, size - start), generator)[0]
            draws[start : start + step] = eta if counts is None else counts.mean(eta)
        return draws

    def basis(self, term: str, x: ArrayLike) -> tuple[Floats, Flags]:
        """A smooth's functions at `x`, and which of them are penalised.

        The penalty is the sum of the squared coefficients of those that are.

        Parameters
        ----------
        term
            The smooth's label in `summary`, such as ``"s(temp)"``.
        x
            Values of its covariate.

        Returns
        -------
        functions : ndarray
            A row for each value of `x`, and a column for each function.
        penalised : ndarray
            True or False for each function.
        """
        smooths = {each.label: each for each in self._design.terms if each.spline is not None}
        found = smooths.get(term)
        if found is None or found.spline is None:
            raise ValueError(f"{term!r} is not one of {list(smooths)}.{suggest(term, smooths)}")
        penalised = found.component[found.live.argmax()] != FREE
        return found.spline(numeric(x, "x")) @ found.transform, penalised

    def summary(self) -> pd.DataFrame:
        """How much of its freedom each term uses. There are no p-values.

        Returns
        -------
        DataFrame
            One row a ``term``: its number of ``coefficients``; ``edf``, its effective degrees of
            freedom; ``null_dim``, the dimension that no smoothing parameter penalises; and
            ``n_sp``, its number of smoothing parameters.

        Examples
        --------
        >>> import numpy as np
        >>> from quadrat import gam
        >>> from quadrat.simulate.smooths import Lakes
        >>> rng = np.random.default_rng(1)
        >>> animals = Lakes().rear((6, 30), rng).data  # simulated
        >>> model = gam.fit("growth ~ s(temp) + s(lake, bs='re')", animals)
        >>> model.summary().round(1)
                term  coefficients  edf  null_dim  n_sp
        0  Intercept             1  1.0         1     0
        1    s(temp)             9  5.5         1     1
        2    s(lake)             6  2.7         0     1
        """
        design = self._design
        used = 1 - design.ridge * self._posterior.inverse.diagonal()[0]

        def describe(term: Term) -> tuple[str, int, float, int, int]:
            tied = term.kind == "sz"
            curves = int(term.live.sum()) - tied
            edf = max(used[design.columns[term.label]].sum() - tied * term.width, 0.0)
            null = int((term.component[term.live.argmax()] == FREE).sum())
            return term.label, curves * term.width, edf, curves * null, len(term.sp_names)

        columns = ["term", "coefficients", "edf", "null_dim", "n_sp"]
        return pd.DataFrame(map(describe, design.terms), columns=columns)

    def __repr__(self) -> str:
        maxima = len(self.maxima)
        return (
            f"GAM ({self.family}, {self._design.training.n:,} rows): {self.formula}\n"
            f"REML score {self.score:.3f}"
            + (f", the best of {maxima} maxima" if maxima > 1 else "")
            + ("" if self.converged else ", NOT CONVERGED")
            + "\n"
            + self.summary().to_string(index=False, float_format="{:.2f}".format)
        )
