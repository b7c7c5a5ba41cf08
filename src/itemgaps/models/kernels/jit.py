"""Compilation of the numerical kernels."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from itemgaps.models.kernels.cache_folder import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops use SIMD. NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_MODELS = Path(__file__).parents[1]


@cache
def _folder() -> str:
    """A folder for this version of the sources, and another with bounds checks.

    numba notices neither those nor an edit to a kernel that a cached kernel in another file calls.
    """
    sources = sorted(_MODELS.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    return str(cache_folder(f"{digest}-checked" if numba.config.BOUNDSCHECK else digest))


class _Cache(FunctionCache):
    """A kernel's machine code. Whatever is wrong with its files costs only a compilation."""

    def load_overload(self, *signature: Any) -> Any:
        """After a miss, a listener may wait for another process that is compiling this kernel."""
        if (found := self._load(*signature)) is not None:
            return found
        with event.trigger_event("itemgaps:cache_miss"):
            return self._load(*signature)

    def _load(self, *signature: Any) -> Any:
        try:
            return super().load_overload(*signature)
        except Exception:  # unpickling damaged bytes can raise anything
            self._discard()
            return None

    def save_overload(self, *compiled: Any) -> None:
        try:
            super().save_overload(*compiled)
        except Exception:  # as on a full disk
            self._discard()

    def _discard(self) -> None:
        for file in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
            with suppress(OSError):
                file.unlink()


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code between runs."""
    compiled = numba.njit(no_cfunc_wrapper=True, nogil=True, **_OPTIONS)(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _folder()
    try:
        compiled._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    return compiled


def subroutine(function: Function) -> Function:
    """Compile `function` only as a part of the kernels that call it, which is quicker."""
    return register_jitable(**_OPTIONS)(function)


def inline(function: Function) -> Function:
    """A subroutine of an inner loop: inlined and without reference counts. It cannot allocate."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
