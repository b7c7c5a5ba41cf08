"""What a study did, after the scheme of Morris, White and Crowther (2019)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path

from itemgaps.report.document import Block, Entries, Entry, Section
from itemgaps.report.outcome import Outcome
from itemgaps.report.table import Row, Table
from itemgaps.report.text import listed, span
from itemgaps.study.spec.study import Step
from itemgaps.wording import counted

_MEASURES = (
    "Bias is the mean estimate minus the true value, and median bias the same for the median. "
    "The empirical SD is that of the estimates, and the model SE is the mean of their standard "
    "errors. MSE is the mean squared error. Coverage is the share of 95% intervals that hold the "
    "true value. A shift is the paired difference from the analysis of the complete data. Each "
    "comes with its Monte Carlo error."
)


def setting(value: object) -> str:
    """An option's value as a study file would give it. Of a file, only its name."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {setting(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(setting, value)) + "]"
    if isinstance(value, set | frozenset):
        return setting(sorted(map(setting, value)))
    if isinstance(value, bool):
        return str(value).lower()
    return value.name if isinstance(value, Path) else str(value)


def _settings(steps: Iterable[Step | None]) -> dict[str, tuple[str, list[str]]]:
    """For each function: what it does, and every value that its options take in the study."""
    by_function: dict[str, list[Step]] = {}
    for step in filter(None, steps):
        by_function.setdefault(step.use, []).append(step)
    found = {}
    for use, same in by_function.items():
        given = []
        for key in same[0].options:
            values = [step.options.get(key) for step in same]
            if texts := dict.fromkeys(setting(value) for value in values if value is not None):
                given.append(f"{key}: {' or '.join(texts)}")
        found[use] = same[0].summary.replace("`", ""), given
    return found


def _step_rows(steps: Iterable[Step | None], group: str) -> Iterator[Row]:
    for use, (summary, given) in _settings(steps).items():
        yield Row([use], [summary, "; ".join(given)], group)


def _own_settings(outcome: Outcome, label: str) -> Iterator[str]:
    """How a method's own analysis and calibration differ from those of the study."""
    conditions = [c for c in outcome.study.conditions if label in c.methods]
    for kind in ("calibration", "analysis"):
        differences = {}
        for condition in conditions:
            own, usual = getattr(condition.methods[label], kind), getattr(condition, kind)
            if own and usual and own.use == usual.use:
                changed = {k: v for k, v in own.options.items() if v != usual.options.get(k)}
            else:
                changed = {"use": own.use} if own and kind == "analysis" else {}
                changed |= own.settings if own else {}
            differences[setting(changed)] = changed
        if any(differences.values()):
            yield f"{kind}: {' or '.join(differences)}"


def _method_rows(outcome: Outcome) -> Iterator[Row]:
    for label, method in outcome.methods.items():
        steps = (c.methods[label].step for c in outcome.study.conditions if label in c.methods)
        for use, (summary, given) in _settings(steps).items():
            given += _own_settings(outcome, label)
            if method.replications != outcome.study.replications:
                given.append(f"replications: {method.replications}")
            what = summary if method.amputed else "The complete data, before any are deleted."
            yield Row([label], [what, "; ".join([f"use: {use}", *given])], "Methods")


def _steps_table(outcome: Outcome) -> Table:
    conditions = outcome.study.conditions
    rows = [
        *_step_rows((c.population for c in conditions), "Data generation"),
        *_step_rows((step for c in conditions for step in c.amputation), "Missing data"),
        *_step_rows((c.calibration for c in conditions), "Item calibration"),
        *_method_rows(outcome),
        *_step_rows((c.analysis for c in conditions), "Analysis"),
    ]
    caption = "Data generation, methods and analysis"
    return Table("steps", caption, ["Name"], ["What it does", "Settings"], rows)


def _entries(outcome: Outcome) -> Iterator[Entry]:
    study = outcome.study
    if study.aims:
        yield Entry("Aims", study.aims)
    factors = "; ".join(f"{name} ({', '.join(levels)})" for name, levels in study.factors.items())
    conditions = counted(len(study.conditions), "condition")
    yield Entry("Conditions", f"{conditions} from {factors}." if factors else f"{conditions}.")
    if formulas := dict.fromkeys(c.formula for c in study.conditions if c.formula):
        yield Entry("Model", " or ".join(formulas))
    truths = outcome.measure("truth").groupby("parameter", sort=False)["value"]
    estimands = [f"{parameter} ({span(values)})" for parameter, values in truths]
    yield Entry("Estimands and true values", listed(estimands) + ".")
    yield Entry("Performance measures", _MEASURES)
    for name, constant in study.constants.items():
        fitted = f" Fitted: {constant.fitted}" if constant.fitted else ""
        yield Entry(f"Constant {name}", f"{constant.value}.{fitted}")
    intervals = "normal quantiles" if study.intervals == "normal" else "Rubin's degrees of freedom"
    yield Entry(
        "Run",
        f"{counted(study.replications, 'replication')} from seed {study.seed}. "
        f"Confidence intervals use {intervals}.",
    )


def design_section(outcome: Outcome) -> Section:
    """Aims, data generation, estimands, methods and performance measures."""
    blocks: list[Block] = [Entries(list(_entries(outcome))), _steps_table(outcome)]
    return Section("design", "Design", [*blocks, *outcome.study.notes])
