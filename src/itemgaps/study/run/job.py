"""One job of the workflow: `python -m itemgaps.study.run.job < SPEC`.

A job is one stage for a batch of replications. It imports only what that stage runs.
"""

import gc
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from itemgaps.errors import InputError
from itemgaps.study.code import code_digest
from itemgaps.study.encoding import content_digest, decode, digest, encode
from itemgaps.study.importing import source_file, use_folder
from itemgaps.study.stages.batch import Job, execute
from itemgaps.study.stages.disk import Disk


def _verify(spec: Mapping[str, Any], job: Job) -> None:
    """Stop unless the settings' files and the code are still those that the job's path names."""
    files = [*filter(None, map(source_file, spec["modules"])), *map(Path, spec["scripts"])]
    # Bytes are compared first, since parsing every module would slow each job's start.
    same_code = content_digest(*files) == spec["bytes"] or code_digest(*files) == spec["code"]
    if not same_code or digest(encode(job.arguments, content_digest)) != spec["settings"]:
        raise InputError("Code or a data file of the study changed during the run. Run again.")


def main(spec: dict[str, Any]) -> None:
    use_folder(Path(spec["folder"]))
    job = decode(spec["job"])
    _verify(spec, job)
    if spec["compiles"]:
        from itemgaps.study.run.locks import compile_in_turns

        own_code = any(name.partition(".")[0] != "itemgaps" for name in spec["modules"])
        compile_in_turns(Path("results", ".compiling").absolute(), own_code)
    execute(job, Disk(Path.cwd(), lambda: _verify(spec, job)))


if __name__ == "__main__":
    # Sweeping numba's objects, while they load and again at exit, is a quarter of a job's start.
    gc.set_threshold(100_000)
    try:
        main(json.load(sys.stdin))
        gc.freeze()
    except InputError as error:
        sys.exit(f"Error: {error}")
