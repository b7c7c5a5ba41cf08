"""An imputation model's linear predictor, on any of the responses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.formula.coding import as_factor
from itemgaps.formula.matrix import (
    CodedTerm,
    FixedTerms,
    coded_terms,
    fixed_terms,
    grouping_factors,
)
from itemgaps.formula.parse import Formula
from itemgaps.methods.draws import log_odds_ratios
from itemgaps.options import Shifting

# A sparse log has many more gaps than scores, so their design is never held all at once.
_BLOCK = 1 << 18

_Block = tuple[np.ndarray, FixedTerms, list[np.ndarray]]


class LinearPredictor:
    """A formula on complete covariates, coded alike for the observed scores and for the gaps."""

    def __init__(self, data: Dataset, formula: Formula, shifting: Shifting) -> None:
        self._data, self._formula, self._shifting = data, formula, shifting
        examples = [_of_each_level(data, name) for name in formula.fixed_variables]
        self._with_every_level = np.concatenate([np.zeros(0, dtype=np.intp), *examples])

    @cached_property
    def groups(self) -> dict[str, Factor]:
        return grouping_factors(self._formula.groups, self._data.column)

    def terms(self, responses: np.ndarray) -> FixedTerms:
        """The fixed terms of some responses, with the columns that all responses would give."""
        rows = np.concatenate((responses, self._with_every_level))
        terms = fixed_terms(self._formula.terms, partial(self._data.column, rows=rows), len(rows))
        column = np.ascontiguousarray(terms.column[:, : len(responses)])
        value = np.ascontiguousarray(terms.value[:, : len(responses)])
        return replace(terms, column=column, value=value)

    def coded(self, responses: np.ndarray) -> Iterator[CodedTerm]:
        """`terms`, one at a time."""
        rows, n = np.concatenate((responses, self._with_every_level)), len(responses)
        terms = coded_terms(self._formula.terms, partial(self._data.column, rows=rows), len(rows))
        return (CodedTerm(term.names, term.column[:n], term.value[:n]) for term in terms)

    def patterns(self, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One response for each distinct row of the design, and each response's place among them.

        Where there would be few repeats, every response stands for itself.
        """
        data, names = self._data, self._formula.variables
        if all(name in data.persons or name in data.items for name in names):
            by_person, person_kinds = _kinds(data.persons, data.person_id, names)
            by_item, item_kinds = _kinds(data.items, data.item_id, names)
            if person_kinds * item_kinds < len(responses):
                cell = (by_person * item_kinds).take(data.person.take(responses))
                cell += by_item.take(data.item.take(responses))
                examples, occurs = _examples(cell, person_kinds * item_kinds)
                return responses[examples], (np.cumsum(occurs) - 1).take(cell)
        return responses, np.arange(len(responses))

    def scores(
        self,
        coefficients: np.ndarray,
        effects: Sequence[np.ndarray],
        rng: np.random.Generator | None,
    ) -> np.ndarray:
        """All scores, with the gaps drawn from their logits or, without `rng`, rounded."""
        score = self._data.score.copy()
        blocks = self._kept if len(score) <= _BLOCK else self._blocks()
        for gaps, terms, levels in blocks:
            logit = terms.predict(coefficients)
            for effect, level in zip(effects, levels, strict=True):
                logit += effect.take(level)
            if self._shifting.shifts:
                logit -= log_odds_ratios(score[gaps], self._shifting)
            uniform = 0.5 if rng is None else rng.random(len(gaps))
            score[gaps] = uniform * (1 + np.exp(-np.maximum(logit, -700))) <= 1
        return score

    @cached_property
    def _kept(self) -> list[_Block]:
        return list(self._blocks())

    def _blocks(self) -> Iterator[_Block]:
        for start in range(0, len(self._data.score), _BLOCK):
            gaps = start + np.flatnonzero(self._data.score[start : start + _BLOCK] < 0)
            levels = [group.codes.take(gaps) for group in self.groups.values()]
            yield gaps, self.terms(gaps), levels


def _of_each_level(data: Dataset, name: str) -> np.ndarray:
    """A response for each level of a factor, and none for a number."""
    if not isinstance(data.column(name, np.zeros(0, dtype=np.intp)), Factor):
        return np.zeros(0, dtype=np.intp)
    rows = np.unique(data.starts)[:-1] if name in data.persons else np.arange(len(data.score))
    column = as_factor(data.column(name, rows))
    return rows[_examples(column.codes, len(column.levels))[0]]


def _examples(codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A position of each code that occurs, and which of the `count` codes do."""
    position = np.full(count, -1)
    position[codes] = np.arange(len(codes))
    return position[position >= 0], position >= 0


def _kinds(table: Table, id_name: str, names: Sequence[str]) -> tuple[np.ndarray, int]:
    """Each row's combination of the table's columns among `names`, and their number."""
    size = len(table[id_name])
    if id_name in names:
        return np.arange(size), size
    kind, count = np.zeros(size, dtype=np.intp), 1
    for column in (table[name] for name in names if name in table):
        values = column.codes if isinstance(column, Factor) else column
        pairs = kind + 1j * values  # as complex numbers, pairs sort much faster than as rows
        distinct, kind = np.unique(pairs, return_inverse=True)
        count = len(distinct)
    return kind, count
