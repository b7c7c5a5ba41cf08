"""What a study did, after the scheme of Morris, White and Crowther (2019)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path

from itemgaps.report.document import Block, Entries, Entry, Section
from itemgaps.report.labels import Labels, function_label, in_plain, in_prose
from itemgaps.report.outcome import Outcome
from itemgaps.report.table import ROUNDING_ERROR, Row, Table
from itemgaps.report.text import span
from itemgaps.study.spec.study import Step
from itemgaps.wording import counted


def setting(value: object, labels: Labels) -> str:
    """An option's value in words. Of a file, only its name."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        pairs = (f"{setting(key, labels)}: {setting(each, labels)}" for key, each in value.items())
        return f"({', '.join(pairs)})"
    if isinstance(value, list | tuple):
        return f"({', '.join(setting(each, labels) for each in value) or 'none'})"
    if isinstance(value, set | frozenset):
        return setting(sorted(map(str, value)), labels)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return in_plain(value, labels) if value.isidentifier() else value
    return value.name if isinstance(value, Path) else str(value)


def _settings(steps: Iterable[Step | None], labels: Labels) -> dict[str, tuple[str, list[str]]]:
    """For each function: what it does, and every value that its options take in the study."""
    by_function: dict[str, list[Step]] = {}
    for step in filter(None, steps):
        by_function.setdefault(step.use, []).append(step)
    found = {}
    for use, same in by_function.items():
        given = []
        for key in same[0].options:
            values = [step.options.get(key) for step in same]
            if texts := dict.fromkeys(setting(v, labels) for v in values if v is not None):
                given.append(f"{in_plain(key)}: {' or '.join(texts)}")
        found[use] = in_prose(same[0].summary), given
    return found


def _step_rows(steps: Iterable[Step | None], labels: Labels, group: str) -> Iterator[Row]:
    for use, (summary, given) in _settings(steps, labels).items():
        yield Row([function_label(use)], [summary, "; ".join(given)], group)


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
                changed = (
                    {"function": function_label(own.use)} if own and kind == "analysis" else {}
                )
                changed |= own.settings if own else {}
            differences[setting(changed, outcome.labels)] = changed
        if any(differences.values()):
            yield f"{kind}: {' or '.join(differences)}"


def _method_rows(outcome: Outcome) -> Iterator[Row]:
    for label, method in outcome.methods.items():
        steps = (c.methods[label].step for c in outcome.study.conditions if label in c.methods)
        for use, (summary, given) in _settings(steps, outcome.labels).items():
            own = list(_own_settings(outcome, label))
            given += own
            if own and use == "direct_likelihood":
                summary = "An estimator: the data as they are, with an analysis of its own."
            if method.replications != outcome.study.replications:
                given.append(f"replications: {method.replications}")
            what = summary if method.amputed else "The complete data, before any are deleted."
            yield Row([label], [what, "; ".join([function_label(use), *given])], "Methods")


def _steps_table(outcome: Outcome) -> Table:
    conditions, labels = outcome.study.conditions, outcome.labels
    rows = [
        *_step_rows((c.population for c in conditions), labels, "Data generation"),
        *_step_rows((step for c in conditions for step in c.amputation), labels, "Missing data"),
        *_step_rows((c.calibration for c in conditions), labels, "Item calibration"),
        *_method_rows(outcome),
        *_step_rows((c.analysis for c in conditions), labels, "Analysis"),
    ]
    caption = "Data generation, methods and analysis"
    return Table("steps", caption, ["Name"], ["What it does", "Settings"], rows)


def _estimands(outcome: Outcome) -> str:
    truths = dict(iter(outcome.measure("truth", parameter=outcome.estimands).groupby("parameter")))
    phrases = []
    for name in outcome.estimands if outcome.parameters("bias") else ():
        value = "each person's own"
        if (own := truths.get(name)) is not None:
            varies = bool(own["mcse"].max() > ROUNDING_ERROR)
            value = "varies; on average " * varies + span(own["value"])
        phrases.append(f"{outcome.label(name)} ({value})")
    return "; ".join(phrases or ["None is known"]) + "."


def _entries(outcome: Outcome) -> Iterator[Entry]:
    study = outcome.study
    if study.aims:
        yield Entry("Aims", study.aims)
    factors = "; ".join(
        f"{outcome.words(name)} ({', '.join(map(outcome.words, levels))})"
        for name, levels in study.factors.items()
    )
    conditions = counted(len(study.conditions), "condition")
    yield Entry("Conditions", f"{conditions} from {factors}." if factors else f"{conditions}.")
    if formulas := dict.fromkeys(c.formula for c in study.conditions if c.formula):
        yield Entry("Model", " or ".join(formulas))
    yield Entry("Estimands and true values", _estimands(outcome))
    for name, constant in study.constants.items():
        fitted = f" Fitted: {constant.fitted}" if constant.fitted else ""
        yield Entry(f"Constant {outcome.words(name)}", f"{constant.value}.{fitted}")
    up_to = "Up to " * any(m.replications < study.replications for m in outcome.methods.values())
    intervals = "normal quantiles" if study.intervals == "normal" else "Rubin's degrees of freedom"
    yield Entry(
        "Run",
        f"{up_to}{counted(study.replications, 'replication')} from seed {study.seed}. "
        f"Confidence intervals use {intervals}.",
    )
    if outcome.versions:
        yield versions_entry(outcome.versions)


def versions_entry(versions: Mapping[str, str]) -> Entry:
    return Entry("Software", ", ".join(f"{name} {each}" for name, each in versions.items()) + ".")


def design_section(outcome: Outcome) -> Section:
    """Aims, data generation, estimands and methods."""
    blocks: list[Block] = [Entries(list(_entries(outcome))), _steps_table(outcome)]
    return Section("design", "Design", [*blocks, *outcome.study.notes])
