"""Draws of the persons' missing covariates that agree with the mixed model of the scores.

Each variable's values are proposed from its regression on the others, and accepted by the model's
own likelihood (Bartlett, Seaman, White and Carpenter 2015). So interactions, expressions and
effects that differ between items all keep their size.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from itemgaps.cores import stop_if_abandoned
from itemgaps.data.dataset import Dataset, Table, is_missing
from itemgaps.data.grouped import shared_values
from itemgaps.data.residuals import mean_residuals
from itemgaps.formula.matrix import grouping_factors
from itemgaps.formula.parse import Formula
from itemgaps.formula.syntax import names_in
from itemgaps.formula.variables import with_expressions
from itemgaps.methods.linear import LinearPredictor
from itemgaps.models.mixed.fit import MixedFit
from itemgaps.models.mixed.posterior.sampler import Posterior
from itemgaps.models.model import Model
from itemgaps.models.population.gaps import Gaps
from itemgaps.models.population.proposals import Proposals
from itemgaps.models.population.variable import Variable
from itemgaps.options import Count, Shifting

_TOLERANCE = 0.05  # in standard errors: the fit is only where the posterior's chain starts
_PROPOSALS = 6
_LEFT_OF_THE_START, _AUTOCORRELATION = 0.01, 0.15
_MOST_SWEEPS = 30
_SCORES = ""  # a name that no column of a formula has
_INFORMATION = 0.2  # of one response about its logit


def covariate_imputation(
    data: Dataset, model: Model, rng: np.random.Generator, *, imputations: Count = 5
) -> Iterator[Dataset]:
    """Draw the persons' missing covariates together with ability, and skip gaps in the scores."""
    if model.formula and drawn_covariates(data, model.formula):
        yield from islice(covariate_draws(data, model.formula, rng), imputations)
    else:
        yield data


def drawn_covariates(data: Dataset, formula: Formula) -> dict[str, int]:
    """The covariates that would be drawn, each with the number of answering persons who lack it."""
    columns = _person_columns(data, formula)
    gappy = [name for name, column in columns.items() if is_missing(column).any()]
    if not gappy:
        return {}
    never, answered = _never_drawn(data, formula), data.count_scores() > 0
    lacking = {name: Variable(name, columns[name], never.get(name)).missing for name in gappy}
    return {name: n for name, rows in lacking.items() if (n := int(answered[rows].sum()))}


def covariate_draws(data: Dataset, formula: Formula, rng: np.random.Generator) -> Iterator[Dataset]:
    """Without end: `data` with the formula's person covariates completed, and its expressions.

    Values that were not asked stay missing, and so do the levels of random intercepts.
    """
    chain = _Chain(data, formula, rng)
    sweeps = chain.sweeps_to_leave(_LEFT_OF_THE_START)
    while True:
        for _ in range(sweeps):
            chain.sweep()
        yield chain.completed(chain.everyone)
        sweeps = chain.sweeps_to_leave(_AUTOCORRELATION)


def _computed(data: Dataset, formula: Formula) -> set[str]:
    """The expressions whose columns the data hold. Any other is a column of the user's."""
    present = {*data.persons, *data.items, *data.responses}
    return {name for name, tree in formula.expressions.items() if present >= set(names_in(tree))}


def _person_columns(data: Dataset, formula: Formula) -> Table:
    """The person columns that the formula reads, but for the id."""
    names = formula.columns(data.persons.keys() - _computed(data, formula))
    ids = data.persons[data.person_id]
    return {name: data.persons[name] for name in names if data.persons.get(name, ids) is not ids}


def _never_drawn(data: Dataset, formula: Formula) -> dict[str, np.ndarray]:
    grouping = formula._replace(terms=()).columns()
    return {**data.not_asked, **dict.fromkeys(grouping, np.ones(data.n_persons, dtype=bool))}


def _with_nested_groups(columns: Table, formula: Formula) -> Table:
    """The columns, and a factor for each (1|country:school) of them."""
    terms = [term for term in formula.groups if len(term) > 1 and columns.keys() >= set(term)]
    whole = [term for term in terms if not any(is_missing(columns[name]).any() for name in term)]
    return {**columns, **grouping_factors(whole, columns.__getitem__)}


