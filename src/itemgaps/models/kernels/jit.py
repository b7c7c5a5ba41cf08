"""Compilation of the numerical kernels."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from itemgaps.models.kernels.borrowing import Borrowing
from itemgaps.models.kernels.cache_folder import cache_folder
from itemgaps.models.kernels.machine_code import Program, in_parts

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops use SIMD. NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_NO_WRAPPERS = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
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

    def _load(self, signature: Any, context: Any) -> Any:
        """Unlike numba's own loader, this does not import the rest of the compiler."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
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


class _Subroutine(CPUDispatcher):
    """A function as kernels call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options |= _OPTIONS | _NO_WRAPPERS
        super().__init__(function, targetoptions=options, pipeline_class=Borrowing)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile it anew for each constant that it is called with."""
        general = {name: types.unliteral(kind) for name, kind in keywords.items()}
        return super().get_call_template(tuple(map(types.unliteral, arguments)), general)


class _Kernel(CPUDispatcher):
    """A function as Python calls it: a subroutine within a wrapper that converts the arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._subroutine = _Subroutine(function)
        super().__init__(function, targetoptions={"nopython": True})
        self._compiler._compile_core = self._program

    @property
    def _numba_type_(self) -> Any:
        return self._subroutine._type

    def _program(self, arguments: Any, _: Any) -> Any:
        context, codegen = self.targetctx, self.targetctx.codegen()
        with _without_collection():
            context.refresh()
            with in_parts(codegen):
                self._subroutine.compile(arguments)
                inner = self._subroutine.overloads[tuple(arguments)]
                wrapper = codegen.create_library("wrapper")
                inner.target_context.create_cpython_wrapper(
                    wrapper, inner.fndesc, inner.environment, inner.call_helper, release_gil=True
                )
            wrapper.add_linking_library(inner.library)
            program = Program(codegen, inner.fndesc.llvm_cpython_wrapper_name, wrapper)
        entry = context.get_executable(program, inner.fndesc, inner.environment)
        return inner._replace(library=program, entry_point=entry, type_annotation=None, metadata={})


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and Python would search them again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code between runs.

    It runs without Python's lock. To another kernel it is a subroutine.
    """
    compiled = _Kernel(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _folder()
    try:
        compiled._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def subroutine(function: Function, **options: Any) -> Function:
    """Compile `function` as a part of the kernels that call it. To Python it stays as it is."""
    compiled = _Subroutine(function, **options)
    vars(function).update(
        _numba_type_=compiled._type, compiled=compiled
    )  # the type holds it weakly
    return function


def inline(function: Function) -> Function:
    """A subroutine of an inner loop: inlined and without reference counts. It cannot allocate."""
    return subroutine(function, forceinline=True, _nrt=False)
