"""Checks the parameters that a study's report names, before any job starts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from itemgaps.errors import InputError, unknown
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.inprocess import Memory, simulate
from itemgaps.study.spec.report import matching
from itemgaps.study.spec.study import Study


def check_parameters(plan: Plan, folder: Path) -> None:
    """Raise for a name that no analysis gives. `folder` may hold the study's results already."""
    study = plan.study
    views = study.report.views()
    wanted = {name: f"{where}.parameters" for where, view in views for name in view.parameters}
    wanted |= dict.fromkeys(study.report.margins, "report.margins")
    seen: dict[str, None] = {}
    trials = _parameters(study, folder / plan.tables)
    while wanted and (found := next(trials, None)) is not None:
        seen |= dict.fromkeys(found)
        wanted = {name: where for name, where in wanted.items() if not matching(name, found)}
    if wanted and seen:
        name, where = next(iter(wanted.items()))
        problem = unknown("parameter", name, seen)
        raise InputError(f"{study.path}: {where}: {problem}")


def _parameters(study: Study, tables: Path) -> Iterator[list[str]]:
    """Those in the results, or else those of the first replication, one method after another."""
    from itemgaps.study.results import StudyResults  # pandas is slow to import

    if tables.exists():
        yield list(StudyResults.read(tables).kinds)
        return
    for condition in study.conditions:
        memory = Memory()
        for label, method in condition.methods.items():
            alone = replace(condition, methods={label: replace(method, replications=1)})
            trial = replace(study, conditions=(alone,), replications=1)
            yield list(simulate(trial, batch_size=1, kept=memory).kinds)
