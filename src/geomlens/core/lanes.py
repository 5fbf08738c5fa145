"""Short vectors of floats that kernels compute with as they would with single numbers.

The compiler's own vectorizer is slow to run, and keeps nothing in registers from one loop to the
next. Lanes have a fixed width, whatever the processor's registers hold.

Arithmetic and comparisons take lanes or plain numbers, which stand for every lane and are rounded
to the lanes' precision. The functions here take plain numbers alone too.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from geomlens.core.kernel import instructions

#: Lanes exist only inside kernels.
Lanes: TypeAlias = Any

_INDEX = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, entry: Any, width: int) -> None:
        self.entry, self.width = entry, width
        super().__init__(f"{entry}x{width}")


@register_model(_Lanes)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        entry = ir.IntType(1) if kind.entry == types.boolean else manager[kind.entry].be_type
        super().__init__(manager, kind, ir.VectorType(entry, kind.width))


def _common(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), types.float64)


def _as(common: Any, context: Any, build: Any, kinds: Any, values: Any) -> list[Any]:
    """The values in the `common` type."""

    def converted(kind: Any, value: Any) -> Any:
        if not isinstance(common, _Lanes):
            return context.cast(build, value, kind, common)
        if isinstance(kind, _Lanes):
            return value
        vector, entry = (
            context.get_value_type(common),
            context.cast(build, value, kind, common.entry),
        )
        first = build.insert_element(vector(None), entry, _INDEX(0))
        return build.shuffle_vector(first, first, ir.VectorType(_INDEX, common.width)(None))

    return list(map(converted, kinds, values))


def _define_operator(symbols: tuple[Any, ...], write: Callable[..., Any], compares: bool) -> None:
    def typer(left: Any, right: Any) -> Any:
        if not isinstance(common := _common(left, right), _Lanes):
            return None
        return _Lanes(types.boolean, common.width) if compares else common

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return write(
            build, *_as(_common(*signature.args), context, build, signature.args, arguments)
        )

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer)
        for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
            lower_builtin(symbol, *kinds)(generate)


_define_operator((operator.add, operator.iadd), ir.IRBuilder.fadd, False)
_define_operator((operator.sub, operator.isub), ir.IRBuilder.fsub, False)
_define_operator((operator.mul, operator.imul), ir.IRBuilder.fmul, False)
_define_operator((operator.truediv, operator.itruediv), ir.IRBuilder.fdiv, False)
_define_operator((operator.lt,), lambda build, a, b: build.fcmp_ordered("<", a, b), True)
_define_operator((operator.gt,), lambda build, a, b: build.fcmp_ordered(">", a, b), True)


def _lanewise(write: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and the code of a function whose arguments and value have one type."""
    common = _common(*kinds)

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return write(build, *_as(common, context, build, kinds, arguments))

    return common(*kinds), generate


def _llvm(name: str) -> Callable[..., Any]:
    def write(build: Any, *values: Any) -> Any:
        kind = values[0].type
        many = isinstance(kind, ir.VectorType)
        suffix = f"v{kind.count}{kind.element.intrinsic_name}" if many else kind.intrinsic_name
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = cgutils.get_or_insert_function(build.module, signature, f"llvm.{name}.{suffix}")
        return build.call(function, values)

    return write


@instructions
def fused(_: Any, left: Any, right: Any, added: Any) -> Any:
    """``left * right + added``, in one instruction if the processor has one."""
    return _lanewise(_llvm("fmuladd"), left, right, added)


@instructions
def sqrt(_: Any, value: Any) -> Any:
    return _lanewise(_llvm("sqrt"), value)


@instructions
def magnitude(_: Any, value: Any) -> Any:
    return _lanewise(_llvm("fabs"), value)


@instructions
def with_sign(_: Any, value: Any, signed: Any) -> Any:
    return _lanewise(_llvm("copysign"), value, signed)


@instructions
def at_least(_: Any, value: Any, least: Any) -> Any:
    """The larger of the two. A `value` that is NaN stays so."""
    return _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", y, x), y, x), value, least)


@instructions
def at_most(_: Any, value: Any, most: Any) -> Any:
    """The smaller of the two. A `value` that is NaN stays so."""
    return _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", y, x), y, x), value, most)


