"""The fused multiply-add, which the compiler uses only where it is asked to."""

from typing import Any

from llvmlite import ir
from numba import types

from geomlens.core.kernel import instructions


@instructions
def fused(_: Any, left: Any, right: Any, added: Any) -> Any:
    """``left * right + added``, in one instruction if the processor has one."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * 3)
        return build.call(build.module.declare_intrinsic("llvm.fmuladd", [double], kind), arguments)

    return types.float64(types.float64, types.float64, types.float64), generate
