"""One job of the workflow: `python -m itemgaps.study.job < SPEC`.

A job is one stage for a batch of replications. It imports only what that stage runs.
"""

import errno
import gc
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.study.functions import resolve, use_folder
from itemgaps.study.locks import compile_in_turns
from itemgaps.study.records import Record, read_records, write_records
from itemgaps.study.sources import source_file
from itemgaps.study.values import content_digest, decode, digest, encode


@dataclass(frozen=True, eq=False)
class Call:
    """A study's function with its options, and the root of its random streams."""

    reference: str
    settings: Mapping[str, Any]
    stream: str = ""

    @cached_property
    def function(self) -> Callable[..., Any]:
        return partial(resolve(self.reference), **self.settings)

    def rng(self, replication: int) -> np.random.Generator:
        return np.random.default_rng([replication, int(self.stream, 16)])


@dataclass(frozen=True, eq=False)
class Job:
    """`run` is the stage's function, which takes a `Batch` and the `arguments`.

    `inputs` and `output` are paths without a suffix. An input's name ends in `FIRST-LAST`.
    """

    run: str
    arguments: Mapping[str, Any]
    first: int
    last: int
    inputs: Mapping[str, list[str]]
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

    def records(self, stems: Iterable[str], suffix: str) -> Iterator[Record]:
        """Every record of these files."""
        for stem in stems:
            with self.store.reading(f"{stem}.{suffix}") as stream:
                yield from read_records(stream)

    def read(self, name: str) -> Iterator[Record]:
        """The record of each replication from an earlier stage, whose batches may be others."""
        stems = self.job.inputs[name]
        skipped = self.job.first - int(Path(stems[0]).name.partition("-")[0])
        return islice(self.records(stems, "records"), skipped, skipped + len(self.replications))

    def write(self, records: Iterable[Record], suffix: str = "records") -> None:
        with self.store.writing(f"{self.job.output}.{suffix}") as stream:
            write_records(stream, records)


def execute(job: Job, store: Store) -> Any:
    """Run a job."""
    return resolve(job.run)(Batch(job, store), **job.arguments)


def fingerprint(arguments: Mapping[str, Any], modules: Iterable[str]) -> str:
    """A digest of a job's settings, of the files that they name and of its code."""
    sources = filter(None, map(source_file, modules))
    return digest(encode(arguments, content_digest), content_digest(*sources))


@dataclass(frozen=True)
class _Disk:
    """Stage files on disk. None is kept unless its sources are still those that its path names."""

    verify: Callable[[], None]

    def reading(self, path: str) -> BinaryIO:
        return Path(path).open("rb")

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        with replacing(Path(path)) as temporary, temporary.open("wb") as stream:
            yield stream
            self.verify()

    def log(self, text: str) -> None:
        print(text)


def main(spec: dict[str, Any]) -> None:
    use_folder(Path(spec["folder"]))
    job = decode(spec["job"])

    def verify() -> None:
        if fingerprint(job.arguments, spec["modules"]) != spec["fingerprint"]:
            raise InputError("Code or a data file of the study changed during the run. Run again.")

    verify()
    if spec["compiles"]:
        compile_in_turns(Path("results", ".compiling"))
    execute(job, _Disk(verify))


if __name__ == "__main__":
    # Sweeping numba's objects, while they load and again at exit, is a quarter of a job's start.
    gc.set_threshold(100_000)
    try:
        main(json.load(sys.stdin))
        gc.freeze()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(
            f"Error: the disk is full ({error.strerror}). Free some space and run the same "
            "command again; the finished results are kept."
        )
