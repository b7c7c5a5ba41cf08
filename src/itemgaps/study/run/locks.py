"""Locks that the operating system drops with their process, so that none is ever left to clear."""

from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from itemgaps.errors import InputError


def _acquired(path: Path, wait: bool) -> BaseFileLock:
    """The lock of `path`, held until it is released or dropped. A soft one could outlive us."""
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
    except Timeout:
        raise InputError(
            f"Another run is at work in {folder.resolve()}. Wait for it, stop it or use another "
            "folder. There is no lock to clear: it goes when that run ends or is killed."
        ) from None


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
            if not self.depth:
                self.lock = _acquired(path, wait=True)
            self.depth += 1

        def on_end(self, _: event.Event) -> None:
            self.depth -= 1
            if not self.depth:
                self.lock.release()

    registry.cpu_target.target_context.refresh()  # slow, and needs no turn
    event.register("numba:compiler_lock", Turn())
