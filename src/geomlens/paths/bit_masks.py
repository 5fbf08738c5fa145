"""Instructions between a word's 64 bits and 64 consecutive entries of a vector."""

from typing import Any

from llvmlite import ir
from numba import types

from geomlens.core.bits import WORD
from geomlens.core.kernel import instructions

_BYTES = ir.VectorType(ir.IntType(8), WORD)
_BITS = ir.VectorType(ir.IntType(1), WORD)


@instructions
def bits_where(_: Any, entries: Any, first: Any, mask: Any) -> Any:
    """A word whose bit i says whether the byte ``entries[first + i]`` has a bit of `mask`."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        address, masks = _operands(context, build, signature, arguments)
        shared = build.and_(build.load(address, align=1), masks)
        return build.bitcast(build.icmp_unsigned("!=", shared, _BYTES(None)), ir.IntType(WORD))

    return types.int64(entries, first, mask), generate


@instructions
def fill_where(_: Any, entries: Any, first: Any, value: Any, bits: Any) -> Any:
    """Set the byte ``entries[first + i]`` to `value`, for each bit i that is set."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        address, values = _operands(context, build, signature, arguments)
        chosen = build.bitcast(arguments[3], _BITS)
        build.store(build.select(chosen, values, build.load(address, align=1)), address, align=1)

    return types.void(entries, first, value, types.int64), generate


@instructions
def bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, build, __, arguments: build.ctpop(arguments[0])


def _operands(context: Any, build: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address that the first two arguments name, and the third as a byte in every lane."""
    entries, first, value = signature.args[:3]
    data = context.make_array(entries)(context, build, arguments[0]).data
    address = build.gep(data, [context.cast(build, arguments[1], first, types.intp)])
    byte = context.cast(build, arguments[2], value, types.int8)
    alone = build.insert_element(_BYTES(None), byte, ir.IntType(32)(0))
    everywhere = build.shuffle_vector(alone, alone, ir.VectorType(ir.IntType(32), WORD)(None))
    return build.bitcast(address, _BYTES.as_pointer()), everywhere
