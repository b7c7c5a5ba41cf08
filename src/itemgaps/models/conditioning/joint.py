"""Missing background values and ability, drawn together by Gibbs sampling.

The joint distribution is a sequence of regressions (Ibrahim, Lipsitz and Chen 1999): each
incomplete variable on the complete ones and on those before it, and last ability on them all.
Discrete variables come first, so that a continuous one's full conditional is normal.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from itemgaps.data.dataset import Table
from itemgaps.errors import InputError
from itemgaps.models.conditioning.background import Background
from itemgaps.models.conditioning.incomplete import Incomplete, filled, incomplete
from itemgaps.models.conditioning.regression import WEAK_PRIOR, Regression
from itemgaps.models.conditioning.sequence import Multinomial, Normal, softmax
from itemgaps.models.irt.diagnosis import LEAST_SD
from itemgaps.models.predictors import Predictors, two_valued

MOST_LOGIT_COEFFICIENTS = 4000
# In residual SDs. The prior on a dummy keeps the mean of a tiny or perfect group finite.
_DUMMY_PRIOR_SD = 2.5
_FLAT_PRIOR_SD = 100.0
_AUTOCORRELATION = 0.05
_SWEEPS = (3, 60)
_ABILITY = -1  # its row of the columns, and its model: it comes last in the sequence


def joint_draws(
    start: Regression, weights: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[Table, np.ndarray]]:
    """Without end: the incomplete variables, completed, and an ability for each person.

    `start` is the regression on the dummy-coded variables, which is the whole model where no
    value is missing.
    """
    prepared = start.background
    if not incomplete(prepared.modelled):
        while True:
            yield prepared.completed({}), start.draw(rng)
    chain = _Chain(prepared.modelled, weights, rng, start)
    reliability = 1 - np.average(start.variances, weights=weights) / start.sd**2
    for _ in chain.run(max(reliability, 0.0)):
        yield prepared.completed(chain.completed()), chain.ability()


def background_draws(
    background: Table, weights: np.ndarray, rng: np.random.Generator
) -> Iterator[Table]:
    """Without end: the incomplete variables, completed from the background alone."""
    prepared = Background.of(background, weights)
    if not incomplete(prepared.modelled):
        while True:
            yield prepared.completed({})
    chain = _Chain(prepared.modelled, weights, rng, None)
    for _ in chain.run(1.0):
        yield prepared.completed(chain.completed())


class _Chain:
    """The sampler's state. Sampling weights are scaled to Kish's effective sample size."""

    def __init__(
        self,
        background: Table,
        weights: np.ndarray,
        rng: np.random.Generator,
        start: Regression | None,
    ) -> None:
        self.rng = rng
        self.likelihood = start.likelihood if start else None
        self.weights = weights * weights.sum() / (weights @ weights)
        names = incomplete(background)
        found = [Incomplete.of(name, background[name]) for name in names]
        self.variables = sorted(found, key=lambda v: (not len(v.levels), len(v.missing)))
        complete = Predictors.of({n: c for n, c in background.items() if n not in names}, weights)
        self.n_complete = len(complete.names)
        ends = np.cumsum([self.n_complete, *(v.coding.shape[1] for v in self.variables)])
        self.rows = [slice(*pair) for pair in pairwise(ends)]
        self.columns = np.zeros((ends[-1] + bool(start), len(weights)))
        self.columns[: self.n_complete] = complete.matrix[complete.row].T
        self.products = np.zeros((len(self.columns),) * 2)
        self.products[: self.n_complete, : self.n_complete] = complete.gram(self.weights)
        self.discrete: list[Multinomial] = []
        for variable, rows in zip(self.variables, self.rows, strict=True):
            if len(variable.levels):
                self.discrete.append(self._start_discrete(variable, rows))
            else:
                self.columns[rows] = (variable.hot_deck(rng) - variable.centre) / variable.scale
        prior_sds = np.where(two_valued(self.columns.T), _DUMMY_PRIOR_SD, _FLAT_PRIOR_SD)
        if start:
            self.columns[_ABILITY] = start.draw(rng)
            prior_sds[: self.n_complete][np.isin(complete.names, start.shrunk_names)] = WEAK_PRIOR
        continuous = range(ends[len(self.discrete)], len(self.columns))
        self.normal = [Normal(self.columns, own, prior_sds[:own]) for own in continuous]

    def _start_discrete(self, variable: Incomplete, rows: slice) -> Multinomial:
        if (size := (len(variable.levels) - 1) * rows.start) > MOST_LOGIT_COEFFICIENTS:
            raise InputError(
                f"{variable.name!r} has missing values and {len(variable.levels)} levels, so its "
                f"model has {size:,} coefficients. The limit is {MOST_LOGIT_COEFFICIENTS:,}. "
                "Merge levels, or use dummy coding."
            )
        codes = np.searchsorted(variable.levels, variable.hot_deck(self.rng))
        self.columns[rows] = variable.coding[codes].T
        return Multinomial(self.columns, rows.start, codes, self.weights)

    def run(self, reliability: float) -> Iterator[None]:
        """Pause after a burn-in, and then whenever the chain has forgotten its last pause.

        A sweep forgets at the rate of the largest fraction of missing information (Schafer 1997,
        section 4.3), which is highest for the variance of an unreliably measured ability.
        """
        known = 1 - max(len(v.missing) for v in self.variables) / len(self.weights)
        forgetting = -np.log1p(-max(known * reliability**2, 1e-3))
        sweeps = int(np.clip(np.ceil(-np.log(_AUTOCORRELATION) / forgetting), *_SWEEPS))
        for sweep in range(sweeps + 2):
            self._sweep(refresh=sweep < 3)
        while True:
            for sweep in range(sweeps):
                self._sweep(refresh=sweep == 0)
            yield

    def ability(self) -> np.ndarray:
        return self.columns[_ABILITY].copy()

    def completed(self) -> Table:
        table = {}
        for k, (variable, rows) in enumerate(zip(self.variables, self.rows, strict=True)):
            if len(variable.levels):
                drawn = variable.levels[self.discrete[k].codes[variable.missing]]
            else:
                standardised = self.columns[rows.start, variable.missing]
                drawn = variable.centre + variable.scale * standardised
            table[variable.name] = filled(variable.column, variable.missing, drawn)
        return table

    def _sweep(self, *, refresh: bool) -> None:
        changing = slice(self.n_complete, None)
        self.products[changing] = (self.columns[changing] * self.weights) @ self.columns.T
        self.products[:, changing] = self.products[changing].T
        for logit in self.discrete:
            logit.redraw(self.rng, refresh=refresh)
        for normal in self.normal:
            normal.redraw(self.products, self.weights.sum(), self.rng)
        for k, variable in enumerate(self.variables):
            draw = self._draw_discrete if len(variable.levels) else self._draw_continuous
            rows, persons = self.rows[k], variable.missing
            values = draw(k)
            change = values - self.columns[rows, persons]
            self.columns[rows, persons] = values
            for later in self._after(k):
                later.follow(persons, rows, change)
        if self.likelihood:
            model = self.normal[_ABILITY]
            sd = max(model.sd, LEAST_SD * self.likelihood.sd)
            self.likelihood = self.likelihood.resolving(sd)
            order = np.argsort(model.fitted)
            self.columns[_ABILITY] = self.likelihood.draw(model.fitted, sd, order, self.rng)

    def _after(self, k: int) -> list[Multinomial | Normal]:
        models: list[Multinomial | Normal] = [*self.discrete, *self.normal]
        return models[k + 1 :]

    def _draw_discrete(self, k: int) -> np.ndarray:
        """Weigh each level by its own model and by every later one."""
        variable, model = self.variables[k], self.discrete[k]
        persons, coding = variable.missing, variable.coding
        logits = model.fitted[:, persons]
        for later in self._after(k):
            logits += later.log_density(persons, self.rows[k], coding)
        below = np.cumsum(softmax(logits)[:-1], axis=0)
        model.codes[persons] = np.sum(below < self.rng.random(len(persons)), axis=0)
        return coding[model.codes[persons]].T

    def _draw_continuous(self, k: int) -> np.ndarray:
        """The product of the variable's own normal density and those of the later models."""
        persons = self.variables[k].missing
        model, *rest = self.normal[k - len(self.discrete) :]
        precision, pull = model.sd**-2, -model.residuals(persons) / model.sd**2
        for later in rest:
            slope = later.coefficients[model.own]
            precision += (slope / later.sd) ** 2
            pull += slope * later.residuals(persons) / later.sd**2
        noise = self.rng.standard_normal(len(persons)) / np.sqrt(precision)
        return (self.columns[model.own, persons] + pull / precision + noise)[None]
