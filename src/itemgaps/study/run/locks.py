"""Locks that the operating system drops with their process, so that none is ever left to clear."""

import fcntl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from itemgaps.errors import InputError


def _open(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a")


def claim_folder(folder: Path, name: str = "running", wait: bool = False) -> IO[str]:
    """Be the only run in `folder` until the returned file is closed."""
    lock = _open(folder / "results" / f".{name}")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        lock.close()
        raise InputError(
            f"Another run is at work in {folder.resolve()}. Wait for it, stop it or use another "
            "folder. There is no lock to clear: it goes when that run ends or is killed."
        ) from None
    except OSError:
        pass  # Some cluster file systems have no locks. Stage files are safe without.
    return lock


@cache
def compile_in_turns(path: Path) -> None:
    """Use numba's compiler only while holding `path`, so that each kernel is compiled once.

    numba looks into its cache after taking its own lock. Whoever has waited therefore finds there
    what the process before has compiled.
    """
    from numba.core import event, registry

    class Turn(event.Listener):
        depth = 0

        def on_start(self, _: event.Event) -> None:
            self.move(1, fcntl.LOCK_EX)

        def on_end(self, _: event.Event) -> None:
            self.move(-1, fcntl.LOCK_UN)

        def move(self, step: int, operation: int) -> None:
            before, self.depth = self.depth, self.depth + step
            if not before or not self.depth:
                with suppress(OSError):
                    fcntl.flock(lock, operation)

    registry.cpu_target.target_context.refresh()  # slow, and needs no turn
    lock = _open(path)
    event.register("numba:compiler_lock", Turn())
