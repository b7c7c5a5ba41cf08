"""A study together with its results, in the form that tables, figures and claims ask for."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from itemgaps.inference.glossary import MEASURES
from itemgaps.report.charts.style import Pen, pens, told_apart
from itemgaps.report.derived import with_derived
from itemgaps.report.labels import factor_label, in_plain, in_words, parameter_label
from itemgaps.study.results import StudyResults
from itemgaps.study.spec.load import load_study
from itemgaps.study.spec.study import Condition, Method, Study

CONDITION = "(condition)"
"""The column that names a row's condition. No factor has such a name."""

NOMINAL_COVERAGE = 0.95

Choice = str | Collection[str]


def where(frame: pd.DataFrame, /, **choices: Choice) -> pd.DataFrame:
    """The rows in which each named column has the given value, or one of the given values."""
    kept = np.ones(len(frame), dtype=bool)
    for column, choice in choices.items():
        values = frame[column]
        kept &= (values == choice if isinstance(choice, str) else values.isin([*choice])).to_numpy()
    return frame[kept]


@dataclass(frozen=True, eq=False)
class Outcome:
    """Its tables are those of `StudyResults`, with the column CONDITION, in the study's order."""

    study: Study
    results: StudyResults
    versions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        path: str,
        results: str,
        seed: int | None,
        replications: int | None,
        versions: Mapping[str, str] | None = None,
    ) -> Self:
        """A study file as it was run, with its results and the versions of the software."""
        study = load_study(Path(path), seed=seed, replications=replications)
        return cls(study, StudyResults.read(Path(results)), versions or {})

    @cached_property
    def conditions(self) -> dict[str, Condition]:
        """The conditions by their names, which spell out every factor if two would be alike."""
        named = {in_words(c.levels, self.labels): c for c in self.study.conditions}
        if len(named) == len(self.study.conditions):
            return named
        return {condition.label: condition for condition in self.study.conditions}

    @property
    def labels(self) -> Mapping[str, str]:
        return self.study.report.labels

    def label(self, parameter: str) -> str:
        """A parameter as a reader sees it. A coefficient has the name of its variable."""
        if self.kinds.get(parameter) == "coefficient" and parameter.startswith("var_"):
            return self.labels.get(parameter, parameter)
        if self.kinds.get(parameter) == "item" and parameter not in self.labels:
            parameter = re.sub(r"\[(?=\d)", "[item ", parameter, count=1)
        return parameter_label(parameter, self.labels)

    def words(self, name: str) -> str:
        """A factor or a level as a reader sees it."""
        return (factor_label if name in self.study.factors else in_plain)(name, self.labels)

    def phrase(self, column: str, value: str) -> str:
        """A method, a parameter, a measure or a factor's level, where it stands by itself."""
        match column:
            case "method":
                return value
            case "parameter":
                return self.label(value)
            case "measure":
                return MEASURES[value].heading
        return in_words({column: value}, self.labels)

    @cached_property
    def kinds(self) -> Mapping[str, str]:
        return self.results.kinds

    @cached_property
    def estimands(self) -> list[str]:
        """The parameters that have a true value, or else all. Single items are left out."""
        names = self.parameters("bias") or self.parameters("mean")
        return [name for name in names if self.kinds.get(name) != "item"]

    @cached_property
    def methods(self) -> dict[str, Method]:
        """Each method as the first condition that has it defines it."""
        return {
            label: next(c.methods[label] for c in self.study.conditions if label in c.methods)
            for label in self.study.methods
        }

    @cached_property
    def pens(self) -> dict[str, Pen]:
        return pens({label: m.step.use if m.amputed else None for label, m in self.methods.items()})

    def pens_of(self, rows: pd.DataFrame) -> dict[str, Pen]:
        """The pens of the methods in these rows, in the study's order."""
        shown = set(rows["method"])
        return told_apart({method: pen for method, pen in self.pens.items() if method in shown})

    @property
    def short(self) -> bool:
        """Whether the run had fewer replications than the study file asks for."""
        return self.study.replications < self.study.full_replications

    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        factors = list(self.study.factors)
        names = {tuple(c.levels.values()): name for name, c in self.conditions.items()}
        column = [names[tuple(levels)] for levels in frame[factors].to_numpy().tolist()]
        order = {name: place for place, name in enumerate(self.conditions)}
        named = frame.assign(**{CONDITION: pd.array(column, dtype="str")})
        return named.sort_values(CONDITION, key=lambda name: name.map(order), kind="stable")

    @cached_property
    def performance(self) -> pd.DataFrame:
        return self._named(self.results.performance)

    @cached_property
    def _all_measures(self) -> pd.DataFrame:
        return with_derived(self.performance, [CONDITION])

    @cached_property
    def design(self) -> pd.DataFrame:
        return self._named(self.results.design)

    @cached_property
    def failures(self) -> pd.DataFrame:
        return self._named(self.results.failures)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        return self._named(self.results.intervals)

    def measure(self, measure: Choice, **choices: Choice) -> pd.DataFrame:
        """Performance measures, for the chosen methods, parameters and levels."""
        return where(self._all_measures, measure=measure, **choices)

    def parameters(self, measure: str) -> list[str]:
        """The parameters that have that measure."""
        return list(self.measure(measure)["parameter"].unique())
