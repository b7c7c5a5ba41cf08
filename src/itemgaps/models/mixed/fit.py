"""One fit of a prepared design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.mixed.design import MixedDesign
from itemgaps.models.mixed.newton import ZERO_VARIANCE, Optimum, gradient_changes, maximise
from itemgaps.wording import some

StandardErrors = Literal["hessian", "conditional"]

_HESSIAN_STEP = 1e-4  # standard errors
# A coefficient that heads for infinity still moves its responses by whole logits, at no gain.
_DRIFT = 0.3
_RUN_AWAY = 15  # logits


@dataclass(frozen=True, eq=False)
class MixedFit:
    """The estimates of a logistic mixed model, with the groups in the formula's order."""

    names: tuple[str, ...]
    coefficients: np.ndarray
    covariance: np.ndarray
    variances: dict[str, float]
    loglik: float
    n_obs: int
    converged: bool
    design: MixedDesign
    optimum: Optimum

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    @property
    def boundary(self) -> bool:
        """Whether a variance is zero."""
        return 0.0 in self.variances.values()

    @property
    def aliased(self) -> tuple[str, ...]:
        """The columns that were left out because the others span them."""
        kept = set(self.names)
        return tuple(name for name in self.design.terms.names if name not in kept)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return {name: group.levels for name, group in self.design.groups.items()}

    @cached_property
    def effects(self) -> dict[str, np.ndarray]:
        """The conditional mode of each level; zero for one without responses."""
        modes = self._by_group(self.optimum.effects)
        return {name: modes[name] * (variance > 0) for name, variance in self.variances.items()}

    @cached_property
    def effect_variances(self) -> dict[str, np.ndarray]:
        """The variance of each level's effect given the parameters, as lme4's `condVar`."""
        explained = self._by_group(self.optimum.explained)
        # `explained` belongs to the variances before the last step, and nearly cancels them.
        before = (self.optimum.parameters - self.optimum.last_step)[len(self.design.columns) :]
        left = {name: v - explained[name] for name, v in zip(explained, before, strict=True)}
        return {name: left[name].clip(0, v) for name, v in self.variances.items()}

    def _by_group(self, values: np.ndarray) -> dict[str, np.ndarray]:
        parts = np.split(values, self.design.structure.tree.first_level[1:-1])
        return dict(zip(self.design.factors, parts, strict=True))


def fit_mixed(
    design: MixedDesign,
    scores: np.ndarray,
    se: StandardErrors,
    tolerance: float,
) -> MixedFit:
    """Maximise the Laplace likelihood of 0/1 `scores`, as glmer does with `nAGQ=1`.

    `se="hessian"` inverts the Hessian of all parameters; "conditional" takes the variances as
    known. The search stops with a step of less than `tolerance` standard errors.
    """
    y = np.ascontiguousarray(scores if design.order is None else scores[design.order], np.int8)
    if np.count_nonzero(y) in (0, len(y)):
        raise EstimationError(f"Every score used is {y[0]}, so there is nothing to explain.")
    p = len(design.columns)
    size = p + len(design.factors)
    best = maximise(design.structure, y, size, design.intercept, tolerance, design.wild)
    _check_separation(design, best)
    covariance = _covariance(design, y, best, se) if best.converged else None
    converged = covariance is not None
    names, coefficients, covariance = _in_callers_terms(
        design, best.parameters[:p], np.full((p, p), np.nan) if covariance is None else covariance
    )
    estimated = dict(zip(design.factors, best.parameters[p:].tolist(), strict=True))
    variances = {g: estimated[g] if estimated[g] > ZERO_VARIANCE else 0.0 for g in design.groups}
    return MixedFit(
        names, coefficients, covariance, variances, best.loglik, len(y), converged, design, best
    )


def _check_separation(design: MixedDesign, best: Optimum) -> None:
    """Under separation the likelihood flattens while coefficients keep moving by whole logits."""
    moved, limit = (best.last_step, _DRIFT) if best.converged else (best.parameters, _RUN_AWAY)
    drifting = np.abs(moved[: len(design.columns)]) * design.sizes > limit
    if np.count_nonzero(drifting):
        names = [design.terms.names[c] for c in np.sort(design.columns[drifting])]
        raise EstimationError(
            f"No finite estimate exists for {some(names)}: the scores are perfectly predicted "
            "there (separation), as when all answers to an item or in a group are right or all are "
            "wrong. Leave out those rows or that term, or make it a random intercept."
        )


def _covariance(
    design: MixedDesign, y: np.ndarray, best: Optimum, se: StandardErrors
) -> np.ndarray | None:
    """The coefficients' covariance, or None where the likelihood has no maximum here."""
    p = len(design.columns)
    try:
        if se == "conditional":
            return np.linalg.inv(best.information[:p, :p])
        steps = _HESSIAN_STEP * _unit_directions(best, p)
        changes = gradient_changes(design.structure, y, best.parameters, best.effects, steps)
        hessian = -changes @ steps.T
        root = np.linalg.solve(np.linalg.cholesky((hessian + hessian.T) / 2), steps[:, :p])
    except np.linalg.LinAlgError:
        return None
    return root.T @ root


def _unit_directions(best: Optimum, p: int) -> np.ndarray:
    """Steps of about one standard error that span the parameters off the boundary."""
    variance_se = np.maximum(best.information.diagonal()[p:], 1e-12) ** -0.5
    inside = p + np.flatnonzero(best.parameters[p:] > 10 * _HESSIAN_STEP * variance_se)
    directions = np.zeros((p + len(inside), len(best.parameters)))
    directions[:p, :p] = np.linalg.inv(np.linalg.cholesky(best.information[:p, :p]))
    directions[np.arange(p, len(directions)), inside] = variance_se[inside - p]
    return directions


def _in_callers_terms(
    design: MixedDesign, coefficients: np.ndarray, covariance: np.ndarray
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """Undo the centring and the reordering of the columns."""
    coefficients, at = coefficients.copy(), design.intercept
    if np.count_nonzero(design.shifts):
        coefficients[at] -= design.shifts @ coefficients
        covariance[at] -= design.shifts @ covariance
        covariance[:, at] -= covariance @ design.shifts
    order = design.columns.argsort()
    names = tuple(design.terms.names[c] for c in design.columns[order].tolist())
    return names, coefficients[order], covariance.take(order, 0).take(order, 1)