@instructions
def every_lane(_: Any, like: Any, value: Any) -> Any:
    """One number in lanes of the same kind as others."""
    return _lanewise(lambda build, _, spread: spread, like, value)


@instructions
def where(_: Any, condition: Any, chosen: Any, other: Any) -> Any:
    common = _common(chosen, other)

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return build.select(
            arguments[0], *_as(common, context, build, (chosen, other), arguments[1:])
        )

    return common(condition, chosen, other), generate


@instructions
def as_bits(_: Any, condition: Any) -> Any:
    """A whole number whose bit i says whether the condition holds in lane i."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return build.zext(build.bitcast(arguments[0], ir.IntType(condition.width)), ir.IntType(64))

    return types.int64(condition), generate


@instructions
def lane_sum(_: Any, lanes: Any) -> Any:
    """The sum over all lanes, in a fixed order."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while half := sums.type.count // 2:
            kind = ir.VectorType(_INDEX, half)
            halves = (kind(list(range(start, start + half))) for start in (0, half))
            sums = build.fadd(*(build.shuffle_vector(sums, sums, each) for each in halves))
        return build.extract_element(sums, _INDEX(0))

    return lanes.entry(lanes), generate


def _bits_of(kind: Any) -> int:
    return int(kind.entry.bitwidth if isinstance(kind, _Lanes) else 64)


@instructions
def is_single(_: Any, value: Any) -> Any:
    """Whether the value has single precision, which is known when the kernel is compiled."""
    return types.boolean(value), lambda *_: cgutils.bool_t(_bits_of(value) == 32)


@instructions
def binade(_: Any, value: Any) -> Any:
    """The greatest power of two that is no larger than a positive value, and its exponent."""
    shift, bias = (23, 127) if _bits_of(value) == 32 else (52, 1023)

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        real, whole, short = arguments[0].type, ir.IntType(_bits_of(value)), _INDEX
        if isinstance(value, _Lanes):
            whole, short = ir.VectorType(whole, value.width), ir.VectorType(short, value.width)
        biased = build.lshr(build.bitcast(arguments[0], whole), whole(shift))
        power = build.bitcast(build.shl(biased, whole(shift)), real)
        exponent = build.sitofp(build.sub(build.trunc(biased, short), short(bias)), real)
        return context.make_tuple(build, signature.return_type, (power, exponent))

    return types.UniTuple(value, 2)(value), generate


def _address(context: Any, build: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """Of the entry that the first three arguments name: a matrix, a row and a column."""
    kind, places = signature.args[0], zip(arguments[1:3], signature.args[1:3], strict=True)
    matrix = context.make_array(kind)(context, build, arguments[0])
    place = [context.cast(build, *each, types.intp) for each in places][: kind.ndim]
    return build.bitcast(
        cgutils.get_item_pointer(context, build, kind, matrix, place), pointee.as_pointer()
    )


def loader(width: int) -> Callable[..., Lanes]:
    """``load(matrix, row, column)``, which gives the `width` entries from there on.

    A vector stands for a matrix whose columns are all alike.
    """

    @instructions
    def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
            if matrix.ndim == 1:
                number = context.get_value_type(matrix.dtype)
                value = build.load(_address(context, build, signature, arguments, number))
                return _as(lanes, context, build, [matrix.dtype], [value])[0]
            vector = context.get_value_type(signature.return_type)
            return build.load(_address(context, build, signature, arguments, vector), align=4)

        lanes = _Lanes(matrix.dtype, width)
        return (lanes(matrix, row, column), generate) if matrix.layout == "C" else None

    return load


@instructions
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        value = arguments[3]
        build.store(value, _address(context, build, signature, arguments, value.type), align=4)

    suits = matrix.layout == "C" and matrix.dtype == lanes.entry
    return (types.void(matrix, row, column, lanes), generate) if suits else None


@instructions
def entry(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """``matrix[row, column]``, without the test for negative indices."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        number = context.get_value_type(matrix.dtype)
        return build.load(_address(context, build, signature, arguments, number))

    return matrix.dtype(matrix, row, column), generate


@instructions
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring an entry into the cache."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, build, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(build.module, kind, "llvm.prefetch.p0")
        build.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(matrix, row, column), generate
