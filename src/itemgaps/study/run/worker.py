"""A process that runs one job after another, with the libraries and kernels that it has loaded.

`python -m itemgaps.study.run.worker FD` serves the connection of that file descriptor.
"""

import faulthandler
import gc
import os
import sys
import traceback
import warnings
from contextlib import suppress
from contextvars import Context
from multiprocessing.connection import Connection

import numpy as np
from threadpoolctl import threadpool_limits

from itemgaps.study.importing import forget_folder
from itemgaps.study.r.session import R
from itemgaps.study.run.job import run_job


def serve(connection: Connection) -> None:
    """Answer each job with whether it succeeded, until the connection closes or Ctrl-C."""
    faulthandler.enable()  # so that the log of a job that crashes says where
    gc.set_threshold(100_000)
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            connection.send(_succeeds(*connection.recv()))
    R.close()


def _succeeds(spec: str, folder: str, environment: dict[str, str]) -> bool:
    """Run a job as its own process would. What it leaves behind must not reach the next one."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    # Forks start in one state, and a function that ignores its `rng` would repeat its draws.
    np.random.seed()  # noqa: NPY002
    try:
        with warnings.catch_warnings(), threadpool_limits(1):
            Context().run(run_job, spec)  # numpy keeps its settings in the context
    except SystemExit as stop:
        print(stop, file=sys.stderr)
        return False
    except Exception:
        traceback.print_exc()
        return False
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    _tidy_up()
    return True


def _tidy_up() -> None:
    forget_folder()
    R.forget()
    gc.collect()
    gc.freeze()  # what is left are libraries and caches, which later sweeps can skip


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
