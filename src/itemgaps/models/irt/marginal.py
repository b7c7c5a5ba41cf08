"""The marginal likelihood of items and populations, with its gradient."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.data.grouped import rows_by_group
from itemgaps.models.irt.alike import Alike
from itemgaps.models.irt.curves import EMPTY, GUESSING, SLOPE, Curves
from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.integral import Integral, Integrand, Method
from itemgaps.models.irt.normals import Normals
from itemgaps.models.irt.parameters import FIXED, ParameterMap, Parameters
from itemgaps.models.irt.parts import Part, divided
from itemgaps.models.irt.scales import Scale
from itemgaps.models.predictors import Predictors

_SECONDS_A_RESPONSE = 1e-7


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
        if not (self.slope or self.guessing):
            return 0.0, gradient, information
        if self.slope:
            mean, sd = self.slope
            slope = np.where(counted[:, SLOPE], values[:, SLOPE], 1.0)
            slope[slope == 0] = 1e-9  # where a step of the search ends exactly there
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
    """What is estimated from what. `scale` has each item's, `tallies` the weighted number of each
    score (item, score, group), and `capped` names the covariates whose outliers were pulled in."""

    data: Dataset
    scale: Factor
    scales: tuple[Scale, ...]
    tallies: np.ndarray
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
        return rows_by_group(self.groups.codes)

    @cached_property
    def parts(self) -> list[Part]:
        return divided(self.members)

    @cached_property
    def alike(self) -> Alike:
        priors = self.predictors.row * len(self.members) + self.groups.codes
        return Alike.of(self.members, self.weights, priors, [own.patterns for own in self.scales])

    @property
    def seconds(self) -> float:
        """A rough guess at the time of the whole calibration."""
        return len(self.data.score) * _SECONDS_A_RESPONSE * len(self.scales) ** 2

    def covariates_of(self, persons: np.ndarray) -> np.ndarray:
        """Their rows of the regression, with the intercept."""
        return self.predictors.matrix[self.predictors.row[persons]]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The weight of each group."""
        return np.bincount(self.groups.codes, self.weights)

    @cached_property
    def anchors(self) -> np.ndarray:
        """True for each item whose difficulty is fixed."""
        top_scores = self.start.top_scores
        return (self.parameters.difficulties(top_scores) == FIXED) & (top_scores > 0)

    @cached_property
    def anchored(self) -> np.ndarray:
        """True for each scale whose origin such items set."""
        return np.bincount(self.scale.codes, self.anchors) > 0

    def allows(self, vector: np.ndarray) -> bool:
        """False where a graded item's intercepts are out of order, or a slope has crossed the 0
        at which its prior has no density."""
        signs, (upper, lower) = self._slope_signs, self._category_bounds
        ordered = not len(upper) or (vector[upper] - vector[lower]).min() > EMPTY
        return bool(ordered and (signs * vector >= 0).all())

    @cached_property
    def _slope_signs(self) -> np.ndarray:
        """At the place of each slope that has a prior, the sign that it keeps."""
        signs = np.zeros(self.parameters.size + 1)
        if self.priors.slope:
            signs[self.parameters.places.items[:, SLOPE]] = np.sign(self.start.values[:, SLOPE])
        return signs[:FIXED]

    @cached_property
    def _category_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of the intercepts above and below the graded items' middle categories."""
        places = self.parameters.places.items[self.start.graded, 1 : self.start.n_scores]
        upper, lower = places[:, :-1], places[:, 1:]
        own = (upper != lower) & (upper != FIXED) & (lower != FIXED)
        return upper[own], lower[own]

    def prior_at(self, values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return self.priors.at(values, self.parameters.first_at_place)

    def evaluate(
        self, vector: np.ndarray, grids: tuple[Grid, ...], method: Method = Method.BEST
    ) -> Point:
        """One E step, on a grid for each scale. By Fisher's identity, the gradient of the expected
        complete-data log posterior is here that of the marginal one."""
        values = self.parameters.values(vector)
        curves = self.start.with_values(values.items)
        normals = Normals(values.log_sds, values.angles)
        at_nodes = [curves.at(g.nodes, s.rows) for s, g in zip(self.scales, grids, strict=True)]
        tables = [s.patterns.spread(at[1]) for s, at in zip(self.scales, at_nodes, strict=True)]
        prior = (self.parts, self.prior_means(values), normals)
        integrand = Integrand(self.scales, grids, tables, *prior, method)
        integral = integrand.integrate(self.alike, self.seconds)
        log_prior, by_items, prior_information = self.prior_at(values.items)
        information = (prior_information + 1e-6)[:, :, None] * np.eye(by_items.shape[1])
        for scale, at, counts in zip(self.scales, at_nodes, integral.counts, strict=True):
            by_items[scale.rows] += item_gradient(at[2], counts)
            information[scale.rows] += _item_information(at[0], at[2], counts)
        gradient = Parameters(
            by_items,
            (normals.precisions @ integral.residuals[:, :, None])[:, :, 0],
            self._effects_gradient(integrand, integral),
            *normals.chained(normals.covariance_gradient(integral.products, self.sizes)),
        )
        return Point(
            problem=self,
            vector=vector,
            values=values,
            curves=curves,
            integrand=integrand,
            integral=integral,
            objective=integral.loglik + log_prior,
            gradient=self.parameters.total(gradient),
            item_information=information,
        )

    def prior_means(self, values: Parameters) -> np.ndarray:
        """What the groups and covariates predict (scale, person)."""
        means = values.means.T.take(self.groups.codes, axis=1)
        if len(values.effects):
            for own, effects in zip(means, values.effects.T, strict=True):
                own += self.predictors.predict(np.append(0.0, effects))
        return means

    def _effects_gradient(self, integrand: Integrand, integral: Integral) -> np.ndarray:
        if len(self.predictors.names) == 1:
            return np.zeros((0, len(self.scales)))
        residuals = self.weights * (integral.means - integrand.prior_means)
        precisions = integrand.normals.precisions
        if len(precisions) == 1:
            return np.array([self.predictors.cross(own)[1:] for own in residuals]).T @ precisions[0]
        pulls = [np.sum(row.take(self.groups.codes, 1) * residuals, axis=0) for row in precisions.T]
        return np.array([self.predictors.cross(own)[1:] for own in pulls]).T


def _item_information(
    chances: np.ndarray, derivatives: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each item's information (item, parameter, parameter) if ability were observed."""
    expected = chances * counts.sum(axis=1, keepdims=True)
    flat = derivatives.reshape(*derivatives.shape[:2], -1)
    return (flat * expected.reshape(len(flat), 1, -1)) @ flat.transpose(0, 2, 1)


def item_gradient(derivatives: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The gradient (item, parameter) of the log-likelihood of `counts` (item, score, node)."""
    flat = derivatives.reshape(*derivatives.shape[:2], -1)
    return (flat @ counts.reshape(len(counts), -1, 1))[:, :, 0]


class Abilities(NamedTuple):
    """On one scale: each person's prior mean, each group's SD, and the posteriors' moments."""

    prior_means: np.ndarray
    sd: np.ndarray
    means: np.ndarray
    variances: np.ndarray


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood at one `vector` of free parameters."""

    problem: Problem
    vector: np.ndarray
    values: Parameters
    curves: Curves
    integrand: Integrand
    integral: Integral
    objective: float
    gradient: np.ndarray
    item_information: np.ndarray

    @property
    def grids(self) -> tuple[Grid, ...]:
        return self.integrand.grids

    @property
    def normals(self) -> Normals:
        return self.integrand.normals

    @property
    def test_information(self) -> np.ndarray:
        """Each scale's test information, summed over the persons."""
        steps, shifts = slice(1, self.curves.n_scores), self.curves.shifts
        each = np.einsum("jk,jkl,jl->j", shifts, self.item_information[:, steps, steps], shifts)
        return np.bincount(self.problem.scale.codes, each)

    def abilities(self, scale: int) -> Abilities:
        prior = self.integrand.prior_means[scale], self.normals.sds[:, scale]
        return Abilities(*prior, self.integral.means[scale], self.integral.variances[scale])
