"""The one R process of this Python process, which starts on first use."""

import atexit
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from itemgaps.errors import SetupError

WORKER = Path(__file__).with_name("worker.py")
BRIDGE = Path(__file__).with_name("bridge.R")


class RError(Exception):
    """An error in R code. Its note has R's traceback."""


class Session:
    """`cpu_seconds` is the time that R has spent on calls."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen, Connection] | None = None
        self.cpu_seconds = 0.0
        atexit.register(self.close)

    def call(self, name: str, /, **arguments: Any) -> Any:
        """The value of a function in `bridge.R`."""
        process, connection = self._running = self._running or _start()
        try:
            connection.send((name, arguments))
            answer, seconds = connection.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise SetupError(
                f"R ended with the status {process.returncode}: it crashed, ran out of memory, or "
                "was told to quit()."
            ) from None
        except KeyboardInterrupt:  # R's late answer would be taken for that of the next call
            self.kill()
            self.close()
            raise
        self.cpu_seconds += seconds
        if "value" in answer:
            return answer["value"]
        [message] = answer["message"]
        error = SetupError(message) if answer["stops"][0] else RError(message)
        error.add_note("\n  ".join(["R's traceback (most recent call last):", *answer["calls"]]))
        raise error

    def forget(self) -> None:
        """Unload the users' files and detach their packages, which R then keeps ready."""
        if self._running:
            self.call("forget")

    def kill(self) -> None:
        """End R in the middle of a call."""
        if self._running:
            self._running[0].kill()

    def close(self) -> None:
        if self._running:
            (process, connection), self._running = self._running, None
            connection.close()
            process.wait()


def _start() -> tuple[subprocess.Popen, Connection]:
    home = os.environ.get("R_HOME")
    program = shutil.which("R", path=Path(home, "bin") if home else None)
    if program is None:
        where = f"there is none in R_HOME, {home}" if home else "it is not on the PATH"
        raise SetupError(f"A function of the study needs R, and {where}. Install R, or load it.")
    if find_spec("rpy2") is None:
        raise SetupError("A function written in R needs the bridge: pip install 'itemgaps[r]'")
    ours, theirs = Pipe()
    with theirs:
        # `R CMD` sets the paths of R's libraries. In English, `bridge.R` can tell errors apart.
        command = [program, "CMD", sys.executable, "-P", str(WORKER), str(theirs.fileno())]
        english = os.environ | {"LANGUAGE": "en"}
        return subprocess.Popen(command, pass_fds=[theirs.fileno()], env=english), ours


R = Session()
