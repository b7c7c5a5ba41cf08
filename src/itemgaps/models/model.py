"""The analysis to come, as methods and analyses see it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from itemgaps.data.dataset import Dataset, Table
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.matrix import coded_terms, grouping_factors
from itemgaps.formula.variables import with_expressions

if TYPE_CHECKING:
    from itemgaps.data.items import ItemParameters
    from itemgaps.formula.parse import Formula
    from itemgaps.models.conditioning.regression import Regression
    from itemgaps.models.mixed.covariance import StandardErrors
    from itemgaps.models.mixed.design import MixedDesign
    from itemgaps.models.mixed.fit import MixedFit
    from itemgaps.models.population.draws import Conditions, Draw


@dataclass(frozen=True, eq=False)
class _Prepared:
    """A design, with what it was made from."""

    parts: tuple[object, ...]
    observed: np.ndarray
    used: np.ndarray | None  # None for all
    design: MixedDesign

    def serves(self, data: Dataset) -> bool:
        """Whether `data` differ at most in the values of their scores."""
        same_parts = all(map(operator.is_, self.parts, _parts(data)))
        return same_parts and np.array_equal(self.observed, data.observed)


def _parts(data: Dataset) -> tuple[object, ...]:
    return data.person, data.item, data.persons, data.items, data.responses


class Model:
    """The mixed model's formula, or the calibrated items, or both.

    A function in place of the `items` calibrates them, when they are first asked for.
    """

    def __init__(
        self,
        formula: Formula | None = None,
        items: ItemParameters | Callable[[], ItemParameters] | None = None,
    ) -> None:
        self.formula, self._items = formula, items
        self._last: list[_Prepared] = []
        self._regressions: list[tuple[Dataset, Table, Regression]] = []

    @property
    def items(self) -> ItemParameters | None:
        if callable(self._items):
            self._items = self._items()
        return self._items

    @property
    def converged(self) -> bool:
        """False where the items have been calibrated, and without reaching the maximum."""
        return self._items is None or callable(self._items) or self._items.converged

    def regress(self, data: Dataset, variables: Sequence[str] | None = None) -> Regression:
        """The latent regression on person columns, by default all, with the items held fixed.

        Data sets that differ only in those columns, as draws of them do, share one likelihood.
        """
        from itemgaps.models.conditioning.regression import refit, regress  # brings numba

        if self.items is None:
            raise InputError("Conditioning needs calibrated items: add model.calibration.")
        background, weights = data.background(variables), data.weights
        known = self._regressions
        if known and known[0][0].score is data.score and known[0][0].sampling is data.sampling:
            for _, columns, regression in known:
                if _same_columns(columns, background):
                    return regression
            known[1:] = [(data, background, refit(known[0][2], background, weights))]
            return known[1][2]
        regression = regress(data, self.items, background, weights)
        self._regressions[:] = [(data, background, regression)]
        return regression

    @property
    def scales(self) -> list[Model]:
        """A model for each scale of the items."""
        return self._several_scales or [self]

    @cached_property
    def _several_scales(self) -> list[Model]:
        if self.items is None or len(self.items.scales) == 1:
            return []
        return [Model(self.formula, self.items.of_scale(name)) for name in self.items.scales]

    def plausible_values(
        self, data: Dataset, conditions: Conditions, rng: np.random.Generator, count: int = 5
    ) -> Iterator[Draw]:
        """Draws of every scale with the items held fixed: without end, but `count` at a time."""
        from itemgaps.models.population.draws import population_draws  # brings numba

        starts = repeat(self.starts(data, conditions))
        return population_draws(starts, conditions, data.weights, rng, count)

    def starts(self, data: Dataset, conditions: Conditions) -> list[Regression]:
        """Each scale's latent regression, from which `population_draws` sets out."""
        variables = list(conditions.background) if conditions.only else []
        return [scale.regress(data, variables) for scale in self.scales]

    def fit(
        self,
        data: Dataset,
        se: StandardErrors = "hessian",
        tolerance: float = 1e-4,
        *,
        many: bool = False,
        near: MixedFit | None = None,
    ) -> MixedFit:
        """Fit the formula to the responses that have a score and all their covariates.

        Data sets that differ only in their scores, as imputations do, share one design.
        `fit_mixed` explains the other arguments.
        """
        from itemgaps.models.mixed.fit import fit_mixed  # brings numba

        prepared = next((own for own in tuple(self._last) if own.serves(data)), None)
        if prepared is None:
            self._last.clear()  # to free its memory first
            self._last[:] = [prepared := self._prepare(data)]
        used = prepared.used
        scores = data.score if used is None else data.score.compress(used)
        if scores.max() > 1:
            raise InputError(f"The mixed model takes scores 0 and 1, and found a {scores.max()}.")
        return fit_mixed(prepared.design, scores, se, tolerance, many, near)

    def _prepare(self, given: Dataset) -> _Prepared:
        from itemgaps.models.mixed.design import prepare

        formula = self._formula_for_scores(given)
        data, observed = with_expressions(given, formula), given.observed
        used = observed & data.complete(formula.variables)
        n = int(np.count_nonzero(used))
        if n == 0:
            raise EstimationError("No response is left that has a score and all its covariates.")
        whole = n == len(used)
        lookup = (data if whole else data.select(used)).column
        terms = coded_terms(formula.terms, lookup, n)
        design = prepare(terms, grouping_factors(formula.groups, lookup))
        return _Prepared(_parts(given), observed, None if whole else used, design)

    def _formula_for_scores(self, data: Dataset) -> Formula:
        if self.formula is None:
            raise InputError("The mixed model needs a formula.")
        response = self.formula.response
        if response != "score" and response in (*data.persons, *data.items, *data.responses):
            raise InputError(
                f"The mixed model explains the scores, and {response!r} is a covariate. "
                "Write `score ~ ...`."
            )
        return self.formula


def _same_columns(first: Table, second: Table) -> bool:
    return list(first) == list(second) and all(first[name] is second[name] for name in first)
