"""How far a variance from few schools falls short, and its degrees of freedom.

The usual variance of a linear estimate is a quadratic form in the persons' errors. Under a working
model of these errors, its mean shows the shortfall, and its distribution gives the degrees of
freedom (Bell and McCaffrey 2002). Both depend on the design alone, and not on the outcome.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemgaps.analyse.survey.quadratic import Form, clustered_form, dense_form, effective_df
from itemgaps.analyse.survey.units import Units, sums

SHARED = 0.2
"""The working model's share of the variance that lies between units, as is usual for schools."""

_NEGLIGIBLE = 0.05  # A variance that is off by less stays as survey programs give it.
_ROUNDING = 1e-9


class Support(NamedTuple):
    """What each estimate's usual variance is multiplied by, and its degrees of freedom."""

    scale: np.ndarray
    df: np.ndarray

    @classmethod
    def joined(cls, parts: list[Support]) -> Support:
        return cls(
            *(np.concatenate([part[k] for part in parts] or [np.empty(0)]) for k in range(2))
        )

    def of_squares(self, persons: np.ndarray | float = 1.0) -> Support:
        """The support of a variance, where each unit has this many `persons`.

        A unit's sum of squares has heavy tails, so that its variance is known less well than that
        of a sum. Under the working model, its excess kurtosis k leaves 2 / (2 + k) of the degrees
        of freedom (Satterthwaite 1946).
        """
        within = (1 - SHARED) / persons
        second, fourth = ((SHARED + within) ** p + (persons - 1) * within**p for p in (2, 4))
        return self._replace(df=1 + (self.df - 1) / (1 + 6 * fourth / second**2))


NO_SUPPORT = Support(np.array([np.nan]), np.array([np.nan]))


class Rows(NamedTuple):
    """A least-squares problem. A row is a person, or several of a unit with the same predictors.

    `weights` are the sums of their weights, and `squares` of their squared weights.
    """

    unit: np.ndarray
    predictors: np.ndarray
    weights: np.ndarray
    squares: np.ndarray


def support_of(
    rows: Rows, contrasts: np.ndarray, units: Units, usual: float = 1.0, shared: float = SHARED
) -> Support:
    """The support of each of the `contrasts` (estimate, coefficient).

    `usual` is the factor that survey programs apply. An estimate whose variance is 0 whatever the
    outcome, as that of a mean in one school, has no support.
    """
    own, unit = np.unique(rows.unit, return_inverse=True)
    model = _WorkingModel(rows._replace(unit=unit), shared)
    if units.factors is None:
        forms = model.clustered(contrasts, units.stratum[own], units.spread)
    else:
        forms = model.replicated(contrasts, units.factors[own], units.factor)
    true = np.square(model.roots @ model.inverse @ contrasts.T).sum(axis=0)
    found = [
        (form.mean, effective_df(form, own)) if form.mean > _ROUNDING * own else (np.nan, np.nan)
        for form, own in zip(forms, true, strict=True)
    ]
    mean, df = np.transpose(found)
    return Support(np.where(abs(usual * mean / true - 1) < _NEGLIGIBLE, usual, true / mean), df)


class _WorkingModel:
    """Errors with a variance of 1, of which a unit's persons have `shared` in common.

    The cross product of a unit's `roots` is the covariance of its sum of weight x predictors x
    error. Each method gives the form of every contrast's variance.
    """

    def __init__(self, rows: Rows, shared: float) -> None:
        self.rows, count = rows, rows.unit.max() + 1
        self.weighted = rows.weights[:, None] * rows.predictors
        self.inverse = np.linalg.inv(rows.predictors.T @ self.weighted)
        own = np.sqrt((1 - shared) * rows.squares)[:, None] * rows.predictors
        self.roots = np.vstack([own, np.sqrt(shared) * sums(rows.unit, self.weighted)])
        self.unit = np.append(rows.unit, np.arange(count))
        if count * own.shape[1] < len(own):
            self._compress()

    def _compress(self) -> None:
        """Leave each unit as many roots as there are coefficients."""
        covariances = np.stack([sums(self.unit, self.roots * c[:, None]) for c in self.roots.T], 1)
        values, vectors = np.linalg.eigh(covariances)
        count, width = values.shape
        self.roots = (vectors * np.sqrt(values.clip(0))[:, None]).mT.reshape(-1, width)
        self.unit = np.repeat(np.arange(count), width)

    def clustered(
        self, contrasts: np.ndarray, stratum: np.ndarray, spread: np.ndarray
    ) -> Iterator[Form]:
        """The units' totals of residuals have a diagonal covariance, and one of low rank added."""
        strata, stratum = np.unique(stratum, return_inverse=True)
        errors = self.roots @ self.inverse
        covariance = errors.T @ errors
        for contrast in contrasts:
            term, parts = errors @ contrast, self.weighted @ (self.inverse @ contrast)
            leverage = sums(self.rows.unit, parts[:, None] * self.rows.predictors)
            shared = sums(self.unit, term[:, None] * errors)
            other = leverage @ covariance / 2 - shared
            left, right = np.hstack([leverage, other]), np.hstack([other, leverage])
            diagonal = np.bincount(self.unit, term**2)
            with_error = diagonal - leverage @ covariance @ contrast
            yield clustered_form(diagonal, left, right, with_error, stratum, spread[strata])

    def replicated(
        self, contrasts: np.ndarray, factors: np.ndarray, factor: float
    ) -> Iterator[Form]:
        """A replicate's shift is linear in the errors. It has none where it has no data."""
        crossed = [sums(self.rows.unit, self.weighted * c[:, None]) for c in self.rows.predictors.T]
        normal = np.stack([factors.T @ column for column in crossed], axis=1)
        inverses = np.linalg.pinv(normal, rtol=_ROUNDING, hermitian=True)
        full, by_root = inverses @ normal @ self.inverse, factors[self.unit]
        for contrast in contrasts:
            shifts = by_root * (self.roots @ (contrast @ inverses).T)
            shifts -= self.roots @ (contrast @ full).T
            yield dense_form(np.sqrt(factor) * shifts, self.roots @ (self.inverse @ contrast))
