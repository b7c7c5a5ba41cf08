"""A few replications before any job starts: to refuse what cannot work, and to time the rest."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from itemgaps.data.background import ABILITY
from itemgaps.errors import InputError, unknown
from itemgaps.study.design import Condition
from itemgaps.study.failures import failure_in
from itemgaps.study.inprocess import Memory
from itemgaps.study.load import parsed_formula
from itemgaps.study.plan import Plan, Task
from itemgaps.study.records import Record
from itemgaps.study.stored import to_dataset

_TIMED_REPLICATIONS = 3
_ENOUGH_SECONDS = 0.05
# CPU seconds to start a job: Python and numpy, and for a fit numba with its cached kernels too.
_START_SECONDS = {"calibrate": 0.8, "analyse": 0.8, "aggregate": 10.0}
_LIGHT_START_SECONDS = 0.2


class Cost(NamedTuple):
    fits: int
    cpu_seconds: float


def check(plan: Plan) -> None:
    """Draw one data set in each condition. Raise if a function refuses its options."""
    for condition in plan.study.conditions:
        task = plan.ampute(condition, condition.amputation) or plan.generate(condition)
        memory = Memory()
        [record] = memory.run(task, 1, 1)
        failure = failure_in(record)
        try:
            if failure and failure.refusal:
                raise InputError(failure.message)
            if not failure:
                _check_formula(condition, memory.run(plan.generate(condition), 1, 1)[0])
        except InputError as error:
            where = f"\n(In the condition {condition.label}.)" if condition.levels else ""
            raise InputError(f"{plan.study.path}: {error}{where}") from None


def _check_formula(condition: Condition, complete: Record) -> None:
    """Users' own functions may add columns, so only a study without them can be judged."""
    steps = [*condition.amputation, condition.analysis]
    steps += [method.step for method in condition.methods.values()]
    if any(step.use == step.reference for step in steps):
        return
    if condition.formula is None:
        if condition.analysis.use == "mixed_model":
            raise InputError("model.formula is missing: the analysis mixed_model needs it.")
        return
    data = to_dataset(complete)
    columns = [*data.persons, *data.items, *data.responses]
    for name in parsed_formula(condition.formula).variables:
        if name not in columns and not (name == ABILITY and condition.calibration):
            raise InputError(f"model.formula: {unknown('column', name, columns)}")


def estimate(plan: Plan) -> Cost:
    """The fits and CPU time of the whole study, from a few replications of each task."""
    tasks = list(plan.tasks.values())
    seconds = sum(
        len(t.batches()) * _START_SECONDS.get(t.stage, _LIGHT_START_SECONDS) for t in tasks
    )
    timed = [task for task in tasks if task.stage not in ("pool", "aggregate")]
    memory = Memory()
    fits = 0.0
    for task in _one_of_each_kind(timed):
        memory.run(task, 1, 1)  # loads or compiles the kernels
    for task in timed:
        spent, count, draws = 0.0, 0, 0
        while count < _TIMED_REPLICATIONS and spent < _ENOUGH_SECONDS:
            count += 1
            for earlier in task.inputs.values():
                memory.run(earlier, count + 1, count + 1)
            start = time.process_time()
            [record] = memory.run(task, count + 1, count + 1)
            spent += time.process_time() - start
            draws += len(record.arrays["replication"]) if task.stage == "analyse" else 0
        seconds += spent / count * task.replications
        fits += draws / count * task.replications
    return Cost(round(fits), seconds)


def _one_of_each_kind(tasks: Iterable[Task]) -> Iterable[Task]:
    return {(task.stage, task.modules): task for task in tasks}.values()
