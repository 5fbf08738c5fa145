"""From a square matrix to distances, or to the graph whose adjacency it is."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Distances, Graph, Sides
from geomlens.core.errors import Ambiguity, Choice, InputError, warned
from geomlens.core.wording import counted, figure
from geomlens.io.interpret import similarities
from geomlens.io.interpret.edges import from_entries
from geomlens.io.interpret.options import TRIAL_POINTS, Options
from geomlens.io.interpret.square import Square, off_zero
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.runtime.limits import fits, refuse_large_matrix

# An asymmetry below this share of the largest entry is rounding, and changes no result.
_SINGLE_ROUNDING = 1e-6
_ROUNDING = 1e-9
# Matrices are worked on in strips of this many rows, so that nothing else is as large.
_STRIP = 64


def from_square(square: Square, options: Options) -> Graph | Distances:
    """Distances, unless the options say that the matrix holds edges. Overwrites the matrix."""
    if options.trial and len(square.names) > 3 * TRIAL_POINTS and options.trial.cuts():
        corner = square.matrix[:TRIAL_POINTS, :TRIAL_POINTS].copy()
        square = replace(square, names=square.names[:TRIAL_POINTS], matrix=corner)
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
        ways = [
            Choice({"kind": "graph"}, "if so"),
            Choice({"kind": "distances"}, "if they are distances"),
        ]
        problem = "is mostly zeros, or only zeros and ones, as an adjacency matrix is"
        raise Ambiguity(f"{square.where} {problem}.", ways)
    notes += _drop_infinities(square)
    if options.weights == "complement":
        selves = similarities.self_similarities(selves, matrix, square.title)
        for row, top in enumerate(selves):
            matrix[row] = similarities.complement(matrix[row], top / 2 + selves / 2, square.where)
        np.fill_diagonal(matrix, 0.0)
        notes.append(similarities.complement_note(selves))
    notes += similarities.zero_rounding(matrix)
    sides = _symmetrize(square, notes)
    # The transpose is the same matrix, and is in row order where a table gave column order.
    matrix = np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix)
    return Distances(names=square.names, matrix=matrix, sides=sides, notes=tuple(notes))


def from_condensed(values: Floats, options: Options, where: str) -> Graph | Distances:
    """The upper triangle by rows, as SciPy's ``pdist`` and R's ``dist`` give it."""
    from scipy.spatial.distance import squareform

    size = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if size * (size - 1) // 2 != len(values):
        raise InputError(
            f"{where} has {counted(len(values), 'value')}, and condensed distances have n(n - 1) / "
            f"2: {size * (size - 1) // 2:,} for {size:,} points, or {size * (size + 1) // 2:,} for "
            f"{size + 1:,}."
        )
    refuse_large_matrix(size, "Use fewer points.", entry_bytes=15)
    matrix = np.asarray(squareform(values, checks=False), np.float64)
    square = Square(where=where, names=tuple(range(size)), matrix=matrix, declared=True)
    return from_square(square, options)


def _strips(matrix: Floats) -> Iterator[tuple[int, Floats, Floats]]:
    """Where each strip starts, its rows from the diagonal on, and the same pairs from below it."""
    for start in range(0, len(matrix), _STRIP):
        rows = slice(start, start + _STRIP)
        yield start, matrix[rows, start:], matrix[start:, rows].T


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
        ways = [
            Choice({"weights": "complement"}, "for the diagonal less each similarity"),
            Choice({"weights": "similarity"}, "for 1 / value"),
            Choice({"kind": "graph"}, "for an adjacency matrix"),
            Choice({"kind": "points"}, "for coordinates"),
            Choice({"kind": "distances"}, "to take the diagonal as zero"),
        ]
        raise Ambiguity(
            f"{square.where}: the diagonal is not zero ({fault}), so these may be similarities and "
            "not distances.",
            ways,
        )
    return [warned(f"The diagonal was set to zero, although {fault}.")]


def could_be_adjacency(matrix: Floats) -> bool:
    """Whether zeros off the (zero) diagonal are likelier missing edges than equal points."""
    top = matrix[:_STRIP]
    # Distances show as such in their first rows.
    if len(matrix) > _STRIP and 2 * np.count_nonzero((top > 0) & (top != 1)) > top.size:
        return False
    zeros = np.count_nonzero(matrix == 0) - len(matrix)
    known = np.count_nonzero(~np.isnan(matrix)) - len(matrix)
    return bool(zeros and (2 * zeros > known or zeros + np.count_nonzero(matrix == 1) == known))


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
    def is_filled(entries: Floats) -> bool:
        return bool(np.fmax.reduce(entries, initial=0) or np.fmin.reduce(entries, initial=0))

    upper = any(is_filled(row[at + 1 :]) for at, row in enumerate(matrix))
    lower = any(is_filled(row[:at]) for at, row in enumerate(matrix))
    if upper == lower:
        return None
    for _, above, below in _strips(matrix):
        source, target = (below, above) if lower else (above, below)
        count = len(above)
        target[:, count:] = source[:, count:]
        corner = np.triu_indices(count, 1)
        target[corner] = source[corner]
    return f"Only the {'lower' if lower else 'upper'} triangle is filled in, so it was mirrored."


def _drop_infinities(square: Square) -> list[str]:
    if not any(
        np.isinf(square.matrix[rows : rows + _STRIP]).any()
        for rows in range(0, len(square.matrix), _STRIP)
    ):
        return []
    infinite = np.isinf(square.matrix)
    square.matrix[infinite] = np.nan
    first = square.entry(*divmod(int(np.argmax(infinite)), len(infinite)))
    count = counted(int(infinite.sum()), "infinite value")
    return [warned(f"Took {count} as unknown, the first in {first}.")]


def _symmetrize(square: Square, notes: list[str]) -> Sides | None:
    """Fill gaps from the other side and average the rest.

    The sides that differ by more than rounding are kept, unless that would crowd memory.
    """
    matrix, least = square.matrix, None
    one_sided = unequal = 0
    largest, worst = 0.0, (0, 0)
    sides: list[tuple[NDArray[Any], ...]] | None = []
    for start, above, mirror in _strips(matrix):
        below = np.ascontiguousarray(mirror)
        if np.array_equal(above, below):
            continue
        if least is None:
            least = _ROUNDING * max(np.fmax.reduce(matrix, None), -np.fmin.reduce(matrix, None))
        is_one_sided = np.triu(np.isnan(above) != np.isnan(below))
        one_sided += int(np.count_nonzero(is_one_sided))
        small, large = np.fmin(above, below), np.fmax(above, below)
        difference = np.triu(np.fmax(large - small, 0))
        unequal += int(np.count_nonzero(difference))
        if difference.max() > largest:
            row, column = divmod(int(difference.argmax()), difference.shape[1])
            largest, worst = float(difference.max()), (start + row, start + column)
        apart = np.nonzero((difference > least) | is_one_sided)
        if sides is not None and len(apart[0]):
            ends = (end.astype(np.int32) + start for end in apart)
            sides.append((*ends, above[apart], below[apart]))
            sides = sides if fits(36 * sum(len(part[0]) for part in sides)) else None
        above[:] = mirror[:] = np.where(large > small, (small + large) / 2, small)
    if one_sided:
        notes.append(f"Mirrored {counted(one_sided, 'distance')} given in one direction only.")
    if unequal:
        note = (
            f"The matrix is not symmetric: averaged {counted(unequal, 'pair')}, with a largest "
            f"difference of {figure(largest)} in {square.entry(*worst)}."
        )
        notes.append(note if sides == [] else warned(note))
    return Sides(*map(np.concatenate, zip(*sides, strict=True))) if sides else None
