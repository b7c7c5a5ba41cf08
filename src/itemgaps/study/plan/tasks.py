"""A study as tasks: one for each distinct setting of a stage, shared by the conditions.

A task's key digests its settings, the files that they name, its code and the keys of its inputs.
Its random stream follows from the seed and the settings alone.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from itemgaps.errors import InputError
from itemgaps.formula.parse import parse_formula
from itemgaps.study.code import code_digest, is_r
from itemgaps.study.encoding import content_digest, digest, encode
from itemgaps.study.importing import source_file
from itemgaps.study.plan.sources import closure, watched_files
from itemgaps.study.r.function import RFunction
from itemgaps.study.r.session import BRIDGE, WORKER
from itemgaps.study.spec.study import Condition, Method, Step, Study
from itemgaps.study.stages.batch import Call, Job, stage_module

MOST_JOBS = 100_000
UNBATCHED = ("pool", "aggregate")
"""The stages whose one job takes all replications."""
_JOB = "itemgaps.study.run.job"
_LIBRARIES = ("numpy", "scipy", "numba")


@dataclass(frozen=True, eq=False)
class Task:
    """A stage with its settings. Its jobs differ only in their replications.

    `fingerprint` has the digests by which a job notices an edit during the run.
    """

    study: Study
    stage: str
    key: str
    arguments: Mapping[str, Any]
    inputs: Mapping[str, "Task"]
    replications: int
    batch_size: int
    modules: tuple[str, ...]
    fingerprint: Mapping[str, Any]

    def batches(self, first: int = 1, last: int | None = None) -> list[tuple[int, int]]:
        """The first and last replication of each batch that overlaps `first` to `last`."""
        last = min(last or self.replications, self.replications)
        starts = range(self.batch_start(first), last + 1, self.batch_size)
        return [(k, min(k + self.batch_size - 1, self.replications)) for k in starts]

    def batch_start(self, replication: int) -> int:
        return replication - (replication - 1) % self.batch_size

    def stem(self, first: int, last: int) -> str:
        """The path of a batch's files, without their suffix."""
        return f"results/{self.study.name}/{self.stage}/{self.key}/{first}-{last}"

    def job(self, first: int, last: int) -> Job:
        """The job of these replications. It reads those batches of its inputs that overlap."""
        inputs, starts = {}, {}
        for name, task in self.inputs.items():
            inputs[name] = [task.stem(*batch) for batch in task.batches(first, last)]
            starts[name] = task.batch_start(first)
        return Job(self.stage, self.arguments, first, last, inputs, starts, self.stem(first, last))

    def input_files(self, first: int, last: int) -> list[str]:
        """The files that a batch's job reads."""
        files = []
        for name, stems in self.job(first, last).inputs.items():
            summed_up = self.stage == "aggregate" and self.inputs[name].stage != "pool"
            files += [f"{stem}.{'summary' if summed_up else 'records'}" for stem in stems]
        return files

    def spec(self, first: int, last: int) -> str:
        """What `itemgaps.study.run.job` reads."""
        job = encode(self.job(first, last))
        about = {"modules": self.modules, **self.fingerprint}
        folder = str(self.study.path.parent)
        return json.dumps({"call": f"{_JOB}:stage", "job": job, "folder": folder, **about})


