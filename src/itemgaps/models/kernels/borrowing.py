"""A numba pipeline that counts no references to a function's arguments.

The caller keeps them alive, and with them their fields and views. numba would count each of a
named tuple's arrays at each use, which is slow to compile, and to run where LLVM cannot undo it.
"""

from typing import Any

from numba import types
from numba.core import compiler, ir, lowering
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering


def _is_basic(index: Any) -> bool:
    """Whether an index of this type takes a view of an array, and no copy."""
    parts = index if isinstance(index, types.BaseTuple) else [index]
    return all(isinstance(part, types.Integer | types.SliceType) for part in parts)


def _lender(value: Any, typemap: Any) -> str | None:
    """The variable whose memory `value` shares, where it is that variable, a field or a view."""
    if isinstance(value, ir.Var):
        return value.name
    if not isinstance(value, ir.Expr) or value.op not in ("getattr", "getitem", "static_getitem"):
        return None
    whole = typemap[value.value.name]
    if isinstance(whole, types.BaseTuple):
        return value.value.name
    if isinstance(whole, types.Array) and value.op != "getattr":
        index = value.index if value.op == "getitem" else value.index_var
        if index is not None and _is_basic(typemap[index.name]):
            return value.value.name
    return None


def _borrowed(function: Any, typemap: Any) -> set[str]:
    """The variables that never hold anything but an argument or a part of one."""
    steps = [step for block in function.blocks.values() for step in block.find_insts(ir.Assign)]
    loans = [
        (step.target.name, _lender(step.value, typemap))
        for step in steps
        if not isinstance(step.value, ir.Arg)
    ]
    borrowed = {step.target.name for step in steps}
    while owning := {name for name, lender in loans if lender not in borrowed} & borrowed:
        borrowed -= owning
    return borrowed


class _Lower(lowering.Lower):
    def init(self) -> None:
        super().init()
        self._borrowed = _borrowed(self.func_ir, self.fndesc.typemap)

    def lower_inst(self, step: Any) -> None:
        assigned = step.target.name if isinstance(step, ir.Assign) else None
        changed = step.value if isinstance(step, ir.Del) else assigned
        counting = self.context.enable_nrt
        self.context.enable_nrt = counting and changed not in self._borrowed
        try:
            super().lower_inst(step)
        finally:
            self.context.enable_nrt = counting


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "itemgaps_lowering"
    lowering_class = _Lower


class Borrowing(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, text) for step, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
