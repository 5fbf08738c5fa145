"""From a square matrix to distances, or to the graph whose adjacency it is."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Distances, Graph
from geomlens.core.errors import InputError, warned
from geomlens.core.wording import counted, figure
from geomlens.io.advice import read_option
from geomlens.io.interpret.edges import from_entries
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square, off_zero
from geomlens.io.raw.sizes import refuse_unreadable

# An asymmetry below this share of the largest entry is rounding, and changes no result.
_SINGLE_ROUNDING = 1e-6
_ROUNDING = 1e-9


def from_square(square: Square, options: Options) -> Graph | Distances:
    """Distances, unless the options say that the matrix holds edges. Overwrites the matrix."""
    if options.purpose == "scores":
        return _scores(square, options)
    matrix = square.matrix
    has_diagonal = off_zero(matrix)
    as_edges = options.weights in ("similarity", "ignore")
    if options.kind == "graph" or as_edges:
        return _adjacency(square, options)
    notes = list(square.notes)
    if has_diagonal.any():
        node = int(np.argmax(has_diagonal))
        fault = f"{square.entry(node, node)} is {figure(matrix[node, node])}"
        if options.kind is None:
            raise InputError(
                f"{square.where}: the diagonal is not zero ({fault}), so these may not be "
                f"distances. Give {read_option('weights', 'similarity')} for similarities, "
                f"{read_option('kind', 'graph')} for an adjacency matrix, "
                f"{read_option('kind', 'points')} for coordinates, or "
                f"{read_option('kind', 'distances')} to take the diagonal as zero."
            )
        notes.append(warned(f"The diagonal was set to zero, although {fault}."))
    np.fill_diagonal(matrix, 0.0)
    if mirrored := _mirror_triangle(matrix):
        notes.append(mirrored)
    if options.kind is None and not options.needs_lengths and could_be_adjacency(matrix):
        if options.weights == "length":
            return _adjacency(replace(square, notes=tuple(notes)), options)
        raise InputError(
            f"{square.where} is mostly zeros, or only zeros and ones, as an adjacency matrix is. "
            f"Give {read_option('kind', 'graph')} if so (with {read_option('weights', 'length')} "
            f"or similarity to use its values), or {read_option('kind', 'distances')}."
        )
    notes += _drop_infinities(square)
    notes += _symmetrize(square)
    # The transpose is the same matrix, and is in row order where a table gave column order.
    matrix = np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix)
    return Distances(names=square.names, matrix=matrix, notes=tuple(notes))


def could_be_adjacency(matrix: Floats) -> bool:
    """Whether zeros off the (zero) diagonal are likelier missing edges than equal points."""
    zeros = np.count_nonzero(matrix == 0) - len(matrix)
    if zeros == 0:
        return False
    known = np.count_nonzero(~np.isnan(matrix)) - len(matrix)
    return bool(2 * zeros > known or zeros + np.count_nonzero(matrix == 1) == known)


def _adjacency(square: Square, options: Options) -> Graph | Distances:
    return _from_listed(square, np.isfinite(square.matrix) & (square.matrix != 0), options)


def _from_listed(square: Square, listed: Flags, options: Options) -> Graph | Distances:
    refuse_unreadable(90 * int(np.count_nonzero(listed)), square.where)
    rows, columns = np.nonzero(listed)
    values = square.matrix[rows, columns]
    return from_entries(square.names, rows, columns, values, square.where, square.notes, options)


def _scores(square: Square, options: Options) -> Graph | Distances:
    """A zero is a pair that is not listed, unless the entries are probabilities."""
    matrix = square.matrix
    np.fill_diagonal(matrix, np.nan)
    notes = (*square.notes, *filter(None, [_mirror_triangle(matrix)]))
    if np.allclose(matrix, matrix.T, rtol=_SINGLE_ROUNDING, atol=0, equal_nan=True):
        matrix[np.tri(len(matrix), dtype=np.bool_)] = np.nan
    else:
        notes += (warned("The matrix is not symmetric, so each pair's two entries are summed."),)
    listed = ~np.isnan(matrix) & ((matrix != 0) | (options.threshold is not None))
    return _from_listed(replace(square, notes=notes), listed, options)


def _mirror_triangle(matrix: Floats) -> str | None:
    filled = (matrix != 0) & ~np.isnan(matrix)
    upper, lower = np.triu(filled, 1).any(), np.tril(filled, -1).any()
    if upper == lower:
        return None
    source = matrix if lower else matrix.T
    for row in range(len(source)):
        source[:row, row] = source[row, :row]
    return f"Only the {'lower' if lower else 'upper'} triangle is filled in, so it was mirrored."


def _drop_infinities(square: Square) -> list[str]:
    infinite = np.isinf(square.matrix)
    if not infinite.any():
        return []
    square.matrix[infinite] = np.nan
    first = square.entry(*divmod(int(np.argmax(infinite)), len(infinite)))
    count = counted(int(infinite.sum()), "infinite value")
    return [warned(f"Took {count} as unknown, the first in {first}.")]


def _symmetrize(square: Square) -> list[str]:
    """Fill gaps from the other side and average the rest, a row at a time to save memory."""
    matrix = square.matrix
    if np.array_equal(matrix, matrix.T):
        return []
    one_sided = unequal = 0
    largest, worst, scale = 0.0, (0, 0), 0.0
    for row in range(1, len(matrix)):
        lower, upper = matrix[row, :row], matrix[:row, row].copy()
        one_sided += int(np.count_nonzero(np.isnan(lower) != np.isnan(upper)))
        small, large = np.fmin(lower, upper), np.fmax(lower, upper)
        difference = np.nan_to_num(large - small)
        unequal += int(np.count_nonzero(difference))
        if difference.max() > largest:
            largest, worst = float(difference.max()), (int(difference.argmax()), row)
        scale = max(scale, float(np.abs(np.nan_to_num(large)).max()))
        matrix[row, :row] = matrix[:row, row] = np.where(difference > 0, (small + large) / 2, small)
    notes = []
    if one_sided:
        notes.append(f"Mirrored {counted(one_sided, 'distance')} given in one direction only.")
    if unequal:
        note = (
            f"The matrix is not symmetric: averaged {counted(unequal, 'pair')}, with a largest "
            f"difference of {figure(largest)} in {square.entry(*worst)}."
        )
        notes.append(warned(note) if largest > _ROUNDING * scale else note)
    return notes
