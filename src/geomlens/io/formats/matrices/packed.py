"""Matrices whose entries come as one run of numbers, as several formats store them."""

from typing import Literal, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.core.wording import counted
from geomlens.runtime.limits import refuse_large_matrix

Shape: TypeAlias = Literal["full", "lower", "upper"]


def row_spans(size: int, shape: Shape, diagonal: bool) -> list[range]:
    """The columns that each row lists."""
    refuse_large_matrix(size, "Correct the count, or use fewer points.", entry_bytes=9)
    if shape == "full":
        return [range(size)] * size
    if shape == "lower":
        return [range(row + diagonal) for row in range(size)]
    return [range(row + (not diagonal), size) for row in range(size)]


def unpacked(values: Floats, size: int, shape: Shape, diagonal: bool, where: str) -> Floats:
    """The whole matrix. A diagonal that is not listed is NaN."""
    spans = row_spans(size, shape, diagonal)
    if len(values) != (needed := sum(map(len, spans))) or not size:
        raise InputError(
            f"{where} has {counted(len(values), 'number')}, where its matrix of "
            f"{counted(size, 'point')} needs {needed:,}. Correct the count or the rows, or save "
            "the file again if it is cut off."
        )
    matrix, start = np.full((size, size), np.nan), 0
    for row, span in enumerate(spans):
        matrix[row, span.start : span.stop] = entries = values[start : start + len(span)]
        if shape != "full":
            matrix[span.start : span.stop, row] = entries
        start += len(span)
    return matrix
