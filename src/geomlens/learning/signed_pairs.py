"""Similar and dissimilar pairs from one list with a column of +1 and -1."""

from pathlib import Path

from geomlens.core.data import Data, Graph
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.io.named_pairs import Pair, measured_pairs


def split_by_sign(data: Data, where: Path) -> tuple[list[Pair], list[Pair]]:
    classes = option("classes", "COLUMN")
    advice = f"Mark each pair once, +1 if similar and -1 if not. For points, give {classes}."
    if not isinstance(data, Graph) or data.lengths is None:
        raise InputError(f"{where} has no column that marks its pairs. {advice}")
    marked = list(dict.fromkeys(zip(*measured_pairs(data), strict=True)))
    marks = dict(marked)
    for (first, second), mark in marked:
        if abs(mark) != 1:
            raise InputError(f"{where}: the mark of {first} and {second} is {mark:g}. {advice}")
        if mark != marks[first, second]:
            both = f"{mark:+g} and {marks[first, second]:+g}"
            raise InputError(f"{where}: {first} and {second} are marked both {both}. {advice}")
    return [pair for pair, mark in marked if mark > 0], [pair for pair, mark in marked if mark < 0]
