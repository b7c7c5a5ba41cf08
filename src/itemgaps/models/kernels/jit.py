"""Compilation of the numerical kernels."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops use SIMD. NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_MODELS = Path(__file__).parents[1]


@cache
def _cache_folder() -> str:
    """A folder for this version of the sources.

    numba does not notice an edit to a kernel that a cached kernel in another file calls, so the
    folder's name digests every model.
    """
    sources = sorted(_MODELS.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("itemgaps")
    return str(Path(root, digest))


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code between runs."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder()
    try:
        return numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def subroutine(function: Function) -> Function:
    """Compile `function` only as a part of the kernels that call it, which is quicker."""
    return register_jitable(**_OPTIONS)(function)


def inline(function: Function) -> Function:
    """A subroutine of an inner loop: inlined and without reference counts. It cannot allocate."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
