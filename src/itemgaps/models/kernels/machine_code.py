"""LLVM's part of the compilation, done once for each kernel that Python calls.

numba by itself optimises and emits every function, and then again within each of its callers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment


class Part(JITCodeLibrary):
    """A function as numba lowered it. It becomes machine code only within a `Program`."""

    @property
    def codegen(self) -> Any:
        """numba asks for this only to call `set_env`."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Left to the program, since it writes into machine code."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """Zero as a rule, since only a few of numba's own helpers have a wrapper for Python."""
        if name not in _defined(self._final_module):
            return 0
        self._program = Program(self._codegen, name, self)
        return self._program.get_pointer_to_function(name)

    def _get_module_for_linking(self) -> Any:
        """For a user's own numba code, with which numba shares its helpers."""
        module = self._final_module.clone()
        _link(module, self._linking_libraries)
        for name in _defined(module):
            module.get_function(name).linkage = "linkonce_odr"
        return module


class Program(JITCodeLibrary):
    """The machine code of one `entry` function with all that it calls."""

    def __init__(self, codegen: Any, entry: str, part: Part) -> None:
        super().__init__(codegen, entry)
        self.enable_object_caching()
        module = self._final_module
        _link(module, [part])
        for name in _defined(module) - {entry}:
            module.get_function(name).linkage = "internal"
        # Unused ones may go, or loading the program would import their modules.
        for variable in _environments(module):
            variable.linkage = "linkonce_any"
        builder = codegen._pass_builder()
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)
        used = _environments(module)
        for variable in used:
            variable.linkage = "common"
        self._finalize_final_module()
        for variable in used:
            codegen.set_env(variable.name, lookup_environment(variable.name))


def _environments(module: Any) -> list[Any]:
    """The variables through which compiled functions reach Python objects."""
    return [found for found in module.global_variables if lookup_environment(found.name)]


def _defined(module: Any) -> set[str]:
    return {function.name for function in module.functions if not function.is_declaration}


def _link(module: Any, libraries: list[Any]) -> None:
    """Copy `libraries` and all that they need into `module`."""
    needed = list(dict.fromkeys(libraries))
    for library in needed:  # grows as it goes
        if isinstance(library, Part):
            module.link_in(library._final_module, preserve=True)
            callees = dict.fromkeys(library._linking_libraries)
            needed += [callee for callee in callees if callee not in needed]
    for library in needed:  # last, because LLVM takes from these only what is called already
        if not isinstance(library, Part):
            module.link_in(library._get_module_for_linking(), preserve=True)


@contextmanager
def in_parts(codegen: Any) -> Iterator[None]:
    """Have numba make a `Part` of whatever it compiles. The caller holds the compiler's lock."""
    usual, codegen._library_class = codegen._library_class, Part
    try:
        yield
    finally:
        codegen._library_class = usual
