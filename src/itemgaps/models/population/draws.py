"""Plausible values from the population model, with the missing background values."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from itemgaps.data.dataset import Table, incomplete
from itemgaps.models.conditioning.regression import Regression
from itemgaps.models.irt.diagnosis import LEAST_SD
from itemgaps.models.population.gaps import Gaps
from itemgaps.models.population.model import SCREENED, Population

_AUTOCORRELATION = 0.05
_SWEEPS_APART = (4, 80)


class Draw(NamedTuple):
    """The abilities (scale, person), and those background variables whose gaps were drawn."""

    abilities: np.ndarray
    completed: Table


@dataclass(frozen=True, eq=False)
class Conditions:
    """What ability is conditioned on; see `Population`. With `complete`, the gaps of the background
    are drawn too, but for those `not_asked`."""

    background: Table
    named: Collection[str] = ()
    group: str | None = None
    not_asked: Mapping[str, np.ndarray] = field(default_factory=dict)
    only: bool = False
    complete: bool = True

    @classmethod
    def alone(cls, background: Table, **others: Any) -> Conditions:
        """The latent regression on these variables, and nothing else."""
        return cls(background, background.keys(), only=True, **others)


def population_draws(
    starts: Sequence[Regression],
    conditions: Conditions,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Draw]:
    """Draws without end. `starts` has each scale's latent regression: under `conditions.only` on
    their background, and otherwise on any variables."""
    background, gaps = conditions.background, None
    if conditions.complete and incomplete(background):
        gaps = Gaps(background, weights, conditions.not_asked)
    while conditions.only and len(starts) == 1 and not (gaps or conditions.group):
        yield Draw(starts[0].draw(rng)[None], {})
    population = Population(
        gaps.modelled if gaps else background,
        weights,
        len(starts),
        rng,
        variances=[start.likelihood.sd**2 for start in starts],
        named=conditions.named,
        group=conditions.group,
        not_asked=conditions.not_asked,
        only=conditions.only,
    )
    for abilities in _Chain(starts, population).run():
        yield Draw(abilities, gaps.draw(rng, (abilities, population)) if gaps else {})


class _Chain:
    """Gibbs sampling: the population given the abilities, then each scale given the rest."""

    def __init__(self, starts: Sequence[Regression], population: Population) -> None:
        self.population, self.likelihoods = population, [start.likelihood for start in starts]
        self.abilities = np.array([start.draw(population.rng) for start in starts])
        self.everyone = np.arange(self.abilities.shape[1])
        self.informations = [_information(start) for start in starts]
        self.sds = [np.ones(1) for _ in starts]

    def run(self) -> Iterator[np.ndarray]:
        """The abilities after a burn-in, and then whenever the chain has forgotten the last."""
        sweeps = 0
        while sweeps < SCREENED or sweeps < SCREENED + self._sweeps_apart():
            self._sweep()
            sweeps += 1
        apart = self._sweeps_apart()
        while True:
            for _ in range(apart):
                self._sweep()
            yield self.abilities.copy()

    def _sweep(self) -> None:
        self.population.update(self.abilities)
        for k, likelihood in enumerate(self.likelihoods):
            means, sds = self.population.prior(k, self.abilities)
            self.sds[k] = sds = np.maximum(sds, LEAST_SD * likelihood.sd)
            self.likelihoods[k] = likelihood = likelihood.resolving(sds.min())
            self.abilities[k] = likelihood.draw(means, sds, self.everyone, self.population.rng)

    def _sweeps_apart(self) -> int:
        """A sweep forgets at the rate of the largest fraction of missing information (Schafer 1997,
        section 4.3). That is the residual variance's: one less the squared reliability."""
        ratios = [sds**2 * own for sds, own in zip(self.sds, self.informations, strict=True)]
        known = min(np.mean((ratio / (1 + ratio)) ** 2) for ratio in ratios)
        forgetting = -math.log1p(-min(max(known, 1e-3), 0.99))
        return int(np.clip(math.ceil(-math.log(_AUTOCORRELATION) / forgetting), *_SWEEPS_APART))


def _information(start: Regression) -> np.ndarray:
    """The precision that each person's scores add to the prior's."""
    return np.maximum(1 / np.maximum(start.variances, 1e-12) - start.sd**-2, 0.0)
