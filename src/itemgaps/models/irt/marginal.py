"""The marginal likelihood of items and populations, with its gradient and the step of EM."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.models.irt.curves import EMPTY, GUESSING, SLOPE, Curves
from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.likelihood import expectation
from itemgaps.models.irt.parameters import FIXED, ParameterMap, Parameters, add_blocks
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.kernels.simd import aligned_zeros
from itemgaps.models.predictors import Predictors


@dataclass(frozen=True)
class Priors:
    """The mean and SD of the log of the slope's size, and of the logit of the lower asymptote."""

    slope: tuple[float, float] | None = None
    guessing: tuple[float, float] | None = None

    def __str__(self) -> str:
        named = {"log a": self.slope, "logit c": self.guessing}
        return ", ".join(f"{name} ~ N{prior}" for name, prior in named.items() if prior)

    def at(self, values: np.ndarray, counted: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log density of the `counted` item parameters, its gradient and its information."""
        density, gradient, information = np.zeros((3, *values.shape))
        if self.slope:
            mean, sd = self.slope
            slope = np.where(counted[:, SLOPE], values[:, SLOPE], 1.0)
            log_slope = np.log(np.abs(slope))
            z = (log_slope - mean) / sd
            density[:, SLOPE] = -0.5 * z**2 - log_slope
            gradient[:, SLOPE] = -(z / sd + 1) / slope
            information[:, SLOPE] = (sd * slope) ** -2
        if self.guessing:
            mean, sd = self.guessing
            z = (values[:, GUESSING] - mean) / sd
            density[:, GUESSING] = -0.5 * z**2
            gradient[:, GUESSING] = -z / sd
            information[:, GUESSING] = sd**-2
        return density[counted].sum(), gradient * counted, information * counted


@dataclass(frozen=True, eq=False)
class Problem:
    """What is estimated from what. `tally` has the weighted number of each score (item, score),
    and `capped` names the covariates whose outliers were pulled in."""

    data: Dataset
    patterns: Patterns
    tally: np.ndarray
    weights: np.ndarray
    groups: Factor
    predictors: Predictors
    capped: tuple[str, ...]
    models: np.ndarray
    start: Curves
    parameters: ParameterMap
    priors: Priors

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The persons of each group."""
        return [np.flatnonzero(self.groups.codes == g) for g in range(len(self.groups.levels))]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The weight of each group."""
        return np.bincount(self.groups.codes, self.weights)

    @cached_property
    def anchored(self) -> bool:
        """Whether items with fixed difficulties set the origin of the scale."""
        top_scores = self.start.top_scores
        return FIXED in self.parameters.difficulties(top_scores)[top_scores > 0]

    def mean_products(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """X' diag(v) X, in which the groups' means and then the effects have these `rows`."""
        products = np.zeros((rows.max() + 1, rows.max() + 1))
        means, effects = np.split(rows, [len(self.members)])
        for group, mean in enumerate(means):
            block = self.predictors.gram(values * (self.groups.codes == group))
            add_blocks(products, np.append(mean, effects), block)
        return products

    @cached_property
    def mean_covariance(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of the free means and effects, and the inverse of their X'WX."""
        places = self.parameters.places
        shared = np.append(places.means, places.effects)
        own = np.unique(shared[shared != FIXED])
        rows = np.where(shared == FIXED, FIXED, np.searchsorted(own, shared))
        return own, np.linalg.inv(self.mean_products(self.weights, rows))

    def allows(self, vector: np.ndarray) -> bool:
        """False where a graded item's intercepts are out of order, or a slope has crossed the 0
        at which its prior has no density."""
        if not (self.priors.slope or self.start.graded.any()):
            return True
        curves = replace(self.start, values=self.parameters.values(vector).items)
        signs = (curves.values * self.start.values)[self.parameters.free_items[:, SLOPE], SLOPE]
        ordered = np.all((curves.widths > EMPTY) | (self.start.widths <= EMPTY))
        return bool(ordered and (not self.priors.slope or np.all(signs > 0)))

    def prior_at(self, values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return self.priors.at(values, self.parameters.first_at_place)

    def evaluate(self, vector: np.ndarray, grid: Grid) -> Point:
        """One E step. By Fisher's identity, the gradient of the expected complete-data log
        posterior is here that of the marginal one."""
        values = self.parameters.values(vector)
        curves = replace(self.start, values=values.items)
        chances, logs, derivatives = curves.at(grid.nodes)
        sds = np.exp(values.log_sds)
        prior_means = values.means.take(self.groups.codes)
        if len(values.effects):
            prior_means += self.predictors.predict(np.append(0.0, values.effects))
        counts, moments, sums = self._expectation(logs, grid, prior_means, sds)
        logliks, means, variances = moments
        residuals, squares = sums
        log_prior, prior_gradient, prior_information = self.prior_at(values.items)
        gradient = Parameters(
            items=item_gradient(derivatives, counts) + prior_gradient,
            means=residuals / sds**2,
            effects=self._effects_gradient(means, prior_means, sds),
            log_sds=squares / sds**2 - self.sizes,
        )
        expected = chances * counts.sum(axis=1, keepdims=True)
        loglik = float(self.weights @ logliks)
        return Point(
            problem=self,
            vector=vector,
            grid=grid,
            values=values,
            curves=curves,
            sd=sds,
            loglik=loglik,
            objective=loglik + log_prior,
            gradient=self.parameters.total(gradient),
            item_information=_item_information(derivatives, expected, prior_information),
            counts=counts,
            prior_means=prior_means,
            means=means,
            variances=variances,
        )

    def _expectation(
        self, logs: np.ndarray, grid: Grid, prior_means: np.ndarray, sds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The expected counts, the persons' moments, and the sums of `expectation` by group."""
        table = self.patterns.spread(logs)
        starts, given, weights = self.patterns.starts, self.patterns.given, self.weights
        counts = aligned_zeros(table.shape)
        moments = np.empty((3, len(self.weights)))
        sums = np.empty((2, len(sds)))
        for group, persons in enumerate(self.members):
            prior = (grid.nodes, grid.log_weights, prior_means, float(sds[group]))
            sums[:, group] = expectation(
                table, starts, given, persons, weights, *prior, counts, moments
            )
        return self.patterns.collect(counts), moments, sums

    def _effects_gradient(
        self, means: np.ndarray, prior_means: np.ndarray, sds: np.ndarray
    ) -> np.ndarray:
        if len(self.predictors.names) == 1:
            return np.zeros(0)
        precisions = self.weights / (sds**2).take(self.groups.codes)
        return self.predictors.cross(precisions * (means - prior_means))[1:]


def _item_information(
    derivatives: np.ndarray, expected: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Each item's information (item, parameter, parameter) if ability were observed."""
    flat = derivatives.reshape(*prior.shape, -1)
    blocks = (flat * expected.reshape(len(flat), 1, -1)) @ flat.transpose(0, 2, 1)
    return blocks + (prior + 1e-6)[:, :, None] * np.eye(prior.shape[1])


def item_gradient(derivatives: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The gradient (item, parameter) of the log-likelihood of `counts` (item, score, node)."""
    flat = derivatives.reshape(*derivatives.shape[:2], -1)
    return (flat @ counts.reshape(len(counts), -1, 1))[:, :, 0]


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood at one `vector` of free parameters, with each group's `sd`, each person's
    posterior mean and variance, and the expected `counts` (item, score, node)."""

    problem: Problem
    vector: np.ndarray
    grid: Grid
    values: Parameters
    curves: Curves
    sd: np.ndarray
    loglik: float
    objective: float
    gradient: np.ndarray
    item_information: np.ndarray
    counts: np.ndarray
    prior_means: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def em_step(self, gradient: np.ndarray) -> np.ndarray:
        """The step of parameter-expanded EM for a gradient (Liu, Rubin and Wu 1998).

        Plain EM crawls along the origin and unit of the scale, the more so the longer the test.
        Those two directions get the information of the population alone.
        """
        problem, places = self.problem, self.problem.parameters.places
        padded = np.append(gradient, 0.0)
        step = np.zeros(len(padded))
        step[places.items] = self._item_step(padded[places.items])
        own, covariance = problem.mean_covariance
        variance = problem.sizes @ self.sd**2 / len(self.means)
        step[own] = variance * covariance @ gradient[own]
        sizes = (places.log_sds[:, None] == places.log_sds) @ problem.sizes
        step[places.log_sds] = padded[places.log_sds] / (2 * sizes)
        step = step[:FIXED]
        for direction, information in self._scale_directions():
            step += direction * (direction @ gradient) / information
        return step

    def _item_step(self, gradient: np.ndarray) -> np.ndarray:
        """A Newton step for each item. A parameter that items share is taken as uncorrelated with
        the others, and has the information of all those items."""
        parameters, k = self.problem.parameters, np.arange(gradient.shape[1])
        bins = parameters.places.items - FIXED
        pooled = np.bincount(bins.ravel(), self.item_information[:, k, k].ravel())
        blocks = self.item_information * parameters.unshared_pairs
        blocks[:, k, k] = pooled[bins]
        return np.linalg.solve(blocks, gradient[:, :, None])[:, :, 0]

    def _scale_directions(self) -> list[tuple[np.ndarray, float]]:
        """How the free parameters move when the populations with a fixed mean are shifted, and
        when those with a fixed variance are stretched, with the information on each."""
        problem, values, places = self.problem, self.values, self.problem.parameters.places
        if problem.anchored:
            return []
        slopes, n_scores = values.items[:, SLOPE], self.curves.n_scores
        origin, unit = np.zeros((2, len(self.vector) + 1))
        origin[places.items[:, 1:n_scores]] = self.curves.shifts
        origin[places.means] = -1.0
        found = [(origin[:FIXED], (places.means == FIXED) @ (problem.sizes / self.sd**2))]
        if scaled := (places.log_sds == FIXED) @ problem.sizes:
            unit[places.items[:, SLOPE]] = slopes
            unit[places.means] = -values.means
            unit[places.effects] = -values.effects
            unit[places.log_sds] = -1.0
            found.append((unit[:FIXED], 2 * scaled))
        return found
