"""A process that runs one job after another, with the libraries and kernels that it has loaded.

`python -m itemgaps.study.run.worker FD PARENT` serves the connection of that file descriptor.
"""

import faulthandler
import gc
import os
import signal
import sys
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from contextvars import Context
from multiprocessing import active_children
from multiprocessing.connection import Connection
from typing import NoReturn, cast

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from itemgaps.study.importing import forget_folder
from itemgaps.study.r.session import R
from itemgaps.study.run.fork import when_orphaned
from itemgaps.study.run.job import run_job

_MOST_GROWTH_BYTES = 400_000_000


def serve(connection: Connection, parent: int) -> NoReturn:
    """Run jobs until this worker is spent, or is dismissed, or Ctrl-C."""
    faulthandler.enable()  # so that the log of a job that crashes says where
    gc.set_threshold(100_000)
    when_orphaned(parent, _end)
    # A crash shows as the end of the connection, so no child of a job may hold it open.
    os.set_inheritable(connection.fileno(), False)
    os.register_at_fork(after_in_child=connection.close)
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        _answer(connection)
    R.close()
    _end()


def _answer(connection: Connection) -> None:
    """Say of each job whether it succeeded, and whether this worker takes another.

    A library can keep what a job has left: numba keeps a user's kernel with all of its module.
    """
    process, stays = psutil.Process(), True
    most = process.memory_info().rss + _MOST_GROWTH_BYTES
    while stays and (job := connection.recv()):
        succeeded = _succeeds(*job)
        stays = succeeded and process.memory_info().rss < most
        connection.send((succeeded, stays))


def _end() -> NoReturn:
    """Python's own exit would wait for the threads and pools that a user's function has left."""
    R.kill()
    for child in active_children():
        with suppress(ProcessLookupError):
            os.kill(cast(int, child.pid), signal.SIGKILL)
    os._exit(0)


def _succeeds(spec: str, folder: str, environment: dict[str, str]) -> bool:
    """Run a job as its own process would. What it leaves behind must not reach the next one."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    # Forks start in one state, and a function that ignores its `rng` would repeat its draws.
    np.random.seed()  # noqa: NPY002
    try:
        with (
            warnings.catch_warnings(),
            threadpool_limits(1),
            redirect_stdout(sys.stdout),
            redirect_stderr(sys.stderr),
        ):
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
    serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