class _Chain:
    """Gibbs sampling: the mixed model given the covariates, then each covariate given the rest."""

    def __init__(self, data: Dataset, formula: Formula, rng: np.random.Generator) -> None:
        self.formula, self.rng = formula, rng
        columns = _with_nested_groups(_person_columns(data, formula), formula)
        # The first draws are from a regression on the scores, which later leave it to the model.
        start = {**columns, _SCORES: mean_residuals(data)}
        self.gaps = Gaps(start, np.ones(data.n_persons), _never_drawn(data, formula))
        self.gaps.draw(rng)
        self.proposals = [Proposals(self.gaps, k, columns) for k in range(len(self.gaps.equations))]
        stale = _computed(data, formula)
        persons, responses = (
            {name: column for name, column in table.items() if name not in stale}
            for table in (data.persons, data.responses)
        )
        self.everyone = replace(data, persons=persons, responses=responses)
        usable = data.observed & self.completed(self.everyone).complete(formula.variables)
        self.used = self.everyone if usable.all() else self.everyone.select(usable)
        self.fit: MixedFit | None = None
        self.groups = grouping_factors(formula.groups, self.completed(self.used).column)
        lacking = np.zeros(data.n_persons, dtype=bool)
        for proposals in self.proposals:
            lacking[proposals.variable.missing] = True
        self.rows = np.flatnonzero(lacking[self.used.person])
        self.intercepts = [self._intercept_within(p.unit) for p in self.proposals]

    def _intercept_within(self, unit: np.ndarray) -> str | None:
        """The coarsest random intercept whose levels each lie in one `unit`."""
        of_response = unit.astype(np.int32)[self.used.person]
        groups = sorted(self.groups.items(), key=lambda pair: len(pair[1].levels))
        within = (name for name, g in groups if shared_values(g.codes, of_response) is not None)
        return next(within, None)

    def completed(self, data: Dataset) -> Dataset:
        """`data` with the current draws."""
        drawn = {p.variable.name: p.variable.completed() for p in self.proposals}
        return with_expressions(data.with_person_columns(self.gaps.restored(drawn)), self.formula)

    def sweeps_to_leave(self, share: float) -> int:
        """A sweep keeps the fraction of missing information of what was before (Schafer 1997,
        section 4.3). That may be twice the rate of gaps, if they lie at one end of ability."""
        rates = [len(p.variable.missing) / len(p.unit) for p in self.proposals]
        kept = np.clip(1 - (1 - max(rates, default=0.0)) ** 2, 1e-3, 0.99)
        return min(int(np.ceil(np.log(share) / np.log(kept))), _MOST_SWEEPS)

    def sweep(self) -> None:
        if not self.proposals:
            return
        stop_if_abandoned()
        state = _State(self, self.completed(self.used))
        for proposals, intercept in zip(self.proposals, self.intercepts, strict=True):
            variable = proposals.variable
            move = _Move(state, proposals.unit, variable.missing, intercept)
            for values in proposals.draw(_PROPOSALS, self.rng):
                before = variable.current[variable.missing]
                variable.current[variable.missing] = values
                accepted = move.judge(self.completed(self.used), self.rng)
                variable.current[variable.missing] = np.where(accepted, values, before)


class _State:
    """A draw of the mixed model's parameters and effects, and from it the logits of the responses
    of those who lack a covariate."""

    def __init__(self, chain: _Chain, data: Dataset) -> None:
        self._formula, self._rows = chain.formula, chain.rows
        fit = chain.fit = Model(chain.formula).fit(data, "conditional", _TOLERANCE, near=chain.fit)
        terms = LinearPredictor(data, chain.formula, Shifting()).terms
        posterior = Posterior(fit, data.score, terms, chain.groups)
        draw = posterior.draw(chain.rng, posterior.enough_sweeps)
        self.coefficients = draw.coefficients
        self.effects = dict(zip(fit.variances, draw.effects, strict=True))
        self.variances = dict(zip(fit.variances, draw.variances, strict=True))
        self.person, self.scores = data.person[chain.rows], data.score[chain.rows]
        self.levels = {name: group.codes[chain.rows] for name, group in chain.groups.items()}
        self.fixed = terms(chain.rows).predict(draw.coefficients)
        self.logits = self.fixed + sum(self.effects[g][own] for g, own in self.levels.items())

    def fixed_in(self, data: Dataset, rows: np.ndarray) -> np.ndarray:
        """The fixed part of some of these logits, under other covariates."""
        terms = LinearPredictor(data, self._formula, Shifting()).terms(self._rows[rows])
        if len(terms.names) != len(self.coefficients):  # a rare condition came or went
            return np.full(len(rows), np.nan)
        return terms.predict(self.coefficients)


class _Move:
    """Metropolis steps for one variable, each accepted or not in every `unit` by itself.

    The scores pin down a person's ability, and would refuse nearly any new covariate. So the random
    intercept of the person (or school) takes up the change in the mean logit, as far as its prior
    is the weaker of the two.
    """

    def __init__(
        self, state: _State, unit: np.ndarray, lacking: np.ndarray, intercept: str | None
    ) -> None:
        self.state, self.lacking, self.n_units = state, unit[lacking], unit.max() + 1
        self.rows = np.flatnonzero(np.isin(state.person, lacking))
        self.unit, self.scores = unit[state.person[self.rows]], state.scores[self.rows]
        self.logs = _log_likelihoods(state.logits[self.rows], self.scores)
        # Without such an intercept, one without variance stands in.
        self.level, self.effects, self.variance = self.unit, np.zeros(self.n_units), 1e-12
        if intercept:
            self.level = state.levels[intercept][self.rows]
            self.effects, self.variance = state.effects[intercept], state.variances[intercept]
        self.owner = np.zeros(len(self.effects), dtype=np.intp)
        self.owner[self.level] = self.unit
        sizes = np.bincount(self.level, minlength=len(self.effects))
        self.share_of_sum = 1 / (sizes + 1 / (_INFORMATION * self.variance))

    def judge(self, proposed: Dataset, rng: np.random.Generator) -> np.ndarray:
        """Whether each lacking person keeps the proposed value. The state follows."""
        state, rows = self.state, self.rows
        change = state.fixed_in(proposed, rows) - state.fixed[rows]
        taken_up = np.bincount(self.level, change, len(self.effects)) * self.share_of_sum
        after = state.logits[rows] + change - taken_up[self.level]
        logs = _log_likelihoods(after, self.scores)
        prior = taken_up * (self.effects - taken_up / 2) / self.variance
        gain = np.bincount(self.unit, logs - self.logs, self.n_units)
        gain = gain + np.bincount(self.owner, prior, self.n_units)
        accepted = -rng.standard_exponential(self.n_units) < gain
        moved = accepted[self.unit]
        state.logits[rows[moved]], self.logs[moved] = after[moved], logs[moved]
        state.fixed[rows[moved]] += change[moved]
        self.effects -= np.where(accepted[self.owner], taken_up, 0.0)
        return accepted[self.lacking]


def _log_likelihoods(logits: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return scores * logits - np.maximum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
