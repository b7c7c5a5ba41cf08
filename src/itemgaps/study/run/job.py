"""One job of the workflow: `python -m itemgaps.study.run.job < SPEC`.

A job is one stage for a batch of replications. It imports only what that stage runs.
"""

import gc
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.study.encoding import content_digest, decode, digest, encode
from itemgaps.study.importing import source_file, use_folder
from itemgaps.study.stages.batch import execute


def fingerprint(arguments: Mapping[str, Any], modules: Iterable[str]) -> str:
    """A digest of a job's settings, of the files that they name and of its code."""
    sources = filter(None, map(source_file, modules))
    return digest(encode(arguments, content_digest), content_digest(*sources))


@dataclass(frozen=True)
class _Disk:
    """Stage files on disk. None is kept unless its sources are still those that its path names."""

    verify: Callable[[], None]

    def reading(self, path: str) -> BinaryIO:
        return Path(path).absolute().open("rb")

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        with replacing(Path(path).absolute()) as temporary, temporary.open("wb") as stream:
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
        from itemgaps.study.run.locks import compile_in_turns

        own_code = any(name.partition(".")[0] != "itemgaps" for name in spec["modules"])
        compile_in_turns(Path("results", ".compiling").absolute(), own_code)
    execute(job, _Disk(verify))


if __name__ == "__main__":
    # Sweeping numba's objects, while they load and again at exit, is a quarter of a job's start.
    gc.set_threshold(100_000)
    try:
        main(json.load(sys.stdin))
        gc.freeze()
    except InputError as error:
        sys.exit(f"Error: {error}")
