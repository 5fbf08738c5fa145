"""Vector instructions on sets of bits, which the compiler does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from geomlens.core.bits import WORD
from geomlens.core.kernel import instructions

#: The words in a line of the cache.
LINE = 8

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
def or_line(_: Any, rows: Any, row: Any, first: Any, lines: Any, line: Any) -> Any:
    """``rows[row, first:first + LINE] |= lines[line]``, for words."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        def address(kind: Any, matrix: Any, place: list[Any]) -> Any:
            array = context.make_array(kind)(context, build, matrix)
            entry = cgutils.get_item_pointer(context, build, kind, array, place)
            return build.bitcast(entry, ir.VectorType(ir.IntType(WORD), LINE).as_pointer())

        target = address(rows, arguments[0], list(arguments[1:3]))
        source = address(lines, arguments[3], [arguments[4], arguments[4].type(0)])
        both = build.or_(build.load(target, align=8), build.load(source, align=8))
        build.store(both, target, align=8)

    return types.void(rows, types.intp, types.intp, lines, types.intp), generate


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
