"""The jobs that a run in a folder would do, and the stage files that hold a failure."""

from collections.abc import Collection, Iterator
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple

from itemgaps.study.plan.tasks import UNBATCHED, Plan, Task
from itemgaps.study.records import read_records
from itemgaps.study.results import StudyResults


class Work(NamedTuple):
    """One job: a task for some of its replications."""

    task: Task
    first: int
    last: int

    @property
    def replications(self) -> int:
        return self.last - self.first + 1

    def inputs(self) -> Iterator["Work"]:
        for task in self.task.inputs.values():
            yield from (Work(task, *batch) for batch in task.batches(self.first, self.last))

    def outputs(self, folder: Path) -> list[Path]:
        suffixes = {"aggregate": [""], "generate": [".records", ".summary"]}
        suffixes["ampute"] = suffixes["generate"]
        stem = self.task.stem(self.first, self.last)
        return [folder / f"{stem}{end}" for end in suffixes.get(self.task.stage, [".records"])]


def all_work(plan: Plan) -> list[Work]:
    """Every job, each after its inputs."""
    return [Work(task, *batch) for task in plan.tasks.values() for batch in task.batches()]


def pending(plan: Plan, folder: Path, discarded: Collection[Work] = ()) -> list[Work]:
    """As Snakemake decides: a missing file is made if a job needs it, and then all that read it."""
    jobs, gone = all_work(plan), set(discarded)

    def is_missing(job: Work) -> bool:
        return job in gone or not all(file.exists() for file in job.outputs(folder))

    chosen = set(filter(is_missing, jobs[-1:]))
    count = 0
    while count < len(chosen):
        count = len(chosen)
        for job in reversed(jobs):
            if job in chosen:
                chosen.update(filter(is_missing, set(job.inputs()) - chosen))
        for job in jobs:
            if not chosen.isdisjoint(job.inputs()):
                chosen.add(job)
    return [job for job in jobs if job in chosen]


def with_failures(plan: Plan, folder: Path) -> list[Work]:
    """The jobs whose stored results hold a failure, and the jobs that sum those up."""
    jobs = all_work(plan)
    # A failure is handed on to the analysis, so only the inputs of failed analyses are read.
    suspects = {job for job in jobs if job.task.stage in ("analyse", *UNBATCHED)}
    found = set()
    for job in reversed(jobs):
        if job in suspects and _holds_failure(job.outputs(folder)[0]):
            found.add(job)
            suspects.update(job.inputs() if job.task.stage not in UNBATCHED else ())
    for job in jobs:
        if job.task.stage in UNBATCHED and not found.isdisjoint(job.inputs()):
            found.add(job)
    return [job for job in jobs if job in found]


def _holds_failure(path: Path) -> bool:
    if path.is_dir():
        return bool(StudyResults.read(path).failures.failed.any())
    if not path.exists():
        return False
    with path.open("rb") as stream:
        abouts = (record.about for record in read_records(stream))
        return any(about.get(key) for about in abouts for key in ("failure", "failures", "error"))


def discard_failures(plan: Plan, folder: Path) -> None:
    """Delete those results, the last stage first, so that no table outlives what it sums up."""
    for job in reversed(with_failures(plan, folder)):
        for path in job.outputs(folder):
            if path.is_dir():
                rmtree(path)
            path.unlink(missing_ok=True)