class Plan:
    """The tasks of a study by key, each after its inputs. `batch_size` replaces the study's."""

    def __init__(self, study: Study, batch_size: int | None = None) -> None:
        self.study = study
        self.tasks: dict[str, Task] = {}
        self._batch_size = batch_size
        self._versions = [version(library) for library in _LIBRARIES]
        self._closure = cache(partial(closure, folder=study.path.parent))
        self._code = cache(self._read_code)
        self._source, self._file_code = cache(source_file), cache(code_digest)
        self._r_versions = cache(RFunction.versions)
        self._digests = cache(_digests)
        self._files_read: set[Path] = set()
        self._content = cache(self._read_content)
        self._watched = cache(self._read_watched)
        self.aggregate = self._aggregate()
        if self.job_count > MOST_JOBS:
            raise InputError(
                f"{study.path}: the study has {self.job_count:,} jobs, and the limit is "
                f"{MOST_JOBS:,}. Raise batch_size, which changes no result."
            )

    @cached_property
    def job_count(self) -> int:
        return sum(math.ceil(task.replications / task.batch_size) for task in self.tasks.values())

    @property
    def tables(self) -> str:
        """The folder of the study's aggregated results."""
        return self.aggregate.stem(1, self.study.replications)

    def task(self, key: str) -> Task:
        """The task that a stage file's path names."""
        if key not in self.tasks:
            raise InputError(
                f"{self.study.path} has no task {key} now. If the study or its code changed during "
                "the run, run again."
            )
        return self.tasks[key]

    @cached_property
    def own_files(self) -> list[Path]:
        """The study file, and the user's code and data files that its results depend on."""
        return sorted({self.study.path, *self._files_read})

    @property
    def r_versions(self) -> dict[str, str]:
        """Of R and its packages, if the study has functions in R."""
        found = map(self._r_versions, self.study.r_functions)
        return {name: version for own in found for name, version in own.items()}

    def _read_code(self, stage: str, *steps: Step) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The modules that a job can run with these steps, and its R files with digests of both."""
        entries = {_JOB, stage_module(stage), *(step.module for step in steps)}
        modules = sorted({m for entry in entries for m in self._closure(entry)})
        scripts = [file for step in steps if step.own for file in self._watched(step) if is_r(file)]
        digests = self._digests(*filter(None, map(self._source, modules)), *scripts)
        return tuple(modules), {"scripts": list(map(str, scripts)), **digests}

    def _read_watched(self, step: Step) -> dict[Path, str]:
        """Digests of what else a user's function seems to read."""
        if step.in_r:
            files = [*step.in_r.files, BRIDGE, WORKER]
        else:
            files = watched_files(step.module, step.settings, self.study.path.parent)
        self._files_read.update(files)
        return {file: self._file_code(file) for file in files}

    def _read_content(self, path: Path) -> str:
        self._files_read.add(path)
        return content_digest(path)

    def _task(
        self,
        stage: str,
        arguments: Mapping[str, Any],
        inputs: Mapping[str, Task | None],
        steps: Sequence[Step] = (),
        method: Method | None = None,
    ) -> Task:
        needed = {name: task for name, task in inputs.items() if task is not None}
        modules, code = self._code(stage, *steps)
        own = {**code, "settings": digest(encode(arguments, self._content))}
        sizes = method or self.study
        batch_size = (
            sizes.replications if stage in UNBATCHED else self._batch_size or sizes.batch_size
        )
        # The tables depend on the number of replications, and a batch does not.
        upstream = [(t.key, t.replications if stage == "aggregate" else 0) for t in needed.values()]
        watched = [list(self._watched(step).values()) for step in steps if step.own]
        in_r = [self._r_versions(step.in_r) for step in steps if step.in_r]
        key = digest(stage, own["settings"], own["code"], watched, self._versions, in_r, upstream)
        task = Task(
            self.study, stage, key, arguments, needed, sizes.replications, batch_size, modules, own
        )
        # Labels of one method may ask for different replications. Each gets its own files.
        while self.tasks.get(task.key, task).replications != task.replications:
            task = replace(task, key=digest(task.key))
        return self.tasks.setdefault(task.key, task)

    def _calls(self, steps: Sequence[Step]) -> Iterator[Call]:
        """Each step with a stream that follows from its settings and those of the steps before."""
        stream = digest(self.study.seed)
        for step in steps:
            stream = digest(stream, step.name, encode(step.settings, self._content))
            yield Call(step.reference, step.settings, stream, step.own)

    def generate(self, condition: Condition) -> Task:
        [population] = self._calls([condition.population])
        once = digest(self.study.seed, condition.population.name)
        arguments = {"population": population, "study_stream": once}
        return self._task("generate", arguments, {}, [condition.population])

    def ampute(self, condition: Condition, steps: Sequence[Step]) -> Task | None:
        if not steps:
            return None
        _, *mechanisms = self._calls([condition.population, *steps])
        early = len(_on_scores(steps))
        checked = early < len(steps) and any(m.calibration for m in condition.methods.values())
        arguments = {"mechanisms": mechanisms, "calibrated_after": early if checked else None}
        return self._task("ampute", arguments, {"generate": self.generate(condition)}, steps)

    def calibrate(self, condition: Condition, method: Method, steps: Sequence[Step]) -> Task | None:
        if (step := method.calibration) is None:
            return None
        arguments = {"calibration": _call(step)}
        return self._task("calibrate", arguments, self._data(condition, _on_scores(steps)), [step])

    def analyse(self, condition: Condition, method: Method) -> Task:
        steps = condition.amputation if method.amputed else ()
        before = [condition.population, *steps, method.step]
        *_, call = self._calls(before)
        analysis = method.analysis
        calibration = method.calibration if condition.recalibrate else None
        arguments = {
            "method": call,
            "analysis": analysis and self._analysis(before, analysis),
            "calibration": calibration and _call(calibration),
            "formula": condition.formula and parse_formula(condition.formula),
        }
        items = self.calibrate(condition, method, steps)
        inputs = {**self._data(condition, steps), "calibrate": items}
        called = [step for step in (method.step, analysis, calibration) if step]
        return self._task("analyse", arguments, inputs, called, method)

    def _analysis(self, before: Sequence[Step], step: Step) -> Call:
        """It has a stream of its own if it asks for one."""
        *_, call = self._calls([*before, step])
        return call if step.takes_rng else _call(step)

    def pool(self, condition: Condition, method: Method) -> Task:
        return self._task("pool", {}, {"analyse": self.analyse(condition, method)}, method=method)

    def _data(self, condition: Condition, steps: Sequence[Step]) -> dict[str, Task | None]:
        return {"generate": self.generate(condition), "ampute": self.ampute(condition, steps)}

    def _aggregate(self) -> Task:
        """Its conditions name their inputs by key: the summaries, and each method's pool."""
        inputs: dict[str, Task] = {}

        def named(task: Task) -> str:
            inputs[task.key] = task
            return task.key

        conditions = [
            {
                "levels": c.levels,
                "generate": named(self.generate(c)),
                "rates": named(self.ampute(c, c.amputation) or self.generate(c)),
                "methods": {label: named(self.pool(c, m)) for label, m in c.methods.items()},
                "reference": next((label for label, m in c.methods.items() if not m.amputed), None),
                "item_sets": self.study.item_sets,
            }
            for c in self.study.conditions
        ]
        arguments = {"conditions": conditions, "intervals": self.study.intervals}
        return self._task("aggregate", arguments, inputs)


def _call(step: Step) -> Call:
    return Call(step.reference, step.settings, own=step.own)


def _digests(*files: Path) -> dict[str, str]:
    return {"bytes": content_digest(*files), "code": code_digest(*files)}


def _on_scores(steps: Sequence[Step]) -> Sequence[Step]:
    """The mechanisms up to the last that touches scores. One with a `variable` does not."""
    touching = [k + 1 for k, step in enumerate(steps) if step.options.get("variable") is None]
    return steps[: max(touching, default=0)]
