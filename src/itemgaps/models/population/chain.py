"""The Markov chain of the population model and the abilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from itemgaps.cores import stop_if_abandoned
from itemgaps.models.conditioning.regression import Regression
from itemgaps.models.irt.diagnosis import LEAST_SD
from itemgaps.models.population.gaps import Gaps
from itemgaps.models.population.model import SCREENED, Population

if TYPE_CHECKING:
    from itemgaps.models.population.draws import Conditions

_AUTOCORRELATION = 0.05
_SWEEPS_APART = (4, 80)


class Chain:
    """Gibbs sampling: the population given the abilities, then each scale given the rest."""

    def __init__(
        self,
        start: Sequence[Regression],
        conditions: Conditions,
        gaps: Gaps | None,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        scores = np.sum([scale.means for scale in start], axis=0)
        self.population = Population(
            gaps.modelled if gaps else conditions.background,
            weights,
            len(start),
            rng,
            variances=[scale.likelihood.sd**2 for scale in start],
            named=conditions.named,
            group=conditions.group,
            not_asked=conditions.not_asked,
            expected=gaps.expected(scores) if gaps else None,
            only=conditions.only,
        )
        self.start, self.likelihoods = list(start), [scale.likelihood for scale in start]
        self.abilities = np.array([scale.draw(rng) for scale in start])
        self.everyone = np.arange(len(weights))
        self.informations = [information(scale) for scale in start]
        self.sds = [np.ones(1) for _ in start]
        while (done := self.population.updates) < SCREENED or done < SCREENED + self._apart():
            self._sweep()
        self.apart = self._apart()

    def next(self, start: Sequence[Regression]) -> np.ndarray:
        """The abilities given these scores, once the chain has forgotten the last ones."""
        if list(start) != self.start:
            self.start, self.likelihoods = list(start), [scale.likelihood for scale in start]
        for _ in range(self.apart):
            self._sweep()
        return self.abilities.copy()

    def _sweep(self) -> None:
        stop_if_abandoned()
        self.population.update(self.abilities)
        for k, likelihood in enumerate(self.likelihoods):
            means, sds = self.population.prior(k, self.abilities)
            self.sds[k] = sds = np.maximum(sds, LEAST_SD * likelihood.sd)
            self.likelihoods[k] = likelihood = likelihood.resolving(sds.min())
            self.abilities[k] = likelihood.draw(means, sds, self.everyone, self.population.rng)

    def _apart(self) -> int:
        """The sweeps between two draws. One forgets at the rate of the largest fraction of missing
        information (Schafer 1997, section 4.3): a variance's, 1 - reliability^2."""
        ratios = [sds**2 * own for sds, own in zip(self.sds, self.informations, strict=True)]
        known = min(np.mean((ratio / (1 + ratio)) ** 2) for ratio in ratios)
        forgetting = -math.log1p(-min(max(known, 1e-3), 0.99))
        return int(np.clip(math.ceil(-math.log(_AUTOCORRELATION) / forgetting), *_SWEEPS_APART))


def information(start: Regression) -> np.ndarray:
    """The precision that each person's scores add to the prior's."""
    return np.maximum(1 / np.maximum(start.variances, 1e-12) - start.sd**-2, 0.0)
