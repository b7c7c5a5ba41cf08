"""Work that divides, such as countries, imputations or replicates, on all cores.

The parts run in threads, which share the data and the compiled kernels. Kernels and numpy release
the interpreter's lock, while a loop in Python gains nothing.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event
from typing import TypeVar

from itemgaps.limits import memory

Part = TypeVar("Part")
Done = TypeVar("Done")

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

_LEAST_SECONDS = 0.5
# Parts that run at once take a sixteenth of the memory, or a gigabyte.
_SHARE_OF_MEMORY, _LEAST_ROOM = 16, 1_000_000_000
_CORES: ContextVar[int | None] = ContextVar("cores", default=None)
_ABANDONED: ContextVar[Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def on_cores(count: int | None) -> Iterator[None]:
    """Let the work in this block use so many cores, or by default those available."""
    token = _CORES.set(count)
    try:
        yield
    finally:
        _CORES.reset(token)


def available_cores() -> int:
    """Those of `on_cores`, or of OMP_NUM_THREADS, or else all that this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if count := _CORES.get() or (int(asked) if asked.isdecimal() else 0):
        return count
    import joblib  # knows the limits of containers; a study's jobs do not come this far

    return joblib.cpu_count()


def spread(
    function: Callable[[Part], Done],
    parts: Iterable[Part],
    seconds: float,
    bytes_each: int = 0,
    most: int = sys.maxsize,
) -> Iterator[Done]:
    """`map`, on as many cores as there are and as memory allows, up to `most`.

    `seconds` is a rough guess at the time of all parts from their size, and short work stays in
    this thread. A part needs `bytes_each` while it runs. The parts are taken in this thread, only a
    few ahead of the results. Each must have its own random stream, and change nothing shared.
    """
    cores = 1 if seconds < _LEAST_SECONDS else min(available_cores(), most)
    if cores > 1 and bytes_each:
        room = min(max(memory() // _SHARE_OF_MEMORY, _LEAST_ROOM), memory() // 2)
        cores = min(cores, room // bytes_each)
    return _in_threads(function, parts, cores) if cores > 1 else map(function, parts)


def _in_threads(
    function: Callable[[Part], Done], parts: Iterable[Part], threads: int
) -> Iterator[Done]:
    from concurrent.futures import Future, ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    abandoned, pool = Event(), ThreadPoolExecutor(threads)
    waiting: deque[Future[Done]] = deque()

    def run(part: Part) -> Done:
        _CORES.set(1)
        _ABANDONED.set(abandoned)
        return function(part)

    # BLAS's own threads would compete with these, and would round its sums differently.
    with threadpool_limits(1):
        try:
            for part in parts:
                waiting.append(pool.submit(copy_context().run, run, part))
                if len(waiting) >= 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def alike_on_any_cores(seconds: float) -> Iterator[None]:
    """Keep BLAS to one thread around long work that calls `spread`, whose other sums it would
    round differently for each number of cores."""
    if seconds < _LEAST_SECONDS:
        yield
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


def stop_if_abandoned() -> None:
    """A long part calls this between its steps, so that Ctrl-C or another's error ends it."""
    if (abandoned := _ABANDONED.get()) and abandoned.is_set():
        raise KeyboardInterrupt


def reporting(steps: Iterable[Done], total: int, progress: Progress | None) -> Iterator[Done]:
    """The steps, each of which is reported once the caller has dealt with it."""
    for done, step in enumerate(steps, 1):
        yield step
        if progress:
            progress(done, total)


def stage(progress: Progress | None, before: int, stages: int) -> Progress | None:
    """The progress of one of so many stages, which count alike, with so many `before` it."""
    if progress is None:
        return None
    return lambda done, total: progress(100 * before + 100 * done // total, 100 * stages)
