"""The marginal likelihood of items and populations, with its gradient and the step of EM."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.models.irt.curves import GUESSING, SLOPE, Curves
from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.likelihood import expectation
from itemgaps.models.irt.parameters import FIXED, ParameterMap, Parameters, add_blocks
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.kernels.simd import aligned_zeros
from itemgaps.models.predictors import Predictors


@dataclass(frozen=True)
class Priors:
    """The mean and SD of the log of the slope, and of the logit of the lower asymptote."""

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
            z = (np.log(slope) - mean) / sd
            density[:, SLOPE] = -0.5 * z**2 - np.log(slope)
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
        return self.by_group(self.weights)

    @cached_property
    def anchored(self) -> bool:
        """Whether items with fixed difficulties set the origin of the scale."""
        return not self.parameters.free_items[self.start.top_scores > 0, 1].all()

    def by_group(self, values: np.ndarray) -> np.ndarray:
        """Each group's sum of one value a person."""
        return np.array([values.take(persons).sum() for persons in self.members])

    def mean_products(self, values: np.ndarray, places: Parameters) -> np.ndarray:
        """X' diag(v) X for the groups' means and the effects, in the rows and columns `places`."""
        size = np.append(places.means, places.effects).max() + 1
        products = np.zeros((size, size))
        for group in range(len(self.members)):
            block = self.predictors.gram(values * (self.groups.codes == group))
            add_blocks(products, places.of_mean(group), block)
        return products

    @cached_property
    def mean_covariance(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of the free means and effects, and the inverse of their X'WX."""
        places = self.parameters.places
        own = np.setdiff1d(np.append(places.means, places.effects), FIXED)
        flat = places.flat()
        renumbered = places.like(np.where(np.isin(flat, own), np.searchsorted(own, flat), FIXED))
        return own, np.linalg.inv(self.mean_products(self.weights, renumbered))

    def allows(self, vector: np.ndarray) -> bool:
        """False where the slopes' prior has no density."""
        places = self.parameters.places.items[:, SLOPE]
        return not self.priors.slope or bool(np.all(vector[places[places != FIXED]] > 0))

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
        counts, (logliks, means, variances) = self._expectation(logs, grid, prior_means, sds)
        log_prior, prior_gradient, prior_information = self.prior_at(values.items)
        gradient = Parameters(
            item_gradient(derivatives, counts) + prior_gradient,
            *self._population_gradient(means - prior_means, variances, sds),
        )
        expected = chances * counts.sum(axis=1, keepdims=True)
        loglik = float(self.weights @ logliks)
        return Point(
            problem=self,
            vector=vector,
            grid=grid,
            values=values,
            curves=curves,
            loglik=loglik,
            objective=loglik + log_prior,
            gradient=self.parameters.total(gradient),
            item_covariance=self._item_covariance(derivatives, expected, prior_information),
            counts=counts,
            prior_means=prior_means,
            means=means,
            variances=variances,
        )

    def _expectation(
        self, logs: np.ndarray, grid: Grid, prior_means: np.ndarray, sds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The expected counts (item, score, node) and the persons' moments, group by group."""
        table = self.patterns.spread(logs)
        responses = (table, self.patterns.starts, self.patterns.given)
        counts = aligned_zeros(table.shape)
        moments = np.empty((3, len(self.weights)))
        for persons, sd in zip(self.members, sds, strict=True):
            prior = (grid.nodes, grid.log_weights, prior_means, sd)
            expectation(*responses, persons, self.weights, *prior, counts, moments)
        return self.patterns.collect(counts), moments

    def _population_gradient(
        self, residuals: np.ndarray, variances: np.ndarray, sds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The derivatives by the means, the effects and the log SDs."""
        weighted = self.weights * residuals
        squares = self.by_group(weighted * residuals + self.weights * variances)
        effects = np.zeros(0)
        if len(self.predictors.names) > 1:
            effects = self.predictors.cross(weighted / (sds**2).take(self.groups.codes))[1:]
        return self.by_group(weighted) / sds**2, effects, squares / sds**2 - self.sizes

    @cached_property
    def _coupled(self) -> np.ndarray:
        """True for the pairs (item, parameter, parameter) that are free and the item's alone."""
        alone = np.append(self.parameters.sharers == 1, False)[self.parameters.places.items]
        return alone[:, :, None] & alone[:, None, :]

    def _item_covariance(
        self, derivatives: np.ndarray, expected: np.ndarray, prior: np.ndarray
    ) -> np.ndarray:
        """The inverse of each item's information if ability were observed.

        A shared parameter is taken as uncorrelated with the others, and has the information of
        all its items.
        """
        parameters = self.parameters
        flat = derivatives.reshape(*prior.shape, -1)
        blocks = (flat * expected.reshape(len(flat), 1, -1)) @ flat.transpose(0, 2, 1)
        k = np.arange(prior.shape[1])
        own = blocks[:, k, k] + prior + 1e-6
        places = parameters.places.items
        pooled = np.bincount(places.ravel() - FIXED, own.ravel())[places - FIXED]
        blocks *= self._coupled
        blocks[:, k, k] = np.where(parameters.free_items, pooled, 1.0)
        return np.linalg.inv(blocks)


def item_gradient(derivatives: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The gradient (item, parameter) of the log-likelihood of `counts` (item, score, node)."""
    flat = derivatives.reshape(*derivatives.shape[:2], -1)
    return (flat @ counts.reshape(len(counts), -1, 1))[:, :, 0]


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood at one `vector` of free parameters, with each person's posterior mean and
    variance and the expected `counts` (item, score, node)."""

    problem: Problem
    vector: np.ndarray
    grid: Grid
    values: Parameters
    curves: Curves
    loglik: float
    objective: float
    gradient: np.ndarray
    item_covariance: np.ndarray
    counts: np.ndarray
    prior_means: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @cached_property
    def group_sds(self) -> np.ndarray:
        return np.exp(self.values.log_sds)

    @cached_property
    def sd(self) -> np.ndarray:
        """The SD of each person's prior."""
        return self.group_sds.take(self.problem.groups.codes)

    def em_step(self, gradient: np.ndarray) -> np.ndarray:
        """The step of parameter-expanded EM for a gradient (Liu, Rubin and Wu 1998).

        Plain EM crawls along the origin and unit of the scale, the more so the longer the test.
        Those two directions get the information of the population alone.
        """
        problem, places = self.problem, self.problem.parameters.places
        # The place FIXED, -1, reads a gradient of 0 and swallows what is written to it.
        padded = np.append(gradient, 0.0)
        step = np.zeros(len(padded))
        step[places.items] = (self.item_covariance @ padded[places.items][:, :, None])[:, :, 0]
        own, covariance = problem.mean_covariance
        variance = problem.sizes @ self.group_sds**2 / len(self.means)
        step[own] = variance * covariance @ gradient[own]
        sizes = (places.log_sds[:, None] == places.log_sds) @ problem.sizes
        step[places.log_sds] = padded[places.log_sds] / (2 * sizes)
        step = step[:FIXED]
        for direction, information in self._scale_directions():
            step += direction * (direction @ gradient) / information
        return step

    def _scale_directions(self) -> list[tuple[np.ndarray, float]]:
        """How the free parameters move when the populations with a fixed mean are shifted, and
        when those with a fixed variance are stretched, with the information on each."""
        problem, values, parameters = self.problem, self.values, self.problem.parameters
        if problem.anchored:
            return []
        origin, unit = (values.like(flat) for flat in np.zeros((2, len(values.flat()))))
        slopes, steps = values.items[:, SLOPE], np.arange(1, self.curves.n_scores)
        origin.items[:, steps] = np.outer(slopes, steps)
        origin.means[:] = -1.0
        located = parameters.places.means == FIXED
        found = [(parameters.average(origin), located @ (problem.sizes / self.group_sds**2))]
        if (scaled := parameters.places.log_sds == FIXED).any():
            unit.items[:, SLOPE] = slopes
            unit.means[:] = -values.means
            unit.effects[:] = -values.effects
            unit.log_sds[:] = -1.0
            found.append((parameters.average(unit), 2 * scaled @ problem.sizes))
        return found
