"""What several scales add to the observed information: the curvature of the likelihood as
expectation propagation has it, at the fixed point of the sites.

A scale's items reach the other scales only through its posterior mean and variance. Write t for
each scale's z and (z^2 - 1) / sqrt(2), in the standardised posterior. With c = Cov(t, an item's
score), u the derivative of E[t] by a parameter of the population at fixed sites, I + a the
covariance of t within each scale, I + g that of all t in the normal approximation, and
R = (I - g a)^-1, the Hessian is that at fixed cavities and sites plus

    c' R g c + c' R u + u' R' c + u' a R u.
"""

from collections.abc import Iterator

import numpy as np

from itemgaps.models.irt.expansion import project_scores
from itemgaps.models.irt.integral import Posteriors
from itemgaps.models.irt.marginal import Point
from itemgaps.models.irt.normals import Normals
from itemgaps.models.irt.parameters import FIXED, add_blocks
from itemgaps.models.irt.skewness import ROOT_TWO, departures, standard_moments, standardised

_STEP = 1e-6
_NARROW = 100
# Beyond a correlation of one, some angles change nothing. This gives them a finite variance.
_RIDGE = 1e-3


def add_coupling(
    point: Point,
    batch: Posteriors,
    derivatives: list[np.ndarray],
    missing: np.ndarray,
    scores: np.ndarray | None = None,
) -> None:
    """Add half of a batch's part in the `missing` information, and half the products of its
    weighted `scores`."""
    problem = point.problem
    for part in _narrow_parts(point, batch):
        weights, (bases, a, g) = problem.alike.weights[part.persons], _expanded(point, part)
        items, item_places = _item_terms(point, part, bases, derivatives)
        gradient, moves, at_fixed_sites = _population_terms(point, part)
        places = np.append(item_places, problem.parameters.places.of_population(part.group))
        block = _through_sites(a, g, [own[:, 1:] for own in items], moves, weights)
        block[len(item_places) :, len(item_places) :] -= at_fixed_sites
        add_blocks(missing, places, block / 2)
        if scores is not None:
            each = np.hstack([*(own[:, 0] for own in items), gradient])
            each *= np.sqrt(problem.alike.squares[part.persons])[:, None]
            add_blocks(scores, places, each.T @ each / 2)


def add_bending(point: Point, information: np.ndarray) -> None:
    """Add the part that is due to the covariances' own second derivatives by the spreads."""
    normals, places = point.normals, point.problem.parameters.places
    gradient = normals.covariance_gradient(point.integral.products, point.problem.sizes)
    spreads, n_scales = np.hstack([normals.log_sds, normals.angles]), normals.sds.shape[1]
    moved = [
        np.hstack(Normals(*np.hsplit(spreads + step, [n_scales])).chained(gradient))
        for step in _STEP * np.eye(spreads.shape[1])
    ]
    blocks = (np.hstack(normals.chained(gradient))[:, None] - np.stack(moved, axis=1)) / _STEP
    blocks[:, n_scales:, n_scales:] += _RIDGE * np.eye(normals.angles.shape[1])
    add_blocks(information, np.hstack([places.log_sds, places.angles]), blocks)


def _narrow_parts(point: Point, batch: Posteriors) -> Iterator[Posteriors]:
    """The batch, halved until the persons of each part have had much the same items."""
    starts = point.problem.data.starts
    longest = np.max(starts[batch.persons + 1] - starts[batch.persons])
    if _items_of(point, batch.persons).sum() <= _NARROW + 2 * longest:
        yield batch
        return
    middle = len(batch.persons) // 2
    for rows in slice(middle), slice(middle, None):
        masses, moments = [mass[rows] for mass in batch.masses], [part[rows] for part in batch[3:]]
        yield from _narrow_parts(
            point, Posteriors(batch.group, batch.persons[rows], masses, *moments)
        )


def _items_of(point: Point, persons: np.ndarray) -> np.ndarray:
    """True for each item that any of these persons had."""
    data = point.problem.data
    return np.bincount(data.item[data.responses_of(persons)], minlength=data.n_items) > 0


