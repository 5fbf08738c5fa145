"""The min-plus matrix product, and the detours and shortest paths that it finds."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.core.run import Run, blocks

# A tile of the output stays in vector registers, a strip of the right factor in the first-level
# cache, and a band of the left factor in the second.
_TILE_ROWS, _TILE_COLUMNS = 4, 8
_DEPTH = 256
_BAND = 128


@intrinsic  # type: ignore[untyped-decorator]
def _relax_tile(_: Any, left: Any, strip: Any, out: Any, corner: Any) -> Any:
    """Lower one tile of `out`. `corner` is its row, its column and the strip's first k.

    Written in vector instructions because the compiler's own vectorizer reaches half this speed.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), _TILE_COLUMNS)
        first_lane = ir.VectorType(ir.IntType(32), _TILE_COLUMNS)(None)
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
        bests = [cgutils.alloca_once_value(build, build.load(home, align=8)) for home in homes]
        with cgutils.for_range(build, build.extract_value(arrays[1].shape, 0)) as loop:
            onward = build.load(address(1, loop.index, number(0)), align=8)
            for offset, best in enumerate(bests):
                row, k = build.add(top, number(offset)), build.add(first, loop.index)
                step = build.load(address(0, row, k, ir.DoubleType()))
                steps = build.insert_element(vector(None), step, number(0))
                sums = build.fadd(build.shuffle_vector(steps, steps, first_lane), onward)
                old = build.load(best)
                build.store(build.select(build.fcmp_ordered("<", old, sums), old, sums), best)
        for home, best in zip(homes, bests, strict=True):
            build.store(build.load(best), home, align=8)

    return types.void(left, strip, out, corner), generate


@kernel
def relax(left: Floats, right: Floats, tags: Floats, out: Floats, first_column: int) -> None:
    """Lower ``out[i, j]`` to the least ``left[i, k] + right[k, j] + tags[k]``, from a column on.

    Every side of `out`, and `first_column`, is a multiple of eight.
    """
    space = np.empty((_DEPTH, _TILE_COLUMNS))
    for first in range(0, len(right), _DEPTH):
        strip = space[: min(_DEPTH, len(right) - first)]
        for column in range(first_column, out.shape[1], _TILE_COLUMNS):
            for k in range(len(strip)):
                source, tag = right[first + k, column:], tags[first + k]
                for lane in range(_TILE_COLUMNS):
                    strip[k, lane] = source[lane] + tag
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


def padded(points: int) -> Floats:
    """A square matrix of infinities with room for `points`, of a size that `relax` takes."""
    side = -(-points // _TILE_COLUMNS) * _TILE_COLUMNS
    return np.full((side, side), np.inf)


def bands(side: int) -> list[slice]:
    """Bands of rows, the longest part of the upper triangle first, and enough to share out."""
    return blocks(side, min(_BAND, max(side // 64, 4) * _TILE_COLUMNS))


def closure(matrix: Floats, run: Run) -> Floats:
    """Shortest paths through a symmetric matrix, in which NaN is no link and negatives are zero."""
    points = len(matrix)
    paths = padded(points)
    np.fmin(np.maximum(matrix, 0.0), np.inf, out=paths[:points, :points])
    tags = np.zeros(_BAND)

    def pass_through(stops: slice) -> None:
        # Only the upper triangle is kept current.
        panel = np.minimum(paths[stops], paths[:, stops].T, order="C")
        among = panel[:, stops].copy()
        _close_block(among)
        relax(among, panel.copy(), tags, panel, 0)
        toward = panel.T.copy()
        run.map(lambda b: relax(toward[b], panel, tags, paths[b], b.start), bands(len(paths)))

    for stops in bands(len(paths)):
        pass_through(stops)
    return np.minimum(paths[:points, :points], paths.T[:points, :points], order="C")


def grid_scale(largest: float, side: int) -> float:
    """The factor that turns entries into whole numbers that `best_stops` can add exactly.

    It leaves over 36 bits for up to 32,768 points, so a best detour is right to 3e-11 of the
    largest entry.
    """
    return 2.0 ** (51 - side.bit_length()) / largest if largest > 0 else 1.0


def best_stops(grid: Floats, band: slice) -> Indices:
    """For rows i of `band` and columns j from its start on, the k with the least detour i, k, j.

    `grid` is a `padded` matrix of whole numbers made with `grid_scale`. Each sum carries its k in
    its fraction, so the minimum names its own place at no cost.
    """
    slots = 1 << len(grid).bit_length()
    sums = np.full((band.stop - band.start, len(grid)), np.inf)
    relax(grid[band], grid, np.arange(len(grid)) / slots, sums, band.start)
    stops = np.zeros(sums.shape, np.int32)
    _read_fractions(sums, slots, band.start, stops)
    return stops


@kernel
def _read_fractions(sums: Floats, slots: int, first_column: int, stops: Indices) -> None:
    for i in range(len(sums)):
        for j in range(first_column, sums.shape[1]):
            if sums[i, j] < np.inf:
                stops[i, j] = int(sums[i, j] * slots) & (slots - 1)
