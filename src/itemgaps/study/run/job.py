"""One job of the workflow: `python -m itemgaps.study.run.job < SPEC`.

SPEC is JSON: a function to `call`, and its arguments. That is a page, or a `stage` for a batch of
replications. A job imports only what it runs.
"""

import gc
import json
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from itemgaps.errors import InputError
from itemgaps.study.code import code_digest
from itemgaps.study.encoding import content_digest, decode, digest, encode
from itemgaps.study.importing import source_file, use_folder
from itemgaps.study.run.locks import compile_in_turns
from itemgaps.study.stages.batch import execute
from itemgaps.study.stages.disk import Disk

_our_source = cache(source_file)


def stage(
    job: Any, folder: str, modules: Sequence[str], scripts: Sequence[str], **planned: str
) -> None:
    """Run an encoded `Job` of the study in `folder`. `planned` has the digests of its task."""
    use_folder(Path(folder))
    job = decode(job)
    own = {name for name in modules if name.partition(".")[0] != "itemgaps"}
    sources = (source_file(name) if name in own else _our_source(name) for name in modules)
    files = [*filter(None, sources), *map(Path, scripts)]

    def verify() -> None:
        """Stop unless the code and the settings' files are still those that the path names."""
        # Bytes are compared first, since parsing every module would slow each job's start.
        same = content_digest(*files) == planned["bytes"] or code_digest(*files) == planned["code"]
        if not same or digest(encode(job.arguments, content_digest)) != planned["settings"]:
            raise InputError("Code or a data file of the study changed during the run. Run again.")

    verify()
    if job.stage in ("calibrate", "analyse"):
        compile_in_turns(Path("results", ".compiling").absolute(), bool(own))
    execute(job, Disk(Path.cwd(), verify))


def run_job(spec: str) -> None:
    """Exit with a message if the job meets something that the user can mend."""
    arguments = json.loads(spec)
    try:
        resolve_name(arguments.pop("call"))(**arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    # Sweeping numba's objects, while they load and again at exit, is a quarter of a job's start.
    gc.set_threshold(100_000)
    run_job(sys.stdin.read())
    gc.freeze()
