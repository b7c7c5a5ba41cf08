"""The workflow's jobs without Snakemake and without files."""

import io
import json
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from itemgaps.study.encoding import decode
from itemgaps.study.importing import use_folder
from itemgaps.study.plan.tasks import UNBATCHED, Plan, Task
from itemgaps.study.records import Record, read_records
from itemgaps.study.run.locks import compile_in_turns
from itemgaps.study.spec.study import Study
from itemgaps.study.stages.batch import Batch, Job, execute

if TYPE_CHECKING:
    from itemgaps.study.results import StudyResults

_BATCHES_A_CORE = 16
_LARGEST_BATCH = 50


class Memory(dict[str, bytes]):
    """Stage files by path."""

    def reading(self, path: str) -> BinaryIO:
        return io.BytesIO(self[path])

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        stream = io.BytesIO()
        yield stream
        self[path] = stream.getvalue()

    def log(self, text: str) -> None:
        """Failures are in the records; there is no log to repeat them in."""

    def run(self, task: Task, first: int, last: int) -> list[Record]:
        """The records of these replications, after running what they need and is not here yet."""
        stem = task.stem(first, last)
        if f"{stem}.records" not in self:
            for earlier in task.inputs.values():
                self.run(earlier, first, last)
            inputs = {name: [earlier.stem(first, last)] for name, earlier in task.inputs.items()}
            starts = dict.fromkeys(inputs, first)
            execute(Job(task.stage, task.arguments, first, last, inputs, starts, stem), self)
        return list(read_records(self.reading(f"{stem}.records")))


def simulate(
    study: Study,
    cores: int = 1,
    progress: Callable[[int, int], None] | None = None,
    *,
    batch_size: int | None = None,
    kept: Memory | None = None,
) -> "StudyResults":
    """The results that the workflow gives. `progress` gets the replications done and in all.

    Runs that share `kept` and a `batch_size` analyse no batch twice.
    """
    from itemgaps.study.stages.aggregate import tabulate

    even_size = math.ceil(study.replications / (cores * _BATCHES_A_CORE))
    plan = Plan(study, batch_size=batch_size or min(even_size, _LARGEST_BATCH))
    memory = Memory() if kept is None else kept
    batches = _batches_to_run(plan, memory)
    for done, files in enumerate(_run_batches(batches, cores), 1):
        memory.update(files)
        if progress:
            progress(study.replications * done // len(batches), study.replications)
    for task in plan.tasks.values():
        if task.stage == "pool":
            execute(task.job(1, task.replications), memory)
    job = plan.aggregate.job(1, study.replications)
    return tabulate(Batch(job, memory), **job.arguments)


def _batches_to_run(plan: Plan, memory: Memory) -> list[list[str]]:
    """The jobs of each batch that lacks an analysis. Its data are never kept, so are made anew."""
    batches: dict[int, list[tuple[Task, int]]] = {}
    for task in plan.tasks.values():
        if task.stage not in UNBATCHED:
            for first, last in task.batches():
                if f"{task.stem(first, last)}.records" not in memory:
                    batches.setdefault(first, []).append((task, last))
    return [
        [task.spec(first, last) for task, last in jobs]
        for first, jobs in batches.items()
        if any(task.stage == "analyse" for task, _ in jobs)
    ]


def _run_batches(batches: Iterable[list[str]], cores: int) -> Iterator[dict[str, bytes]]:
    if cores == 1:
        yield from map(_run_batch, batches)
        return
    from joblib import Parallel, delayed

    with tempfile.TemporaryDirectory() as folder:
        work = (delayed(_run_batch)(specs, Path(folder, "compiling")) for specs in batches)
        yield from Parallel(cores, return_as="generator_unordered")(work)


def _run_batch(specs: list[str], lock: Path | None = None) -> dict[str, bytes]:
    """Run all stages for some replications, and keep the files that pool and aggregate read."""
    from threadpoolctl import threadpool_limits

    parsed = [json.loads(spec) for spec in specs]
    if lock:  # in a worker, which may have served another study before
        use_folder(Path(parsed[0]["folder"]))
        compile_in_turns(lock)
    jobs, memory = [decode(spec["job"]) for spec in parsed], Memory()
    with threadpool_limits(1):
        for job in jobs:
            execute(job, memory)
    data = {f"{job.output}.records" for job in jobs if job.stage != "analyse"}
    return {path: content for path, content in memory.items() if path not in data}
