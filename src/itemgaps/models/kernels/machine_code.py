"""LLVM's part of the compilation, done once for each kernel that Python calls.

numba by itself optimises and emits every function, and then again within each of its callers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary


class Part(JITCodeLibrary):
    """A function as numba lowered it. It becomes machine code only within a `Program`."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.environments: dict[str, Any] = {}

    @property
    def codegen(self) -> Any:
        """numba asks for this only to call `set_env`, which needs machine code."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        self.environments[name] = environment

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
        parts = _link(module, [part])
        for name in _defined(module) - {entry}:
            module.get_function(name).linkage = "internal"
        builder = codegen._pass_builder()
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)
        self._finalize_final_module()
        for linked in parts:
            for name, environment in linked.environments.items():
                codegen.set_env(name, environment)


def _defined(module: Any) -> set[str]:
    return {function.name for function in module.functions if not function.is_declaration}


def _link(module: Any, libraries: list[Any]) -> list[Part]:
    """Copy `libraries` and all that they need into `module`, and return the parts among them."""
    needed = list(dict.fromkeys(libraries))
    for library in needed:  # grows as it goes
        if isinstance(library, Part):
            needed += [
                new for new in dict.fromkeys(library._linking_libraries) if new not in needed
            ]
    parts = [library for library in needed if isinstance(library, Part)]
    for part in parts:
        module.link_in(part._final_module, preserve=True)
    for library in needed:  # last, because LLVM takes from these only what is called already
        if not isinstance(library, Part):
            module.link_in(library._get_module_for_linking(), preserve=True)
    return parts


@contextmanager
def in_parts(codegen: Any) -> Iterator[None]:
    """Have numba make a `Part` of whatever it compiles. The caller holds the compiler's lock."""
    usual, codegen._library_class = codegen._library_class, Part
    try:
        yield
    finally:
        codegen._library_class = usual
