"""The E step: each person's likelihood times their prior, integrated over all scales."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from itemgaps.models.irt.alike import Alike
from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.likelihood import add_counts, expectation, weigh_nodes
from itemgaps.models.irt.normals import Normals
from itemgaps.models.irt.parts import Part, summed
from itemgaps.models.irt.plane import over_plane, with_close_priors
from itemgaps.models.irt.propagation import propagate
from itemgaps.models.irt.scales import Scale
from itemgaps.models.irt.skewness import correct
from itemgaps.models.kernels.simd import aligned_zeros

_AT_ONCE = 512


class Method(Enum):
    """How several scales are integrated. Only PROPAGATED is not exact for two."""

    ROUGH = auto()
    """Beyond two, by expectation propagation."""
    BEST = auto()
    """Beyond two, with the correction for skewness, which needs fine grids."""
    PROPAGATED = auto()


class Posteriors(NamedTuple):
    """Of some `persons` of one `group`: each scale's posterior mass (person, node) up to a factor,
    the marginal log-likelihoods, the posterior means less the prior's (person, scale), and the
    posterior covariances."""

    group: int
    persons: np.ndarray
    masses: list[np.ndarray]
    logliks: np.ndarray
    residuals: np.ndarray
    covariances: np.ndarray


class Integral(NamedTuple):
    """Each scale's expected `counts` (item, score, node), the posterior `means` and `variances`
    (scale, person), and each group's weighted sums of expected `residuals` and their `products`."""

    loglik: float
    counts: list[np.ndarray]
    means: np.ndarray
    variances: np.ndarray
    residuals: np.ndarray
    products: np.ndarray


@dataclass(frozen=True, eq=False)
class Integrand:
    """Each scale's table of log-likelihoods (pattern, node), with the `prior_means` (scale, person)
    and the groups' `normals`."""

    scales: tuple[Scale, ...]
    grids: tuple[Grid, ...]
    tables: list[np.ndarray]
    parts: list[Part]
    prior_means: np.ndarray
    normals: Normals
    method: Method

    def integrate(self, alike: Alike, seconds: float) -> Integral:
        """The expectations, in which persons count by their weights."""
        moments = np.zeros((1 + 2 * len(self.scales), len(alike.weights)))
        work = partial(self._integrate_part, alike.weights, moments)
        residuals, products, *counts = summed(work, alike.parts, seconds)
        means, variances = alike.for_everyone(moments[1:]).reshape(2, len(self.scales), -1)
        return Integral(
            float(alike.weights @ moments[0]), counts, means, variances, residuals, products
        )

    def _integrate_part(
        self, weights: np.ndarray, moments: np.ndarray, part: Part
    ) -> list[np.ndarray]:
        """The groups' two sums and the counts. The rows of `moments` receive the persons'
        log-likelihoods, their means on each scale, and their variances."""
        sums = [np.zeros_like(self.normals.sds), np.zeros_like(self.normals.covariances)]
        counts = [aligned_zeros(table.shape) for table in self.tables]
        work = self._one_scale if len(self.scales) == 1 else self._several_scales
        work(part, weights, moments, counts, *sums)
        return sums + [s.patterns.collect(own) for s, own in zip(self.scales, counts, strict=True)]

    def _one_scale(
        self,
        part: Part,
        weights: np.ndarray,
        moments: np.ndarray,
        counts: list[np.ndarray],
        sums: np.ndarray,
        products: np.ndarray,
    ) -> None:
        """One kernel takes each person from the answers to the counts."""
        patterns, grid = self.scales[0].patterns, self.grids[0]
        responses = (self.tables[0], patterns.starts, patterns.given)
        for group, persons in part:
            prior = (grid.nodes, grid.log_weights, self.prior_means[0], self.normals.sds[group, 0])
            sums[group], products[group] = expectation(
                *responses, persons, weights, *prior, counts[0], moments
            )

    def _several_scales(
        self,
        part: Part,
        weights: np.ndarray,
        moments: np.ndarray,
        counts: list[np.ndarray],
        sums: np.ndarray,
        products: np.ndarray,
    ) -> None:
        means, variances = moments[1:].reshape(2, len(self.scales), -1)
        for group, persons, masses, logs, residuals, covariances in self.batches(part):
            moments[0, persons], own = logs, weights[persons]
            means[:, persons] = residuals.T + self.prior_means[:, persons]
            variances[:, persons] = np.diagonal(covariances, axis1=1, axis2=2).T.clip(min=0)
            sums[group] += own @ residuals
            products[group] += residuals.T * own @ residuals + (covariances.T @ own)
            for scale, mass, table in zip(self.scales, masses, counts, strict=True):
                add_counts(mass, scale.patterns.starts, scale.patterns.given, persons, own, table)

    def batches(self, part: Part | None = None) -> Iterator[Posteriors]:
        """The posteriors of a part of the persons, or of all, a few hundred at a time."""
        for group, everyone in part or chain(*self.parts):
            sets = [everyone]
            if self._on_plane(group):
                means, precision = self.prior_means[:, everyone].T, self.normals.precisions[group]
                sets = with_close_priors(everyone, self.grids, means, precision)
            for persons in sets:
                for first in range(0, len(persons), _AT_ONCE):
                    yield self._posteriors(group, persons[first : first + _AT_ONCE])

    def _on_plane(self, group: int) -> bool:
        """A trial step can take a correlation beyond what the grids resolve."""
        if len(self.scales) != 2 or self.method is Method.PROPAGATED:
            return False
        return self.grids[1].resolves(self.normals.precisions[group, 1, 1] ** -0.5)

    def _posteriors(self, group: int, persons: np.ndarray) -> Posteriors:
        means = np.ascontiguousarray(self.prior_means[:, persons].T)
        if len(self.scales) == 1:
            sd = self.normals.sds[group, 0]
            mass, sums = self._weighed(0, persons, sd)
            logs = sums[:, 0] + np.log(sums[:, 1] / (sd * np.sqrt(2 * np.pi)))
            return Posteriors(group, persons, [mass], logs, sums[:, 2:3] - means, sums[:, 3:, None])
        weighed = [self._weighed(k, persons, np.inf) for k in range(len(self.scales))]
        join = over_plane if self._on_plane(group) else propagate
        likelihoods, peaks = [mass for mass, _ in weighed], sum(sums[:, 0] for _, sums in weighed)
        covariance = self.normals.covariances[group]
        masses, logs, residuals, spread = join(likelihoods, self.grids, means, covariance)
        if len(self.scales) > 2 and self.method is Method.BEST:
            more, shifts, wider = correct(masses, self.grids, means + residuals, spread)
            logs, residuals, spread = logs + more, residuals + shifts, spread + wider
        return Posteriors(group, persons, masses, logs + peaks, residuals, spread)

    def _weighed(self, k: int, persons: np.ndarray, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """The results of `weigh_nodes` for one scale. An infinite SD gives the likelihood."""
        patterns, grid = self.scales[k].patterns, self.grids[k]
        mass, sums = np.empty((len(persons), len(grid.nodes))), np.empty((len(persons), 4))
        prior = (grid.nodes, grid.log_weights, self.prior_means[k], sd)
        weigh_nodes(self.tables[k], patterns.starts, patterns.given, persons, *prior, mass, sums)
        return mass, sums
