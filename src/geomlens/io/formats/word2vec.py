"""The text format of word2vec and fastText: two counts, then a word and its vector on each line.

Any characters make a word, so quotes and # mean nothing here, as they would in a table.
"""

import io
import re

import numpy as np

from geomlens.core.data import Points
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.io.interpret.columns import refuse_columns, refuse_transpose
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import distinct_names
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.cells import is_number
from geomlens.io.tables.number_rows import numbers_of

_COUNTS = re.compile(rb"\n(\d{1,18}) +(\d{1,18}) *\n([^\n]+)")


def is_word2vec(file: File, content: bytes) -> bool:
    """Whether the line below two counts has a word and as many numbers, some of them fractions."""
    found = _COUNTS.match(content)
    if found is None or not int(found[2]):
        # GloVe gives no counts, but its first words are punctuation, which no table's names are.
        return all(
            re.search(rb"\n%b( -?\d\.\d+){3}" % mark, content[:100_000]) for mark in (b",", rb"\.")
        )
    word, *cells = found[3].split() or [b""]
    has_fractions = b"." in b"".join(cells) or file.suffix in (".vec", ".w2v")
    if len(cells) != int(found[2]) or not has_fractions:
        return False
    # With few dimensions, it could be an edge list below a line of sizes.
    if len(cells) <= 3 and word.isdigit() and cells[0].isdigit():
        return False
    return len(cells) > 3 or content.rstrip().count(b"\n") - 1 == int(found[1])


def from_word2vec(file: File, options: Options) -> Points:
    """The counts may be missing, as they are in GloVe's files."""
    where = file.where
    refuse_columns(where, options)
    refuse_transpose(where, options)
    if options.kind not in (None, "points"):
        raise InputError(
            f"{where} holds word vectors, which are points. Leave out {reading_option('kind')}."
        )
    content = text_of(file, options.encoding, 5)
    lines = ((at, line.split()) for at, line in enumerate(io.BytesIO(content)) if line.strip())
    counts = _COUNTS.match(content)
    if counts:
        next(lines)
    width = int(counts[2]) if counts else 0
    words, vectors = [], []
    for line, cells in lines:
        width = width or len(cells) - 1
        place = f"{where}, line {line:,}"
        # Some of GloVe's words hold spaces. A number there is one too many for the vector.
        word, numbers = (
            b" ".join(part).decode().split(" ") for part in (cells[:-width], cells[-width:])
        )
        if (
            len(cells) <= width
            or not width
            or any(is_number(part) and "." in part for part in word[1:])
        ):
            raise InputError(
                f"{place} does not hold a word and {counted(width, 'number')}. Correct it."
            )
        words.append(" ".join(word))
        vectors.append(numbers_of(numbers, place))
        if not np.isfinite(vectors[-1]).all():
            raise InputError(f"{place}: a coordinate is missing or infinite. Fill in a number.")
    if not words or (counts and len(words) != int(counts[1])):
        raise InputError(
            f"{where} has {counted(len(words), 'word')}, which is not what its first line counts. "
            "Correct that, or save the file again if it is cut off."
        )
    return Points(names=distinct_names(words, where), coordinates=np.array(vectors))
