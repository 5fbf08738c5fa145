"""The min-plus matrix product, and the shortest paths that it finds."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from geomlens.core.arrays import Floats
from geomlens.core.kernel import instructions, kernel
from geomlens.runtime.run import Run, blocks

#: 64-bit floats or 32-bit integers.
Entries: TypeAlias = NDArray[Any]

# A tile of the output stays in vector registers, a strip of the right factor in the first-level
# cache, and a band of the left factor in the second.
_TILE_ROWS, _TILE_BYTES = 4, 64
_SIDE_STEP = 16
_DEPTH = 256
_BAND = 128


@instructions
def _relax_tile(_: Any, left: Any, strip: Any, out: Any, corner: Any) -> Any:
    """Lower one tile of `out`. `corner` is its row, its column and the strip's first k.

    Written in vector instructions because the compiler's own vectorizer reaches half this speed.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        entry, lanes = context.get_value_type(out.dtype), 8 * _TILE_BYTES // out.dtype.bitwidth
        whole = isinstance(out.dtype, types.Integer)
        add, compare = (build.add, build.icmp_signed) if whole else (build.fadd, build.fcmp_ordered)
        vector, first_lane = ir.VectorType(entry, lanes), ir.VectorType(ir.IntType(32), lanes)(None)
        kinds = signature.args[:3]
        arrays = [context.make_array(kinds[n])(context, build, arguments[n]) for n in range(3)]
        top, column, first = cgutils.unpack_tuple(build, arguments[3])
        number = column.type

        def address(array: int, row: Any, column: Any, kind: Any = vector) -> Any:
            at = cgutils.get_item_pointer(
                context, build, kinds[array], arrays[array], [row, column]
            )
            return build.bitcast(at, kind.as_pointer())

        homes = [address(2, build.add(top, number(r)), column) for r in range(_TILE_ROWS)]
        bests = [cgutils.alloca_once_value(build, build.load(home, align=4)) for home in homes]
        with cgutils.for_range(build, build.extract_value(arrays[1].shape, 0)) as loop:
            onward = build.load(address(1, loop.index, number(0)), align=4)
            for offset, best in enumerate(bests):
                row, k = build.add(top, number(offset)), build.add(first, loop.index)
                step = build.load(address(0, row, k, entry))
                steps = build.insert_element(vector(None), step, number(0))
                sums = add(build.shuffle_vector(steps, steps, first_lane), onward)
                old = build.load(best)
                build.store(build.select(compare("<", old, sums), old, sums), best)
        for home, best in zip(homes, bests, strict=True):
            build.store(build.load(best), home, align=4)

    return types.void(left, strip, out, corner), generate


@kernel
def lower_by_product(
    left: Entries, right: Entries, factor: int, tags: Entries, out: Entries, first_column: int
) -> None:
    """Lower ``out[i, j]`` to the least ``left[i, k] + factor * right[k, j] + tags[k]``.

    Columns before `first_column` are skipped. It, and each side of `out`, is a multiple of 16.
    """
    lanes = _TILE_BYTES // out.itemsize
    space = np.empty((_DEPTH, lanes), out.dtype)
    for first in range(0, len(right), _DEPTH):
        strip = space[: min(_DEPTH, len(right) - first)]
        for column in range(first_column, out.shape[1], lanes):
            for k in range(len(strip)):
                source, tag = right[first + k, column:], tags[first + k]
                for lane in range(lanes):
                    strip[k, lane] = factor * source[lane] + tag
            for row in range(0, len(out), _TILE_ROWS):
                _relax_tile(left, strip, out, (row, column, first))


@kernel
def _close_block(block: Floats) -> None:
    """Floyd and Warshall's algorithm, in place."""
    for k in range(len(block)):
        onward = block[k]
        for i in range(len(block)):
            row, step = block[i], block[i, k]
            if i != k:
                for j in range(len(row)):
                    row[j] = min(row[j], step + onward[j])


def padded(points: int, filler: np.generic) -> Entries:
    """A square matrix of `filler` with room for `points`, sized for `lower_by_product`."""
    side = -(-points // _SIDE_STEP) * _SIDE_STEP
    return np.full((side, side), filler)


def bands(side: int) -> list[slice]:
    """Bands of rows, the longest part of the upper triangle first, and enough to share out."""
    return blocks(side, min(_BAND, max(side // 128, 2) * _SIDE_STEP))


def closure(matrix: Floats, run: Run) -> Floats:
    """Shortest paths through a symmetric matrix, in which NaN is no link and negatives are zero."""
    points = len(matrix)
    paths = padded(points, np.float64(np.inf))
    np.fmin(np.maximum(matrix, 0.0), np.inf, out=paths[:points, :points])
    tags = np.zeros(_BAND)

    def pass_through(stops: slice) -> None:
        # Only the upper triangle is kept current.
        panel = np.minimum(paths[stops], paths[:, stops].T, order="C")
        among = panel[:, stops].copy()
        _close_block(among)
        lower_by_product(among, panel.copy(), 1, tags, panel, 0)
        toward = panel.T.copy()
        run.map(
            lambda b: lower_by_product(toward[b], panel, 1, tags, paths[b], b.start),
            bands(len(paths)),
        )

    for stops in bands(len(paths)):
        pass_through(stops)
    return np.minimum(paths[:points, :points], paths.T[:points, :points], order="C")
