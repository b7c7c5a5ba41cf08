"""The population model's Gibbs state: each scale's regression on the background.

    ability[p] = sum over terms of effect[level of p] * value[p] + slopes' earlier scales[p] + e[p]
    e[p] ~ N(0, sigma^2 / product over factors of multiplier[level of p])

Each scale is regressed on those before it, which gives the scales any covariance. Sampling weights
enter as in a pseudo-likelihood, scaled within each level to its effective sample size.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Factor, Table
from itemgaps.data.grouped import rows_by_group
from itemgaps.models.outliers import capped
from itemgaps.models.population.effects import Batch, Effects
from itemgaps.models.population.screening import (
    choose_interactions,
    choose_spreads,
    contexts,
    leading_terms,
)
from itemgaps.models.population.terms import Kind, Term, bends_of, kish_factors, strata_of, terms_of

SCREENED = 20
"""The update from which the interactions and spreads are in the model."""

_WATCHED = 12  # the updates before that, whose residuals choose them
_MOST_CLUSTERINGS = 3
_MULTIPLIER_SHAPE = 3.0
_PRIOR_DF, _PRIOR_SHARE = 1.0, 0.3  # of the residual variance, as a share of the scale's


class Population:
    """Call `update` with the abilities (scale, person), and draw each scale anew from `prior`.

    The `named` variables are not shrunk, and each level of `group` has its own covariance. With
    `only`, the model is linear in the variables, with one covariance but for that. `variances` are
    the scales' rough variances, which set the priors. Those who lack a variable that has `expected`
    values have a spread of their own.
    """

    def __init__(
        self,
        background: Table,
        weights: np.ndarray,
        n_scales: int,
        rng: np.random.Generator,
        *,
        variances: Sequence[float] | None = None,
        named: Collection[str] = (),
        group: str | None = None,
        not_asked: Mapping[str, np.ndarray] | None = None,
        expected: Mapping[str, np.ndarray] | None = None,
        only: bool = False,
    ) -> None:
        named = {*named, *([group] if group else [])}
        modelled = {**background, **capped(background)}
        terms = terms_of(modelled, named, not_asked or {}, expected or {})
        terms += [] if only else bends_of(modelled)
        self.rng, self.updates, self._only = rng, 0, only
        self.strata = strata_of([] if only and not group else terms, group, len(weights))
        self.members = _members(self.strata)
        sums = np.bincount(self.strata, weights)
        self.weights = weights * (np.bincount(self.strata) / np.maximum(sums, 1e-300))[self.strata]
        # Coarse terms come first, so that a country's effect is not left to its schools.
        self.main = self._batch(sorted(_with_effects(terms, background), key=lambda t: t.n_levels))
        self._places = {
            t.variables[0]: k
            for k, t in enumerate(self.main.terms)
            if len(t.variables) == 1 and not t.marks_gaps
        }
        self._spreading = [t for t in terms if t.variables == (group,) and not t.marks_gaps]
        self._spreading += [
            t for t in terms if t.is_gap_factor and t.variables[0] in (expected or ())
        ]
        # Where a value is missing, the named model itself implies other slopes and more spread.
        self._candidates = [t for t in terms if t.marks_gaps] if only else self._in_order(terms)
        self.scales = [
            Scale(self.main, variance, len(weights)) for variance in variances or [1.0] * n_scales
        ]
        # Residuals are `coupling[stratum] @ abilities` less each scale's `fitted`.
        self.coupling = np.tile(np.eye(n_scales), (len(self.members), 1, 1))

    def _batch(self, terms: Sequence[Term]) -> Batch:
        return Batch(terms, self.weights, self.strata)

    def _in_order(self, terms: list[Term]) -> list[Term]:
        """The terms of the model, in the order of the file."""
        held = set(self.main.terms)
        return [term for term in terms if term in held]

    def update(self, abilities: np.ndarray) -> None:
        """Draw all parameters once, given the abilities."""
        self.updates += 1
        if self.updates == SCREENED:
            for scale, own in zip(self.scales, abilities, strict=True):
                self._extend(scale, own)
        for k, residuals in enumerate(self._residuals(abilities, 0)):
            scale = self.scales[k]
            weights = self.weights * scale.precisions
            if self.updates == 1:
                self._redraw_slopes(k, abilities, residuals, weights)
            scale.redraw_effects(residuals, weights, self.rng)
            self._redraw_slopes(k, abilities, residuals, weights)
            scale.redraw_precisions(residuals, self.weights, self.rng)
            if SCREENED - _WATCHED <= self.updates < SCREENED:
                scale.watched += np.array([residuals, residuals**2]) / _WATCHED

    def prior(self, scale: int, abilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean and SD on a scale, given the background and the other scales."""
        own = self.scales[scale]
        if len(self.scales) == 1:
            return own.fitted, own.precisions**-0.5
        precision = pull = np.zeros(len(self.weights))
        for k, residuals in enumerate(self._residuals(abilities, scale), scale):
            slope = self.coupling[:, k, scale][self.strata]
            precision = precision + slope**2 * self.scales[k].precisions
            pull = pull + slope * self.scales[k].precisions * residuals
        return abilities[scale] - pull / precision, precision**-0.5

    def effects_of(self, name: str) -> np.ndarray:
        """A variable's main effects (scale, level), with its gaps' last. A constant has none."""
        if name not in self._places:
            return np.zeros((len(self.scales), 0))
        return np.array([scale.main.of_term(self._places[name]) for scale in self.scales])

    def partners_of(self, name: str) -> tuple[list[str], bool]:
        """The variables with which it interacts on the first scale, and whether its levels have
        their own spreads there."""
        scale = self.scales[0]
        pairs = [t.variables for t in scale.effects[0].batch.terms if not t.marks_gaps]
        partners = [other for pair in pairs if name in pair for other in pair if other != name]
        spreads = [spread.term for spread in scale.spreads if not spread.term.marks_gaps]
        return partners, any(term.variables == (name,) for term in spreads)

    def _residuals(self, abilities: np.ndarray, first: int) -> np.ndarray:
        """Those of the scales from `first` on."""
        residuals = -np.array([scale.fitted for scale in self.scales[first:]])
        for coupling, rows in zip(self.coupling, self.members, strict=True):
            residuals[:, rows] += coupling[first:] @ abilities[:, rows]
        return residuals

    def _redraw_slopes(
        self, k: int, abilities: np.ndarray, residuals: np.ndarray, weights: np.ndarray
    ) -> None:
        """Each stratum's intercept, and its slopes on the earlier scales under N(0, 1) priors in
        SD units, from their conjugate posterior (Gelman et al. 2013, section 14.2)."""
        ridge = np.array([*(s.variance / self.scales[k].variance for s in self.scales[:k]), 1e-9])
        for coupling, rows in zip(self.coupling, self.members, strict=True):
            own = self.weights[rows]
            columns = np.vstack([abilities[:k, rows], np.ones(len(own))])
            weighted = columns * weights[rows] * (own.sum() / max(own @ own, 1e-300))
            root = np.linalg.cholesky(weighted @ columns.T + np.diag(ridge))
            pull = weighted @ residuals[rows] + ridge * np.append(coupling[k, :k], 0.0)
            noise = self.rng.standard_normal(k + 1)
            change = np.linalg.solve(root.T, np.linalg.solve(root, pull) + noise)
            coupling[k, :k] -= change[:k]
            self.scales[k].fitted[rows] += change[k]
            residuals[rows] -= change @ columns

    def _extend(self, scale: Scale, abilities: np.ndarray) -> None:
        residuals, squares = scale.watched
        leading = leading_terms(self._candidates, abilities)
        added = choose_interactions(leading, self.main.terms, residuals)
        added += [] if self._only else scale.add_contexts(leading)
        scale.effects.insert(0, Effects(self._batch(added), scale.variance))
        for term in dict.fromkeys([*self._spreading, *choose_spreads(self._candidates, squares)]):
            kish = kish_factors(term, self.weights)
            scale.spreads.append(Spread(term, kish, np.ones(term.n_levels)))


