"""Compilation of the numerical kernels. docs/architecture.md says what makes it quick or slow."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from numba.core import types
from numba.core.registry import CPUDispatcher

from itemgaps.models.kernels.borrowing import Borrowing
from itemgaps.models.kernels.cache import Cache
from itemgaps.models.kernels.machine_code import Program, in_parts

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    # Reordered sums let loops use SIMD. NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code between runs.

    It runs without Python's lock. To another kernel it is a subroutine.
    """
    return cast(Function, _Kernel(function))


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


class _Subroutine(CPUDispatcher):
    """A function as kernels call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, targetoptions=_OPTIONS | options, pipeline_class=Borrowing)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile it anew for each constant that it is called with."""
        general = {name: types.unliteral(kind) for name, kind in keywords.items()}
        return super().get_call_template(tuple(map(types.unliteral, arguments)), general)


class _Kernel(CPUDispatcher):
    """A function as Python calls it: a subroutine within a wrapper that converts the arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._subroutine = _Subroutine(function)
        super().__init__(function, targetoptions={"nopython": True})
        self._cache = Cache(function)
        self._compiler._compile_core = self._program

    @property
    def _numba_type_(self) -> Any:
        return self._subroutine._type

    def _program(self, arguments: Any, _: Any) -> Any:
        """numba's record of a compiled function, for these types of arguments."""
        codegen = self.targetctx.codegen()
        with _without_collection(), in_parts(codegen):
            self._subroutine.compile(arguments)
            inner = self._subroutine.overloads[tuple(arguments)]
            context, described = inner.target_context, (inner.fndesc, inner.environment)
            wrapper = codegen.create_library("wrapper")
            wrapper.add_linking_library(inner.library)
            context.create_cpython_wrapper(wrapper, *described, inner.call_helper, release_gil=True)
        program = Program(codegen, inner.fndesc.llvm_cpython_wrapper_name, wrapper)
        entry = context.get_executable(program, *described)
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