def _expanded(point: Point, batch: Posteriors) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """For each scale, the posterior times 1 and times t (person, 3, node); and a and g."""
    means = point.integrand.prior_means.T[batch.persons] + batch.residuals
    sds, correlations = standardised(batch.covariances)
    bases = []
    for k, (grid, mass) in enumerate(zip(point.grids, batch.masses, strict=True)):
        z = (grid.nodes - means[:, k, None]) / sds[:, k, None]
        posterior = (mass / mass.sum(axis=1, keepdims=True))[:, None]
        t = np.stack([z, z**2 / ROOT_TWO], axis=1)
        t -= t @ posterior.swapaxes(1, 2)
        bases.append(np.concatenate([posterior, posterior * t], axis=1))
    return bases, *departures(standard_moments(batch.masses, point.grids, means, sds), correlations)


def _item_terms(
    point: Point,
    batch: Posteriors,
    bases: list[np.ndarray],
    derivatives: list[np.ndarray],
) -> tuple[list[np.ndarray], np.ndarray]:
    """For each scale, the mean score and c (person, 3, free parameter); and all their places."""
    problem, data, terms, places = point.problem, point.problem.data, [], []
    used = _items_of(point, batch.persons)
    for k in range(len(problem.scales)):
        on_scale = used & (problem.scale.codes == k)
        own = np.where(on_scale[:, None], problem.parameters.places.items, FIXED)
        free = own != FIXED
        columns = np.where(free, np.cumsum(free).reshape(free.shape) - 1, FIXED)
        terms.append(np.zeros((len(batch.persons), 3, free.sum())))
        responses = (data.starts, data.item, data.score)
        project_scores(bases[k], derivatives[k], batch.persons, *responses, columns, terms[k])
        places.append(own[free])
    return terms, np.concatenate(places)


def _population_terms(point: Point, batch: Posteriors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the group's means, the effects and its spreads: each person's gradient, u, and the
    information of a normal model in which the sites are the data."""
    x, weights = (
        point.problem.covariates_of(batch.persons),
        point.problem.alike.weights[batch.persons],
    )
    n, n_scales = batch.residuals.shape
    precision, slopes = point.normals.precisions[batch.group], point.normals.by_spreads[batch.group]
    flat_slopes = slopes.reshape(len(slopes), -1).T
    pulls, kept = batch.residuals @ precision, batch.covariances @ precision
    curvatures = precision - precision @ kept
    of_means = (x[:, None, :, None] * np.eye(n_scales)[:, None]).reshape(n, n_scales, -1)
    shifts = np.concatenate([of_means, np.tensordot(pulls, slopes.T, 1)], axis=2)
    spreads = slice(of_means.shape[2], None)

    gradient = (pulls[:, None] @ shifts)[:, 0]
    gradient[:, spreads] = (gradient[:, spreads] - curvatures.reshape(n, -1) @ flat_slopes) / 2
    variances = np.diagonal(batch.covariances, axis1=1, axis2=2)[:, :, None]
    moves = np.zeros((n, n_scales, 2, shifts.shape[2]))
    moves[:, :, 0] = kept @ shifts / np.sqrt(variances)
    pairs = (kept[:, :, :, None] * kept[:, :, None, :]).reshape(n, n_scales, -1)
    moves[:, :, 1, spreads] = pairs @ flat_slopes / (ROOT_TWO * variances)
    information = _summed(shifts, curvatures @ shifts, weights)
    squares = np.tensordot(curvatures.T * weights, curvatures, 1).transpose(0, 2, 1, 3)
    information[spreads, spreads] -= (
        flat_slopes.T @ squares.reshape(n_scales**2, -1) @ flat_slopes / 2
    )
    return gradient, moves.reshape(n, 2 * n_scales, -1), information


def _through_sites(
    a: np.ndarray,
    g: np.ndarray,
    c: list[np.ndarray],
    u: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The weighted sum of this module's formula, for the items and then the population."""
    rows = [slice(2 * k, 2 * k + 2) for k in range(len(c))]
    r = np.linalg.inv(np.eye(2 * len(c)) - g @ a)
    rg, ru = r @ g, r @ u
    right = np.concatenate([*(rg[:, :, own] @ c[k] for k, own in enumerate(rows)), ru], axis=2)
    items = np.vstack([_summed(c[k], right[:, own], weights) for k, own in enumerate(rows)])
    return np.block([[items], [items[:, len(items) :].T, _summed(u, a @ ru, weights)]])


def _summed(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum over persons of left' right."""
    return np.tensordot(left * weights[:, None, None], right, ((0, 1), (0, 1)))
