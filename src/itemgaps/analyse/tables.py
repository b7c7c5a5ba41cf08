"""The tables of a summary in one draw. `summarise` and a study's analyses both come from here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from itemgaps.analyse.linear_regression import Regression, regress
from itemgaps.analyse.survey.estimator import Statistics
from itemgaps.analyse.survey.groups import Groups
from itemgaps.analyse.survey.random_intercept import VARIANCES
from itemgaps.analyse.survey.reliability import alpha, scalability
from itemgaps.analyse.survey.units import among
from itemgaps.data.dataset import Factor, Table
from itemgaps.data.draw import Draw, Grouping
from itemgaps.data.scale_scores import ScaleScores
from itemgaps.errors import InputError
from itemgaps.formula.parse import Formula
from itemgaps.options import Summarising
from itemgaps.wording import counted, option, some

TABLES = (
    "scales",
    "means",
    "differences",
    "distribution",
    "correlations",
    "regression",
    "variances",
)
OVERALL, MISSING = "overall", "(missing)"
MOST_GROUPS, MOST_PAIRED = 5000, 200

Rows: TypeAlias = dict[str, np.ndarray]
"""A table of one draw: the columns `estimate`, `variance` and `df` beside its labels."""


class Tables:
    """The `rows` of each of `TABLES` that has any, and `notes` on what they leave out."""

    def __init__(self, draw: Draw, formula: Formula | None, asked: Summarising) -> None:
        self._draw, self._asked = draw, asked
        self._parts: dict[str, list[Rows]] = {name: [] for name in TABLES}
        self.notes: list[str] = []
        everyone = Factor(np.zeros(draw.persons.n_persons, dtype=np.intp), ("all",))
        groupings = {OVERALL: Grouping([everyone]), **draw.groupings}
        self._variables = [_Variable(name, own, asked.pairs) for name, own in groupings.items()]
        for name, scale in draw.scales.items():
            self._scale(name, scale)
        for name, values in draw.outcomes.items():
            self._describe(name, values)
            for label, school in draw.schools.items():
                self._split_variance(name, label, school)
        self._correlate()
        if formula:
            for name in draw.explained:
                self._regress(name, formula)
        self.rows = {name: _stacked(parts) for name, parts in self._parts.items() if parts}
        del self._draw, self._variables  # the tables outlive the persons

    def _known(self, *columns: np.ndarray) -> np.ndarray:
        """The persons who have these values, and a weight above 0."""
        return ~np.isnan(sum(columns)) & (self._draw.persons.weights > 0)

    def _groups(self, known: np.ndarray) -> Iterator[tuple[_Variable, Groups]]:
        design = among(self._draw.persons.sampling, known)
        for variable in self._variables:
            yield variable, Groups.of(variable.factor[known], design)

    def _describe(self, outcome: str, values: np.ndarray) -> None:
        if not (known := self._known(values)).any():
            raise InputError(f"{outcome!r} has no values.")
        if (lacking := np.sum(~known)) and outcome not in self._draw.scales:
            what = outcome if len(self._draw.outcomes) > 1 else "outcome"
            self.notes.append(f"Left out {counted(lacking, 'row')}: no {what}, or a weight of 0.")
        values = values[known]
        for variable, groups in self._groups(known):
            means, sds = groups.means_and_sds(values)
            rate = {"missing_rate": variable.missing_rate}
            self._add(
                "means", variable.rows(means, groups, outcome=outcome), sd=sds[groups.n > 0], **rate
            )
            if (pairs := variable.pairs(groups.n)).size:
                level, reference = variable.levels[pairs]
                labels = {"outcome": outcome, "variable": variable.name, "level": level}
                found = groups.differences(values, pairs, means)
                self._add("differences", _rows(found, **labels, reference=reference), **rate)
            for statistic, found in self._distribution(values, groups):
                rows = variable.rows(found, groups, statistic=statistic, outcome=outcome)
                self._add("distribution", rows)

    def _distribution(self, values: np.ndarray, groups: Groups) -> Iterator[tuple[str, Statistics]]:
        yield "sd", groups.sds(values)
        if percents := self._asked.percents:
            found = groups.percentiles(values, [percent / 100 for percent in percents])
            yield from zip([f"percentile_{p:.12g}" for p in percents], found, strict=True)
        shares = groups.means_of_each([(values >= cut).astype(float) for cut in self._asked.cuts])
        yield from zip([f"benchmark_{cut:.12g}" for cut in self._asked.cuts], shares, strict=True)

    def _correlate(self) -> None:
        outcomes, others = self._draw.outcomes, self._draw.correlates
        columns = {**others, **outcomes}
        pairs = [(one, other) for one in outcomes for other in others if other not in outcomes]
        for one, other in [*combinations(outcomes, 2), *pairs]:
            if not (known := self._known(columns[one], columns[other])).any():
                self.notes.append(f"No person has both {one} and {other}.")
                continue
            for variable, groups in self._groups(known):
                found = groups.correlations(columns[one][known], columns[other][known])
                self._add("correlations", variable.rows(found, groups, outcome=one, other=other))

    def _regress(self, outcome: str, formula: Formula) -> None:
        values = self._draw.outcomes[outcome]
        data, name = self._draw.persons, formula.response_columns[0]
        if not isinstance(data.persons.get(name), Factor):  # which the left side compares
            data = data.with_person_columns({name: values})
        fit = regress(data, formula, self._asked.logistic)
        used = fit.coded.used.sum()
        if lacking := self._known(values).sum() - used:
            self.notes.append(f"The regression leaves out {counted(lacking, 'row')} with a gap.")
        if fit.coded.aliased:
            self.notes.append(f"Dropped as aliased: {some(fit.coded.aliased)}.")
        self._add(
            "regression", _rows(fit.coefficients, outcome=outcome, term=fit.coded.names), n=used
        )
        if fit.variances:
            self._add_variances(fit, outcome, ":".join(formula.groups[0]), "regression")

    def _split_variance(self, outcome: str, label: str, school: Factor) -> None:
        columns: Table = {"outcome": self._draw.outcomes[outcome], "school": school}
        empty = Formula("", "outcome", ((),), (("school",),))
        fit = regress(self._draw.persons.with_person_columns(columns), empty)
        self._add_variances(fit, outcome, label, "empty")

    def _add_variances(self, fit: Regression, outcome: str, school: str, model: str) -> None:
        assert fit.variances
        labels = {"statistic": VARIANCES, "outcome": outcome, "variable": school, "model": model}
        beside = {} if fit.unweighted is None else {"unweighted": fit.unweighted}
        self._add("variances", _rows(fit.variances, **labels), n=fit.coded.used.sum(), **beside)

    def _scale(self, name: str, scale: ScaleScores) -> None:
        totals = scale.totals
        if not (known := self._known(totals)).any():
            raise InputError(
                f"No person has all the items of {name}. Fill the gaps with `itemgaps impute`, or "
                "for a test in booklets draw plausible values with `itemgaps pv`."
            )
        groups = Groups.everyone(int(known.sum()), among(self._draw.persons.sampling, known))
        total, count = totals[known], len(scale.items)
        found = {"scale_total": groups.means(total), "scale_mean": groups.means(total / count)}
        if count > 1:
            values = scale.values[:, known].astype(float)
            scores = values - values.min(axis=1, keepdims=True)
            found |= {"alpha": alpha(scores, groups), "H": scalability(scores, groups)}
        for statistic, own in found.items():
            rows = _rows(own, statistic=statistic, scale=name)
            self._add("scales", rows, items=count, n=groups.n)

    def _add(self, table: str, rows: Rows, **more: Any) -> None:
        self._parts[table].append(rows | _broadcast(more, len(rows["estimate"])))


class _Variable:
    """A variable's groups. Those of crossed variables are the combinations that occur."""

    def __init__(self, name: str, grouping: Grouping, all_pairs: bool) -> None:
        self.name, self.missing_rate, self._all_pairs = name, grouping.missing_rate, all_pairs
        outer = grouping.factors[:-1]
        self.factor = crossed_factor(grouping.factors)
        self.levels = np.array([*self.factor.levels, MISSING], dtype=object)
        count, most = len(self.factor.levels), MOST_PAIRED if all_pairs else MOST_GROUPS
        if count > most:
            where = f" with {option('pairs')}" * all_pairs
            raise InputError(
                f"{name!r} has {count:,} values; the limit{where} is {most:,} groups. "
                f"For a continuous variable use {option('formula')}."
            )
        self._outer = np.zeros(count + 1, dtype=np.intp)
        if outer:
            self._outer[self.factor.codes] = crossed_factor(outer).codes

    def pairs(self, sizes: np.ndarray) -> np.ndarray:
        """Each group with every earlier one, or with the first that shares its outer levels."""
        present = np.flatnonzero(sizes[:-1])
        if self._all_pairs:
            return present[np.array(np.triu_indices(len(present), 1))[::-1]]
        outer = self._outer[present]
        first = present[np.searchsorted(outer, outer)]
        return np.array([present, first])[:, present != first]

    def rows(self, found: Statistics, groups: Groups, **labels: str) -> Rows:
        """A row for each group with members."""
        rows = _rows(found, **labels, variable=self.name, level=self.levels) | {"n": groups.n}
        return {name: values[groups.n > 0] for name, values in rows.items()}


def crossed_factor(factors: Sequence[Factor]) -> Factor:
    """The combinations that occur, in order, such as "girl, few". Any part's gap is a gap."""

    def cross(outer: Factor, inner: Factor) -> Factor:
        size, known = len(inner.levels), (outer.codes >= 0) & (inner.codes >= 0)
        cells = outer.codes.astype(np.int64) * size + inner.codes
        found = np.unique(cells[known])
        levels = (f"{outer.levels[k // size]}, {inner.levels[k % size]}" for k in found.tolist())
        return Factor(np.where(known, np.searchsorted(found, cells), -1), tuple(levels))

    return reduce(cross, factors)


def _rows(statistics: Statistics, **labels: Any) -> Rows:
    estimate, variance, df = statistics
    texts = {name: np.array(text, dtype=object) for name, text in labels.items()}
    return _broadcast(
        {**texts, "estimate": estimate, "variance": variance, "df": df}, len(estimate)
    )


def _broadcast(columns: dict[str, Any], length: int) -> Rows:
    return {name: np.full(length, values) for name, values in columns.items()}


def _stacked(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
