"""One fit of a prepared design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.columns import Columns
from itemgaps.models.mixed.covariance import StandardErrors, covariance_at
from itemgaps.models.mixed.design import Groups, MixedDesign
from itemgaps.models.mixed.diagnosis import check_separation, check_variances
from itemgaps.models.mixed.inverters import inverters
from itemgaps.models.mixed.laplace import Likelihood
from itemgaps.models.mixed.newton import SECANTS, Optimum, maximise
from itemgaps.models.mixed.start import start
from itemgaps.models.mixed.structure import ZERO_VARIANCE

# Once a search has learnt the curvature, a step this many times as long is as accurate.
_LEARNT = 20


@dataclass(frozen=True, eq=False)
class MixedFit:
    """The estimates of a logistic mixed model, with the groups in the formula's order.

    It holds nothing as long as the responses.
    """

    names: tuple[str, ...]
    coefficients: np.ndarray
    covariance: np.ndarray
    variances: dict[str, float]
    loglik: float
    n_obs: int
    converged: bool
    columns: Columns
    groups: Groups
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
        return tuple(name for name in self.columns.names if name not in kept)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return self.groups.levels

    @cached_property
    def sizes(self) -> dict[str, np.ndarray]:
        """Each level's number of responses."""
        return self.groups.split(self.groups.counts.astype(np.int64))

    @cached_property
    def effects(self) -> dict[str, np.ndarray]:
        """The conditional mode of each level; zero for one without responses."""
        modes = self.groups.split(self.optimum.effects)
        return {name: modes[name] * (variance > 0) for name, variance in self.variances.items()}

    @cached_property
    def effect_variances(self) -> dict[str, np.ndarray]:
        """The variance of each level's effect given the parameters, as lme4's `condVar`."""
        explained = self.groups.split(self.optimum.explained)
        # `explained` belongs to the variances before the last step, and nearly cancels them.
        before = (self.optimum.parameters - self.optimum.last_step)[len(self.names) :]
        left = {name: v - explained[name] for name, v in zip(explained, before, strict=True)}
        return {name: left[name].clip(0, v) for name, v in self.variances.items()}


def fit_mixed(
    design: MixedDesign,
    scores: np.ndarray,
    se: StandardErrors,
    tolerance: float,
    many: bool = False,
    near: MixedFit | None = None,
) -> MixedFit:
    """Maximise the Laplace likelihood of 0/1 `scores`, as glmer does with `nAGQ=1`.

    `se="hessian"` inverts the Hessian of all parameters; "conditional" takes the variances as
    known. The search stops with a step of less than `tolerance` standard errors.

    The search runs in Python over small kernels, which compile in seconds. Where `many` fits
    follow, it is compiled whole if it can be: that takes longer, and saves a millisecond a fit.
    It starts from a `near` fit, such as that of another imputation, if that has the same effects.
    """
    y = (scores if design.order is None else scores[design.order]).astype(np.int8)
    if np.count_nonzero(y) in (0, len(y)):
        raise EstimationError(f"Every score used is {y[0]}, so there is nothing to explain.")
    structure, _, columns, groups = design
    p = structure.n_coefficients
    quick, final = inverters(structure.levels.border)
    whole = many and quick is None and structure.free is None
    likelihood = Likelihood(structure, y, quick)
    if near and _alike(near, design):
        best = _resumed(likelihood, near.optimum, tolerance, columns.wild)
    else:
        search = _compiled_search if whole else _search
        best = search(likelihood, groups.counts, columns.intercept, tolerance, columns.wild)
    if best.converged and final is not quick:
        best = _resumed(Likelihood(structure, y, final), best, _LEARNT * tolerance, columns.wild)
    estimated = dict(zip(groups.factors, best.parameters[p:].tolist(), strict=True))
    check_variances(estimated)
    check_separation(columns, best)
    covariance = covariance_at(likelihood, best, se, whole) if best.converged else None
    converged = covariance is not None
    names, coefficients, covariance = _in_callers_terms(
        columns, best.parameters[:p], np.full((p, p), np.nan) if covariance is None else covariance
    )
    variances = {g: estimated[g] if estimated[g] > ZERO_VARIANCE else 0.0 for g in groups.levels}
    return MixedFit(
        names,
        coefficients,
        covariance,
        variances,
        best.loglik,
        len(y),
        converged,
        columns,
        groups,
        best,
    )


def _search(
    likelihood: Likelihood, counts: np.ndarray, intercept: int, tolerance: float, wild: bool
) -> Optimum:
    parameters, effects = start(likelihood.structure, likelihood.y, counts, intercept)
    secants = np.zeros((2 * SECANTS, len(parameters)))
    return maximise(likelihood, parameters, effects, secants, tolerance, wild)


_compiled_search = kernel(_search)


def _alike(fit: MixedFit, design: MixedDesign) -> bool:
    return (
        fit.converged
        and fit.columns.names == design.columns.names
        and np.array_equal(fit.columns.kept, design.columns.kept)
        and np.array_equal(fit.groups.counts, design.groups.counts)
        and not design.columns.wild
    )


def _resumed(likelihood: Likelihood, start: Optimum, tolerance: float, wild: bool) -> Optimum:
    return maximise(likelihood, start.parameters, start.effects, start.secants, tolerance, wild)


def _in_callers_terms(
    columns: Columns, coefficients: np.ndarray, covariance: np.ndarray
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """Undo the centring and the reordering of the columns."""
    coefficients, at = coefficients.copy(), columns.intercept
    if np.count_nonzero(columns.shifts):
        coefficients[at] -= columns.shifts @ coefficients
        covariance[at] -= columns.shifts @ covariance
        covariance[:, at] -= covariance @ columns.shifts
    kept = columns.kept.tolist()
    if kept == list(range(len(columns.names))):
        return columns.names, coefficients, covariance
    order, names = columns.kept.argsort(), tuple(columns.names[c] for c in sorted(kept))
    return names, coefficients[order], covariance.take(order, 0).take(order, 1)
