"""The processes to which Snakemake hands its local jobs. Starting Python for each would take far
longer than a small job does. They schedule nothing: a job goes to the first that is idle."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import BinaryIO

from itemgaps.study.r.session import R
from itemgaps.study.run.fork import Fork, Process

_WORKER = "itemgaps.study.run.worker"
# What nearly every study needs, both to be checked and in each worker.
_SHARED_MODULES = (_WORKER, "itemgaps.study.stages.analyse", "itemgaps.models.kernels.linalg")
_ABRUPT_END = (
    "Error: A job ended abruptly: it crashed, or was stopped, or was killed for lack of memory. "
    "The finished results are kept, and its log is {}\n"
)
_MOST_FORKS = 32
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}


class _Worker:
    """This end of a worker: its connection, and the pipes of its standard output and error."""

    def __init__(self, forked: bool) -> None:
        self._starter, self.is_ready = os.getpid(), True
        self._connection, theirs = Pipe()
        (self._output, output), (self._errors, errors) = _pipe(), _pipe()
        with theirs, output, errors:
            if forked:
                self._process: Process = Fork(lambda: self._serve(theirs), output, errors)
            else:
                numbers = map(str, (theirs.fileno(), self._starter))
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", _WORKER, *numbers],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | _ONE_THREAD,
                )

    def _serve(self, connection: Connection) -> None:
        """A fork has copies of this end, and of those of the other workers."""
        self._connection.close()
        WORKERS.close()
        _one_thread_for_numba()
        import_module(_WORKER).serve(connection, self._starter)

    def succeeds(self, spec: str, log: BinaryIO, environment: dict[str, str]) -> bool:
        """Run a job. What it prints goes to the `log`, and its errors to the terminal too."""
        self.is_ready = False
        try:
            self._connection.send((spec, str(Path.cwd()), environment))
            pipes = self._output.fileno(), self._errors.fileno()
            while self._connection not in wait([self._connection, *pipes]):
                self._pass_on(log)
            succeeded, self.is_ready = self._connection.recv()
            return succeeded
        except (EOFError, ConnectionError):
            self._pass_on(log)
            _say(log, os.fsencode(_ABRUPT_END.format(Path(log.name).absolute())))
            return False
        finally:
            self._pass_on(log)

    def _pass_on(self, log: BinaryIO) -> None:
        _say(log, self._errors.read() or b"")
        log.write(self._output.read() or b"")

    def hang_up(self) -> None:
        """Closing alone would go unnoticed while a pool of the user's has a copy of this end."""
        if self._starter == os.getpid():
            with suppress(ConnectionError):
                self._connection.send(None)
        for end in (self._connection, self._output, self._errors):
            end.close()

    def wait(self) -> None:
        if self._starter == os.getpid():
            self._process.wait()


def _one_thread_for_numba() -> None:
    """It has counted the cores on import, and refuses another number once its threads run."""
    from numba.core.config import reload_config
    from numba.np.ufunc import parallel

    os.environ.update(_ONE_THREAD)
    reload_config()
    parallel.NUM_THREADS = 1


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    """Reading gives what is there, and does not wait."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    return os.fdopen(reader, "rb", buffering=0), os.fdopen(writer, "wb", buffering=0)


def _say(log: BinaryIO, text: bytes) -> None:
    """To the terminal first, since a full disk would refuse the log."""
    if text:
        print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)
        log.write(text)


class Workers:
    """As many workers as there have been jobs at a time. Each of Snakemake's threads may `run`."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        atexit.register(self.close)

    def fork(self, count: int | None) -> None:
        """Start workers as copies of this process, if that is allowed.

        Call it before any of the user's code runs: the threads of OpenMP do not survive a fork.
        """
        if Fork.allowed and not self._idle:
            R.close()  # the forks would share it, and keep it from ending
            for module in _SHARED_MODULES:
                import_module(module)
            for _ in range(min(count or os.cpu_count() or 1, _MOST_FORKS)):
                self._idle.append(_Worker(forked=True))

    def run(self, spec: str, log: Path, tmpdir: str) -> bool:
        """Whether the job succeeded."""
        worker = self._take()
        try:
            with log.open("wb", buffering=0) as stream:
                environment = os.environ | _ONE_THREAD | {"TMPDIR": tmpdir}
                return worker.succeeds(spec, stream, environment)
        finally:
            if worker.is_ready:
                self._idle.append(worker)
            else:
                worker.hang_up()

    def _take(self) -> _Worker:
        """The one that was last at work, and so has the most loaded."""
        with suppress(IndexError):
            return self._idle.pop()
        return _Worker(forked=False)

    def close(self) -> None:
        workers, self._idle = self._idle, []
        for worker in workers:
            worker.hang_up()
        for worker in workers:
            worker.wait()


WORKERS = Workers()
