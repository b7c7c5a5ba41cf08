"""The draws in one table of persons, with its sets of plausible values paired."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, partial

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, is_missing
from itemgaps.data.draw import Draw, Grouping
from itemgaps.data.layout import Layout, select_columns
from itemgaps.data.scale_scores import ScaleScores
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, combine
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import check_spelling, read_column, read_covariate, read_numbers
from itemgaps.files.draw_sets import DrawSets
from itemgaps.files.guess.draws import stem_of
from itemgaps.files.guess.groups import restart_scope
from itemgaps.files.guess.scores import SPELLINGS
from itemgaps.files.person_scores import FROM_ITEMS
from itemgaps.files.sampling import Design, read_designs, restart_error
from itemgaps.files.summary_request import Request
from itemgaps.formula.coding import as_factor
from itemgaps.formula.expressions import evaluate, evaluate_numbers
from itemgaps.formula.syntax import Name, Node, names_in
from itemgaps.wording import counted, option, some


class DrawReader:
    """Reads each column that the draws share only once.

    `outcomes` has the columns of each outcome. Those `computed` from items hold no codes for gaps.
    """

    def __init__(
        self,
        sets: DrawSets,
        outcomes: dict[str, list[str]],
        request: Request,
        layout: Layout,
        scales: Mapping[str, ScaleScores] = {},
        computed: Collection[str] = (),
    ) -> None:
        self.sets, self.table, self.outcomes = sets, sets.table, outcomes
        self.request, self.scales = request, scales
        self._codes = GapCodes.declared(layout, self.table.names)
        self._uncoded = GapCodes({}, {name: {} for name in (*FROM_ITEMS, *computed)})
        self._columns: dict[tuple[str, bool], Column] = {}
        self.explained = sets.explained(request.response, outcomes) if request.response else []
        self.groupings = request.groupings(sets.names)
        self.correlates = sets.select(request.summarising.correlate)
        self.predictors = request.predictors(self.table.names)
        grouping = [
            n for nodes in self.groupings.values() for node in nodes for n in names_in(node)
        ]
        self.variables = {name: sets.columns(name) for name in (*grouping, *self.predictors)}
        formula = request.formula
        random = {name for term in formula.groups for name in term} if formula else set()
        fixed = [*grouping, *(name for name in self.predictors if name not in random)]
        analysed = [
            name for name in (*outcomes, *self.correlates, *fixed) if name in self.table.names
        ]
        self.designs = read_designs(self.table, request.sampling, analysed)
        self.schools = self._schools()
        self.n_draws, self._places = self._pairing()
        self._check_groups()

    @cached_property
    def _compared(self) -> tuple[Factor, np.ndarray] | None:
        """An outcome of text that the left side compares, as I(grade == "A"), and its 0 or 1."""
        formula, name = self.request.formula, self.request.response
        if not (formula and name and formula.response != name and self.outcomes == {name: [name]}):
            return None
        if not isinstance(column := self._column(name, False), Factor):
            return None
        left = formula.tree(formula.response)
        return column, evaluate_numbers(left, lambda name: self._column(name, False))

    def draws(self, design: Design) -> Iterator[Draw]:
        """The draws of the persons whom a design keeps."""
        kept, formula = design.kept, self.request.formula
        labels = formula.label_columns(self.table.names) if formula else ()
        persons = Dataset.of_persons(int(kept.sum()), {}, design.design)
        rates = {name: self._missing_rate(nodes) for name, nodes in self.groupings.items()}
        schools = {name: school[kept] for name, school in self.schools.items()}
        scales = {name: scale[kept] for name, scale in self.scales.items()}
        for number in range(self.n_draws):
            predictors = {n: self._variable(number, n, n in labels)[kept] for n in self.predictors}
            outcomes, correlates = (
                {name: self._numbers(self._drawn(own, number))[kept] for name, own in sets.items()}
                for sets in ({} if self._compared else self.outcomes, self.correlates)
            )
            if self._compared:
                column, is_so = self._compared
                predictors[str(self.request.response)] = column[kept]
                outcomes[self.explained[0]] = is_so[kept]
            groupings = {
                name: Grouping([self._factor(number, node)[kept] for node in nodes], rates[name])
                for name, nodes in self.groupings.items()
            }
            modelled = persons.with_person_columns(predictors)
            yield Draw(modelled, outcomes, groupings, self.explained, correlates, schools, scales)

    def _pairing(self) -> tuple[int, dict[int, list[int]]]:
        """The number of draws and, by a set's size, which of its columns each takes.

        An outcome that is part of a set, such as PV2, takes the same part of the other sets.
        """
        first = next(iter(self.outcomes.values()))
        whole = self.sets.whole_set(first)
        places = {len(whole): [whole.index(name) for name in first]} if whole != first else {}
        sets = [*self.outcomes.values(), *self.variables.values(), *self.correlates.values()]
        counts = {len(places.get(len(columns), columns)) for columns in sets} - {1}
        if len(counts) > 1:
            drawn = "; ".join(some(columns, 3) for columns in sets if len(columns) > 1)
            raise InputError(f"These sets of draws differ in size, so cannot be paired: {drawn}.")
        return max(counts, default=1), places

    def _drawn(self, columns: list[str], number: int) -> str:
        """The column that holds a variable in one draw."""
        chosen = [columns[k] for k in self._places.get(len(columns), range(len(columns)))]
        return chosen[number % len(chosen)]

    def _variable(self, number: int, name: str, label: bool = False) -> Column:
        return self._column(self._drawn(self.variables[name], number), label)

    def _factor(self, number: int, node: Node) -> Factor:
        if isinstance(node, Name):
            return as_factor(self._variable(number, node.name, label=True))
        return as_factor(evaluate(node, partial(self._variable, number)))

    def _codes_of(self, name: str) -> GapCodes:
        return self._uncoded if self._uncoded.is_settled(name) else self._codes

    def _column(self, name: str, label: bool) -> Column:
        if (name, label) not in self._columns:
            read = read_covariate(self.table, name, self._codes_of(name), label=label)
            self._columns[name, label] = read.values
        return self._columns[name, label]

    def _numbers(self, name: str) -> np.ndarray:
        """Yes and no, or true and false, count as 1 and 0."""
        column = self._column(name, False)
        if isinstance(column, Factor):
            words = [canonical(level) for level in column.levels]
            for spelling in SPELLINGS:
                if spelling.keys() >= {*words}:
                    return np.array([*map(spelling.get, words), np.nan])[column.codes.clip(min=-1)]
            return read_numbers(self.table, name, self._codes_of(name))
        return column

    def _check_groups(self) -> None:
        for node in (node for nodes in self.groupings.values() for node in nodes):
            if isinstance(node, Name):
                check_spelling(node.name, self._factor(0, node).levels, "rename one")

    def _schools(self) -> dict[str, Factor]:
        """Those of the intraclass correlation. Ids that restart are told apart, or refused."""
        formula = self.request.formula
        for term in formula.groups if formula else ():
            if {*term} <= {*self.table.names} and (scope := restart_scope(self.table, term)):
                raise restart_error(term[-1], scope, f"(1|{':'.join([*scope, *term])})")
        if not (names := select_columns(self.request.summarising.icc, self.table.names)):
            return {}
        if scope := restart_scope(self.table, names):
            raise restart_error(names[-1], scope, option("icc", ",".join([*scope, *names])))
        return {":".join(names): combine([as_factor(self._column(name, True)) for name in names])}

    def _missing_rate(self, nodes: list[Node]) -> float:
        """The share of persons who lacked one of a grouping's variables before any draws."""
        gaps = [
            self._gaps(name, isinstance(node, Name)) for node in nodes for name in names_in(node)
        ]
        return float(np.any(gaps, axis=0).mean())

    def _gaps(self, name: str, label: bool) -> np.ndarray:
        after = self._variable(0, name, label)
        if not self.sets.completed(name):
            return is_missing(after)
        before = read_column(self.table, name, self._codes, label=label, strict=False).values
        before, drawn = as_factor(before), set(as_factor(after).levels)
        # A gap's code, which `pv` was told of, is a level that was never drawn.
        return ~np.isin(before.codes, [k for k, text in enumerate(before.levels) if text in drawn])

    def labels(self, grouping: str, levels: Collection[str]) -> dict[str, str]:
        """A grouping's levels in the words of the file's value labels, if those tell them apart."""
        own = [
            self.table.labels.get(self.variables[node.name][0], {})
            if isinstance(node, Name)
            else {}
            for node in self.groupings[grouping]
        ]
        found = {
            level: ", ".join(
                labels.get(code, code) for labels, code in zip(own, codes, strict=True)
            )
            for level in levels
            if len(codes := level.split(", ")) == len(own)
        }
        return found if any(own) and len({*found.values()}) == len(found) else {}

    def notes(self) -> Iterator[str]:
        """What was left out of the table, and which columns were taken for draws."""
        yield from self.table.notes
        if self._compared and self.request.formula:
            yield f"{self.request.response} counts as 1 where {self.request.formula.response}."
        yield from (
            f"Left out {counted(n, 'row')}: {why}." for why, n in self.table.left_out.items()
        )
        for name, columns in {**self.correlates, **self.variables}.items():
            if self.sets.completed(name):
                yield f"Persons without {name} take its draws ({some(columns, 3)})."
            elif len(columns) > 1:
                yield f"{some(columns, 3)} are paired draw by draw."
        for name, *more in {**self.outcomes, **self.correlates, **self.variables}.values():
            if not more and len(whole := self.sets.whole_set([name])) > 1:
                yield (
                    f"{name} alone, if it is one of {len(whole)} plausible values, gives wrong "
                    f"slopes and SEs. To pool them all, write {stem_of(name)} in its place."
                )
