"""Child processes that start as a copy of this one, and so import nothing a second time."""

import gc
import os
import sys
import time
from collections.abc import Callable
from subprocess import Popen, TimeoutExpired
from threading import Thread
from typing import IO, cast

Stream = IO[str] | IO[bytes]

_WATCH_SECONDS = 0.25


class Fork:
    """`function` in a copy of this process, with as much of `subprocess.Popen` as a run needs.

    `allowed` is set by the programs whose process is ours alone. In a notebook, or outside Linux,
    libraries may be loaded that do not survive a fork.
    """

    allowed = False

    def __init__(self, function: Callable[[], object], stdout: Stream, stderr: Stream) -> None:
        from multiprocessing import get_context

        def child() -> None:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            sys.stdout, sys.stderr = _redirected(1, stdout), _redirected(2, stderr)
            function()

        gc.freeze()  # a sweep in the child would copy every page
        self._process = get_context("fork").Process(target=child)
        self._process.start()

    @classmethod
    def allow(cls) -> None:
        cls.allowed = sys.platform == "linux"

    def wait(self, timeout: float | None = None) -> None:
        self._process.join(timeout)
        if timeout is not None and self.returncode is None:
            raise TimeoutExpired("fork", timeout)

    @property
    def returncode(self) -> int | None:
        return self._process.exitcode

    def send_signal(self, signal: int) -> None:
        os.kill(cast(int, self._process.pid), signal)


Process = Fork | Popen


def when_orphaned(parent: int, action: Callable[[], object]) -> None:
    """Call `action` in a thread once the `parent` process is gone. A killed one cannot say so."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        action()

    Thread(target=watch, daemon=True).start()


def _redirected(descriptor: int, target: Stream) -> IO[str]:
    os.dup2(target.fileno(), descriptor)
    return open(descriptor, "w", buffering=1, errors="backslashreplace", closefd=False)
