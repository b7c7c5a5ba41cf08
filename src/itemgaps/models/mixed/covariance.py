"""The covariance of a mixed model's coefficients."""

from typing import Literal

import numpy as np

from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.laplace import Likelihood
from itemgaps.models.mixed.newton import Optimum, gradient_changes
from itemgaps.models.mixed.schur import invert_positive

StandardErrors = Literal["hessian", "conditional"]

_HESSIAN_STEP = 1e-4  # standard errors
_compiled_changes = kernel(gradient_changes)


def covariance_at(
    likelihood: Likelihood, best: Optimum, se: StandardErrors, whole: bool
) -> np.ndarray | None:
    """The coefficients' covariance, or None where the likelihood has no maximum here."""
    p = likelihood.structure.n_coefficients
    if se == "conditional":
        covariance = best.information[:p, :p].copy()
        return covariance if invert_positive(covariance) < np.inf else None
    try:
        steps = _HESSIAN_STEP * _unit_directions(best, p)
        changes = _compiled_changes if whole else gradient_changes
        hessian = -changes(likelihood, best.parameters, best.effects, steps) @ steps.T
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
