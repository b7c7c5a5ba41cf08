"""Locks that the operating system drops with their process, so that none is ever left to clear."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itemgaps.errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

_CACHE_MISS = "itemgaps:cache_miss"  # the event of `models/kernels/cache.py`


def _acquired(path: Path, wait: bool) -> BaseFileLock:
    """The lock of `path`, held until it is released or dropped. A soft one could outlive us."""
    from filelock import FileLock, Timeout  # slow to import, and most jobs compile nothing

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=wait, poll_interval=0.02)
    except Timeout:
        raise
    except OSError:
        pass  # Some cluster file systems have no locks. Stage files are safe without.
    return lock


def claim_folder(folder: Path, name: str = "running", wait: bool = False) -> BaseFileLock:
    """Be the only run in `folder` until the returned lock is released."""
    try:
        return _acquired(folder / "results" / f".{name}", wait)
    except TimeoutError:
        raise InputError(
            f"Another run is at work in {folder.resolve()}. Wait for it, stop it or use another "
            "folder. There is no lock to clear: it goes when that run ends or is killed."
        ) from None


def compile_in_turns(path: Path, own_code: bool = False) -> None:
    """Use numba's compiler only while holding `path`, so that each kernel is compiled once.

    A turn lasts from a miss in the cache until numba's compiler is idle again. Whoever has waited
    looks into the cache once more, and finds there what the process before has compiled. The
    kernels in a user's `own_code` announce no miss, so there every look into the cache is a turn.
    """
    turn = _listener()
    turn.path, turn.own_code = path, own_code


@cache
def _listener() -> Any:
    """One for the process, since a second would wait for the first."""
    from numba.core import event

    class Turn(event.Listener):
        path: Path
        own_code: bool
        depth = 0
        lock: BaseFileLock | None = None

        def on_start(self, started: event.Event) -> None:
            if self.lock is None and (self.own_code or started.kind == _CACHE_MISS):
                self.lock = _acquired(self.path, wait=True)
            self.depth += 1

        def on_end(self, _: event.Event) -> None:
            self.depth -= 1
            if not self.depth and self.lock is not None:
                self.lock.release()
                self.lock = None

    turn = Turn()
    event.register("numba:compiler_lock", turn)
    event.register(_CACHE_MISS, turn)
    return turn
