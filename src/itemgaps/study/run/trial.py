"""A few replications before any job starts: to refuse what cannot work, and to time the rest."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from itemgaps.data.dataset import ABILITY
from itemgaps.data.layout import select_columns
from itemgaps.errors import InputError, unknown
from itemgaps.formula.parse import parse_formula
from itemgaps.study.plan.pending import Work
from itemgaps.study.plan.tasks import UNBATCHED, Plan, Task
from itemgaps.study.r.session import R
from itemgaps.study.records import Record
from itemgaps.study.run.inprocess import Memory
from itemgaps.study.spec.schema import prefixed
from itemgaps.study.spec.study import Condition
from itemgaps.study.stages.data_records import to_dataset
from itemgaps.study.stages.failures import failure_in
from itemgaps.study.stages.summaries import ALL_ITEMS

_TIMED_REPLICATIONS = 3
_ENOUGH_SECONDS = 0.05
_SECONDS_A_RUN, _SECONDS_A_JOB = 5.0, 0.02  # to start, and for a run to draw its report


class Cost(NamedTuple):
    """`failing` has the message of each method that failed throughout a condition's trial."""

    fits: int
    cpu_seconds: float
    failing: dict[str, str]


def check(plan: Plan) -> None:
    """Draw one data set in each condition. Raise if a function refuses its options."""
    with prefixed(plan.study.path):
        for function in plan.study.r_functions:
            function.checked()
    for condition in plan.study.conditions:
        task = plan.ampute(condition, condition.amputation) or plan.generate(condition)
        memory = Memory()
        [record] = memory.run(task, 1, 1)
        failure = failure_in(record)
        with prefixed(plan.study.path, condition.label):
            if failure is None:
                [complete] = memory.run(plan.generate(condition), 1, 1)
                _check_formula(condition, complete)
                _check_item_sets(plan.study.item_sets, complete)
            elif failure.refusal:
                raise InputError(failure.message)


def _check_formula(condition: Condition, complete: Record) -> None:
    """Users' own functions may add columns, so it takes a built-in path to judge the formula."""
    analyses = [m.analysis for m in condition.methods.values() if m.analysis and not m.step.own]
    if any(step.own for step in condition.amputation) or all(step.own for step in analyses):
        return
    if condition.formula is None:
        if any(step.use == "mixed_model" for step in analyses):
            raise InputError("model.formula is missing: the analysis mixed_model needs it.")
        return
    data = to_dataset(complete)
    columns = [*data.persons, *data.items, *data.responses]
    for name in parse_formula(condition.formula).columns(columns):
        if name not in columns and not (name == ABILITY and condition.calibration):
            raise InputError(f"model.formula: {unknown('column', name, columns)}")


def _check_item_sets(sets: Mapping[str, list[str]], complete: Record) -> None:
    ids = to_dataset(complete).item_names.tolist()
    for name, items in sets.items():
        with prefixed(f"item_sets.{name}"):
            if name in (ALL_ITEMS, *ids):
                raise InputError(f"The results have their own b[{name}]. Rename the set.")
            select_columns(items, ids)


def estimate(plan: Plan, jobs: Sequence[Work]) -> Cost:
    """The fits and CPU time of these jobs, from a few replications of each task."""
    seconds = _SECONDS_A_RUN * bool(jobs) + _SECONDS_A_JOB * len(jobs)
    timed: Counter[Task] = Counter()
    for job in jobs:
        if job.task.stage not in UNBATCHED:
            timed[job.task] += job.replications
    memory = Memory()
    for task in _one_of_each_kind(timed):
        memory.run(task, 1, 1)  # loads or compiles the kernels
    fits, errors = 0.0, {}
    for task, replications in timed.items():
        spent, records = _time(task, memory)
        scale = replications / len(records)
        seconds += spent * scale
        if task.stage == "analyse":
            fits += scale * sum(len(record.arrays["replication"]) for record in records)
            if all(record.about["failures"] for record in records):
                errors[task.key] = records[0].about["failures"][0]["message"]
    failing = {
        label: errors[key]
        for condition in plan.study.conditions
        for label, method in condition.methods.items()
        if (key := plan.analyse(condition, method).key) in errors
    }
    return Cost(round(fits), seconds, failing)


def _time(task: Task, memory: Memory) -> tuple[float, list[Record]]:
    """The CPU seconds and records of some replications after the first."""
    spent, records = 0.0, []
    for replication in range(2, 2 + _TIMED_REPLICATIONS):
        for earlier in task.inputs.values():
            memory.run(earlier, replication, replication)
        start = _cpu_seconds()
        records += memory.run(task, replication, replication)
        spent += _cpu_seconds() - start
        if spent > _ENOUGH_SECONDS:
            break
    return spent, records


def _cpu_seconds() -> float:
    return time.process_time() + R.cpu_seconds


def _one_of_each_kind(tasks: Iterable[Task]) -> Iterable[Task]:
    return {(task.stage, task.fingerprint["code"]): task for task in tasks}.values()