@dataclass(frozen=True, eq=False)
class Spread:
    """A factor whose levels multiply the residual's precision."""

    term: Term
    kish: np.ndarray
    multipliers: np.ndarray


class Scale:
    """One scale's regression. Later, `effects` has the chosen terms before the main ones."""

    def __init__(self, main: Batch, variance: float, n_persons: int) -> None:
        self.variance = variance
        self.main = Effects(main, variance)
        self.effects = [self.main]
        self.spreads: list[Spread] = []
        self.fitted = np.zeros(n_persons)
        self.precisions = np.full(n_persons, 1 / variance)
        self._precision = 1 / variance
        self.watched = np.zeros((2, n_persons))

    def add_contexts(self, leading: list[Term]) -> list[Term]:
        """The contexts of the finest clusters, for all person variables together and for each of
        the leading ones. The clusters' own effects start anew, or they would keep that part."""
        main, terms = self.main, self.main.batch.terms
        clusters = [k for k, term in enumerate(terms) if term.kind == Kind.CLUSTER]
        if not clusters or len(clusters) == len(terms):
            return []
        personal = [k for k, term in enumerate(terms) if term.kind != Kind.CLUSTER]
        parts = [sum(map(main.part, personal), np.zeros(len(self.fitted)))]
        parts += [main.part(k) for k in personal if terms[k] in leading]
        added: list[Term] = []
        for k in clusters[-_MOST_CLUSTERINGS:]:
            added += contexts(terms[k], parts)
            self.fitted -= main.part(k)
            main.values[main.batch.places[k]] = 0.0
        return added

    def redraw_effects(
        self, residuals: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.fitted += residuals
        for effects in self.effects:
            effects.redraw(residuals, weights, rng)
        self.fitted -= residuals

    def redraw_precisions(
        self, residuals: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        """The common precision and then the multipliers, each from its conjugate gamma."""
        squares, kish = weights * residuals**2, weights.sum() / (weights @ weights)
        total = kish * (squares @ self.precisions) / self._precision
        df = kish * weights.sum() + _PRIOR_DF
        drawn = rng.chisquare(df) / (total + _PRIOR_DF * _PRIOR_SHARE * self.variance)
        self.precisions = self.precisions * (drawn / self._precision)
        self._precision = drawn
        for spread in self.spreads:
            term, old = spread.term, spread.multipliers
            shape = _MULTIPLIER_SHAPE + spread.kish * term.sums(weights) / 2
            rate = _MULTIPLIER_SHAPE + spread.kish * term.sums(squares * self.precisions) / old / 2
            change = rng.gamma(shape) / rate / old
            self.precisions *= change[term.codes]
            old *= change


def _with_effects(terms: list[Term], background: Table) -> list[Term]:
    """Without the marks of a factor's gaps, which are among its levels."""
    return [
        term
        for term in terms
        if not (term.is_gap_factor and isinstance(background[term.variables[0]], Factor))
    ]


def _members(strata: np.ndarray) -> list[np.ndarray | slice]:
    if not strata.any():
        return [slice(None)]
    return list(rows_by_group(strata))
