"""What a stage is given: a batch of replications, their files, and the functions to call."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, repeat
from pkgutil import resolve_name
from typing import Any, BinaryIO, Protocol

import numpy as np

from itemgaps.cores import on_cores
from itemgaps.study.code import is_r
from itemgaps.study.importing import import_uncached, study_folder
from itemgaps.study.records import Record, read_records, write_records
from itemgaps.wording import speaking


@dataclass(frozen=True, eq=False)
class Call:
    """A study's function with its options, and the root of its random streams."""

    reference: str
    settings: Mapping[str, Any]
    stream: str = ""
    own: bool = False

    @cached_property
    def function(self) -> Callable[..., Any]:
        if is_r(self.reference.rpartition(":")[0]):
            from itemgaps.study.r.function import RFunction

            return RFunction(self.reference, self.settings, study_folder()).checked()
        find = import_uncached if self.own else resolve_name
        return partial(find(self.reference), **self.settings)

    def rng(self, replication: int) -> np.random.Generator:
        return np.random.default_rng([replication, int(self.stream, 16)])


@dataclass(frozen=True, eq=False)
class Job:
    """The function of the `stage` takes a `Batch` and the `arguments`.

    `inputs` and `output` are paths without a suffix. `starts` has the replication with which each
    input's files begin.
    """

    stage: str
    arguments: Mapping[str, Any]
    first: int
    last: int
    inputs: Mapping[str, list[str]]
    starts: Mapping[str, int]
    output: str


class Store(Protocol):
    """Where stage files are kept."""

    def reading(self, path: str) -> AbstractContextManager[BinaryIO]: ...

    def writing(self, path: str) -> AbstractContextManager[BinaryIO]: ...

    def log(self, text: str) -> None: ...


@dataclass(frozen=True, eq=False)
class Batch:
    """What a stage's function sees of its job."""

    job: Job
    store: Store

    @property
    def replications(self) -> range:
        return range(self.job.first, self.job.last + 1)

    def records(self, name: str, suffix: str = "records") -> Iterator[Record]:
        """Every record in the files of an input."""
        for stem in self.job.inputs[name]:
            with self.store.reading(f"{stem}.{suffix}") as stream:
                yield from read_records(stream)

    def read(self, name: str) -> Iterator[Record]:
        """The record of each replication from an earlier stage, whose batches may be others."""
        skipped = self.job.first - self.job.starts[name]
        return islice(self.records(name), skipped, skipped + len(self.replications))

    def read_any(self, name: str) -> Iterator[Record | None]:
        """The same, or None for each replication if the study lacks that stage."""
        return self.read(name) if name in self.job.inputs else repeat(None, len(self.replications))

    def write(self, records: Iterable[Record], suffix: str = "records") -> None:
        with self.store.writing(f"{self.job.output}.{suffix}") as stream:
            write_records(stream, records)


def stage_module(stage: str) -> str:
    """The module of a rule, which has a function of the rule's name."""
    return f"itemgaps.study.stages.{stage}"


def execute(job: Job, store: Store) -> None:
    """Run a job."""
    stage = resolve_name(f"{stage_module(job.stage)}:{job.stage}")
    with speaking("study file"), on_cores(1):
        stage(Batch(job, store), **job.arguments)
