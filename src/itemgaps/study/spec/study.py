"""A validated study and the conditions of its factorial design."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from itemgaps.study.r.function import RFunction
from itemgaps.study.spec.report import Report
from itemgaps.study.spec.schema import ConstantEntry


@dataclass(frozen=True, eq=False)
class Step:
    """A function as a study file names it, with the options that differ from its defaults.

    `own` says that it is the user's, and not built in.
    """

    use: str
    reference: str
    function: Callable[..., Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    own: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """Every option, with the defaults filled in."""
        parameters = inspect.signature(self.function).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        return {**defaults, **self.settings}

    @property
    def in_r(self) -> RFunction | None:
        return self.function if isinstance(self.function, RFunction) else None

    @property
    def takes_rng(self) -> bool:
        return "rng" in inspect.signature(self.function).parameters

    @property
    def module(self) -> str:
        """The Python module that a job runs for it."""
        return RFunction.__module__ if self.in_r else self.reference.partition(":")[0]

    @property
    def name(self) -> str:
        return self.reference.rpartition(":")[2]

    @property
    def summary(self) -> str:
        """The first line of the function's docstring."""
        return (inspect.getdoc(self.function) or "").partition("\n")[0]


@dataclass(frozen=True, eq=False)
class Method:
    """A method of a study. With `amputed` false it gets the complete data.

    Its `analysis` and `calibration` are the condition's, unless it has its own.
    """

    step: Step
    amputed: bool
    replications: int
    batch_size: int
    analysis: Step | None
    calibration: Step | None


def label_of(levels: Mapping[str, str]) -> str:
    return ", ".join(f"{factor}={level}" for factor, level in levels.items())


@dataclass(frozen=True, eq=False)
class Condition:
    """One cell of the design. `levels` gives the level of each factor."""

    levels: Mapping[str, str]
    population: Step
    amputation: tuple[Step, ...]
    formula: str | None
    calibration: Step | None
    recalibrate: bool
    methods: Mapping[str, Method]
    analysis: Step | None

    @property
    def label(self) -> str:
        return label_of(self.levels)


@dataclass(frozen=True, eq=False)
class Study:
    """A study file. `replications` is the number to run, `full_replications` that of the file."""

    name: str
    path: Path
    title: str
    aims: str
    notes: tuple[str, ...]
    seed: int
    replications: int
    full_replications: int
    batch_size: int
    intervals: Literal["t", "normal"]
    constants: Mapping[str, ConstantEntry]
    factors: Mapping[str, tuple[str, ...]]
    conditions: tuple[Condition, ...]
    item_sets: Mapping[str, list[str]]
    report: Report

    @property
    def r_functions(self) -> list[RFunction]:
        methods = (method for c in self.conditions for method in c.methods.values())
        steps = {step: None for method in methods for step in (method.step, method.analysis)}
        return [step.in_r for step in steps if step and step.in_r]

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods' labels, in the order of the file."""
        return tuple(dict.fromkeys(label for c in self.conditions for label in c.methods))
