"""What a run would compute, and how long that would take."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemgaps.result import Block, Result
from itemgaps.study.plan.pending import Work
from itemgaps.study.plan.tasks import UNBATCHED, Plan
from itemgaps.study.run import trial
from itemgaps.wording import counted

_IN_WORDS = {
    "generate": "the complete data",
    "ampute": "the gaps",
    "calibrate": "the calibration",
    "aggregate": "the tables",
}


@dataclass(frozen=True, eq=False, repr=False)
class DryRun(Result):
    """What a run would do in its folder, estimated from a few replications.

    `work` has a row for each stage and method with `jobs` to do. `kept` counts the other jobs.
    """

    title: str
    conditions: pd.DataFrame
    methods: tuple[str, ...]
    replications: int
    work: pd.DataFrame
    jobs: int
    kept: int
    fits: int
    cpu_seconds: float
    failing: dict[str, str]
    cores: int

    def blocks(self) -> Iterable[Block]:
        yield self.title
        if not self.jobs:
            yield "Nothing to compute. A run would at most redraw the report."
            return
        yield self.conditions if len(self.conditions.columns) else ""
        yield (
            f"Conditions: {len(self.conditions):,}\n"
            f"Methods: {', '.join(self.methods)}\n"
            f"Replications: {self.replications:,}"
        )
        if self.kept:
            yield f"The results of {counted(self.kept, 'job')} are kept. To compute:"
            yield self.work
        seconds = self.cpu_seconds / min(self.cores, self.jobs)
        yield (
            f"Fits: {self.fits:,}, in {counted(self.jobs, 'job')}\n"
            f"Estimated time: {_duration(self.cpu_seconds)} of CPU, or "
            f"{_duration(seconds)} on {counted(self.cores, 'core')}"
        )
        yield "\n".join(
            f"{label} failed in the trial: {why}" for label, why in self.failing.items()
        )

    def tidy(self) -> pd.DataFrame:
        return self.conditions

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"


def dry_run_of(plan: Plan, jobs: Sequence[Work], cores: int | None) -> DryRun:
    study = plan.study
    return DryRun(
        title=study.title,
        conditions=pd.DataFrame([dict(condition.levels) for condition in study.conditions]),
        methods=study.methods,
        replications=study.replications,
        work=_work(plan, jobs),
        jobs=len(jobs),
        kept=plan.job_count - len(jobs),
        cores=cores or os.cpu_count() or 1,
        **trial.estimate(plan, jobs)._asdict(),
    )


def _work(plan: Plan, jobs: Sequence[Work]) -> pd.DataFrame:
    """By stage and method: the conditions affected, and the replications and jobs to compute."""
    labels: dict[str, dict[str, None]] = {}
    conditions: dict[str, set[int]] = {plan.aggregate.key: set(range(len(plan.study.conditions)))}
    for number, condition in enumerate(plan.aggregate.arguments["conditions"]):
        for label, key in condition["methods"].items():
            analyse = plan.tasks[key].inputs["analyse"]
            for task in (plan.tasks[key], analyse):
                labels.setdefault(task.key, {})[label] = None
            for task in (plan.tasks[key], analyse, *analyse.inputs.values()):
                conditions.setdefault(task.key, set()).add(number)
    rows: dict[str, list[Work]] = {}
    for job in jobs:
        name = _IN_WORDS.get(job.task.stage) or f"method {', '.join(labels[job.task.key])}"
        rows.setdefault(name, []).append(job)
    table = [
        (
            name,
            len({number for job in own for number in conditions.get(job.task.key, ())}),
            _most_replications(own),
            len(own),
        )
        for name, own in rows.items()
    ]
    return pd.DataFrame(table, columns=["what", "conditions", "replications", "jobs"])


def _most_replications(jobs: Iterable[Work]) -> int:
    """The most that are computed in any one condition. Pooling and tabulating compute none."""
    counts: Counter[str] = Counter()
    for job in jobs:
        counts[job.task.key] += 0 if job.task.stage in UNBATCHED else job.replications
    return max(counts.values())
