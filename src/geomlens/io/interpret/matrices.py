"""From a square matrix to distances, or to the graph whose adjacency it is."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Distances, Graph, Sides
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.wording import counted, figure
from geomlens.io.interpret import similarities
from geomlens.io.interpret.edges import from_entries
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square, off_zero
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.runtime.limits import fits

# An asymmetry below this share of the largest entry is rounding, and changes no result.
_SINGLE_ROUNDING = 1e-6
_ROUNDING = 1e-9


def from_square(square: Square, options: Options) -> Graph | Distances:
    """Distances, unless the options say that the matrix holds edges. Overwrites the matrix."""
    if options.purpose == "scores":
        return _scores(square, options)
    if options.kind == "graph" or options.weights in ("similarity", "ignore"):
        return _adjacency(square, options)
    matrix = square.matrix
    notes = list(square.notes)
    selves = matrix.diagonal().copy()
    if options.weights != "complement":
        notes += _check_diagonal(square, options)
    np.fill_diagonal(matrix, 0.0)
    if mirrored := _mirror_triangle(matrix):
        notes.append(mirrored)
    is_declared = square.declared or options.kind or options.needs_lengths
    if not is_declared and options.weights != "complement" and could_be_adjacency(matrix):
        if options.weights == "length":
            return _adjacency(replace(square, notes=tuple(notes)), options)
        raise InputError(
            f"{square.where} is mostly zeros, or only zeros and ones, as an adjacency matrix is. "
            f"Give {reading_option('kind', 'graph')} if so (with "
            f"{reading_option('weights', 'length')} or similarity to use its values), or "
            f"{reading_option('kind', 'distances')}."
        )
    notes += _drop_infinities(square)
    if options.weights == "complement":
        selves = similarities.self_similarities(selves, matrix)
        for row, top in enumerate(selves):
            matrix[row] = similarities.complement(matrix[row], top / 2 + selves / 2, square.where)
        np.fill_diagonal(matrix, 0.0)
        notes.append(similarities.complement_note(selves))
    notes += similarities.zero_rounding(matrix)
    sides = _symmetrize(square, notes)
    # The transpose is the same matrix, and is in row order where a table gave column order.
    matrix = np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix)
    return Distances(names=square.names, matrix=matrix, sides=sides, notes=tuple(notes))


def _check_diagonal(square: Square, options: Options) -> list[str]:
    """Refuse what may not be distances, unless the caller says that they are."""
    matrix = square.matrix
    similar = similarities.why_similar(square.title, matrix.diagonal(), matrix)
    has_diagonal = off_zero(matrix)
    if not has_diagonal.any():
        if similar and not options.declares_lengths:
            raise similarities.not_distances(square.where, similar)
        return []
    node = int(np.argmax(has_diagonal))
    fault = f"{square.entry(node, node)} is {figure(matrix[node, node])}"
    if not options.declares_lengths and (similar or has_diagonal.all() or not square.declared):
        ways = [f"{reading_option('weights', 'complement')} for the diagonal less each similarity"]
        if not (matrix < 0).any():
            ways.append(f"{reading_option('weights', 'similarity')} for 1 / value")
        ways.append(f"{reading_option('kind', 'graph')} for an adjacency matrix")
        if not square.declared and np.isfinite(matrix).all():
            ways.append(f"{reading_option('kind', 'points')} for coordinates")
        raise InputError(
            f"{square.where}: the diagonal is not zero ({fault}), so these may be similarities and "
            f"not distances. Give {', '.join(ways)}, or {reading_option('kind', 'distances')} to "
            "take the diagonal as zero."
        )
    return [warned(f"The diagonal was set to zero, although {fault}.")]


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


def _symmetrize(square: Square, notes: list[str]) -> Sides | None:
    """Fill gaps from the other side and average the rest, a row at a time to save memory."""
    matrix = square.matrix
    if np.array_equal(matrix, matrix.T):
        return None
    sides = _sides(matrix)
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
    if one_sided:
        notes.append(f"Mirrored {counted(one_sided, 'distance')} given in one direction only.")
    if unequal:
        note = (
            f"The matrix is not symmetric: averaged {counted(unequal, 'pair')}, with a largest "
            f"difference of {figure(largest)} in {square.entry(*worst)}."
        )
        notes.append(warned(note) if largest > _ROUNDING * scale else note)
    return sides


def _sides(matrix: Floats) -> Sides | None:
    """The entries that differ by more than rounding, unless keeping them would crowd memory."""
    least = _ROUNDING * max(np.fmax.reduce(matrix, None), -np.fmin.reduce(matrix, None))
    found = [
        np.flatnonzero(np.abs(matrix[row, row:] - matrix[row:, row]) > least).astype(np.int32) + row
        for row in range(len(matrix))
    ]
    counts = list(map(len, found))
    if not any(counts) or not fits(60 * sum(counts)):
        return None
    first, second = np.repeat(np.arange(len(matrix), dtype=np.int32), counts), np.concatenate(found)
    return Sides(first, second, matrix[first, second], matrix[second, first])
