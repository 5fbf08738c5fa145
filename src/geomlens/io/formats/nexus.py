"""NEXUS files: the DISTANCES block, or a tree of the TREES block.

DendroPy and Biopython read no distances. commonnexus finds none in SplitsTree's files, whose rows
have no labels.
"""

import re
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.core.wording import counted
from geomlens.distances.tree import Tree
from geomlens.io.formats.matrices.packed import Shape, row_spans
from geomlens.io.formats.newick import from_newick
from geomlens.io.interpret.columns import find_key, key_notes, refuse_columns
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square, distinct_names
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.cells import shown
from geomlens.io.tables.number_rows import numbers_of

START = rb"(?i)\s*#NEXUS"
_QUOTED = r"'(?:[^']++|'')*+'"
# A comment may hold one further level of brackets, and a name an apostrophe.
_PIECE = re.compile(rf"(?<![\w.]){_QUOTED}|\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|;")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_TREE = re.compile(rf"(?s)\*?\s*({_QUOTED}|[^\s=]*)\s*=(.*)")
_DISTANCES = "distances"
_SHAPES: dict[str, Shape] = {"lower": "lower", "upper": "upper", "both": "full"}


@dataclass
class _Contents:
    taxa: list[str] = field(default_factory=list)
    #: The commands of the DISTANCES block.
    distances: dict[str, str] = field(default_factory=dict)
    #: Each tree's text, and what its labels stand for.
    trees: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)


def from_nexus(file: File, options: Options) -> Data | Tree:
    """`key` is "distances" or a tree's name. By default, the distances, or else the only tree."""
    where = file.where
    refuse_columns(where, options)
    found = _contents(text_of(file, options.encoding, 14).decode(), where)
    keys = [_DISTANCES] * ("matrix" in found.distances) + list(found.trees)
    if not keys:
        raise InputError(
            f"{where} is a NEXUS file with no distances and no tree. Alignments are not read: "
            "compute their distances first."
        )
    labels = options.key if options.key in ("tips", "all") and options.key not in keys else None
    wants_tree = found.trees and (labels or options.wants_tree or _DISTANCES not in keys)
    choice = replace(options, key=None) if labels else options
    key = find_key(where, choice, keys, found.trees if wants_tree else keys[:1], "tree or matrix")
    data: Data | Tree
    if key in found.trees:
        text, translation = found.trees[key]
        data = from_newick(
            f"\n{text};", f"{where}, tree {shown(key)}", replace(options, key=labels), translation
        )
    else:
        data = from_square(_square(found, where), options)
    return replace(data, notes=(*key_notes(key, keys, choice), *data.notes))


def _commands(text: str) -> list[tuple[str, str]]:
    """Each command's first word in lower case, and the rest without comments."""

    def piece(found: re.Match[str]) -> str:
        return {"[": "", ";": "\0"}.get(found[0][0], found[0])

    *commands, _ = _PIECE.sub(piece, re.sub(r"(?i)\A\s*#NEXUS", "", text)).split("\0")
    parts = (command.split(maxsplit=1) for command in commands)
    return [(words[0].lower(), "".join(words[1:])) for words in parts if words]


def _unquoted(word: str) -> str:
    return word[1:-1].replace("''", "'") if len(word) > 1 and word[0] == word[-1] == "'" else word


def _words(text: str) -> list[str]:
    return [_unquoted(word) for word in _WORD.findall(text)]


def _contents(text: str, where: str) -> _Contents:
    found, block = _Contents(), ""
    translation: dict[str, str] = {}
    for command, rest in _commands(text):
        if command == "begin":
            block, translation = rest.strip().lower(), {}
            if block == _DISTANCES and found.distances:
                raise InputError(f"{where} has two DISTANCES blocks. Save one to a file.")
        elif command in ("end", "endblock"):
            block = ""
        elif command == "taxlabels":
            found.taxa = _words(rest)
        elif block == _DISTANCES:
            found.distances[command] = rest
        elif block == "trees" and command == "translate":
            words = _words(rest)
            if len(words) % 2:
                raise InputError(
                    f"{where}: TRANSLATE needs a name for each key. Put quotes around names with "
                    "spaces."
                )
            translation = dict(zip(words[::2], words[1::2], strict=True))
        elif block == "trees" and command in ("tree", "utree") and (tree := _TREE.match(rest)):
            name = _unquoted(tree[1])
            # Without a table, a number stands for the taxon in that place.
            places = (
                {str(at): taxon for at, taxon in enumerate(found.taxa, 1)}
                if not translation
                else {}
            )
            labels = translation or places | {taxon: taxon for taxon in found.taxa}
            found.trees[
                f"{name} {len(found.trees) + 1}"
                if name in found.trees or name == _DISTANCES
                else name
            ] = (tree[2], labels)
    return found


def _square(found: _Contents, where: str) -> Square:
    settings = re.sub(
        r"\s*=\s*", "=", " ".join(found.distances.get(c, "") for c in ("dimensions", "format"))
    )
    given = dict(word.partition("=")[::2] for word in settings.lower().split())
    has_labels, has_diagonal = (
        "no" + each not in given and given.get(each) != "no" for each in ("labels", "diagonal")
    )
    shape = _SHAPES.get(given.get("triangle", "lower"))
    count = given.get("ntax", str(len(found.taxa)))
    if (
        shape is None
        or not count.isdecimal()
        or len(count) > 18
        or not int(count)
        or given.get("labels") == "right"
    ):
        raise InputError(
            f"{where}: the DISTANCES block needs NTAX or a list of taxa, labels on the left, and a "
            "TRIANGLE that is LOWER, UPPER or BOTH. Correct it."
        )
    size = int(count)
    spans = row_spans(size, shape, has_diagonal)
    lengths = [len(span) - (shape == "full" and not has_diagonal) for span in spans]
    text = found.distances["matrix"]
    if given.get("interleave", "no") != "no":
        rows = _interleaved(text) if has_labels else _interleaved_bare(text, lengths)
    else:
        rows = _sequential(_words(text), lengths, has_labels)
    if [len(cells) for _, cells in rows] != lengths:
        raise InputError(
            f"{where}: the rows of the DISTANCES block do not fit its NTAX and FORMAT. Correct "
            "them, and put quotes around names with spaces."
        )
    matrix = np.full((size, size), np.nan)
    for row, (span, (_, cells)) in enumerate(zip(spans, rows, strict=True)):
        columns = np.arange(span.start, span.stop)
        columns = columns[(columns != row) | has_diagonal]
        gap = _unquoted(given.get("missing", "?"))
        matrix[row, columns] = numbers_of([cell.lower() for cell in cells], where, gap)
        if shape != "full":
            matrix[columns, row] = matrix[row, columns]
    names = (
        [name for name, _ in rows]
        if has_labels
        else found.taxa or list(map(str, range(1, size + 1)))
    )
    # A number stands for the taxon in that place, unless a taxon has it as its name.
    places = {str(at): taxon for at, taxon in enumerate(found.taxa, 1)}
    if set(names) <= places.keys() and set(names) != set(found.taxa):
        names = [places[name] for name in names]
    if len(names) != size:
        raise InputError(
            f"{where} lists {counted(len(names), 'name')} for {size:,} rows. Correct TAXLABELS or "
            "NTAX."
        )
    return Square(where=where, names=distinct_names(names, where), matrix=matrix, declared=True)


def _sequential(
    words: list[str], lengths: list[int], has_labels: bool
) -> list[tuple[str, list[str]]]:
    """The rows, or none if the words do not fill them exactly."""
    if len(words) != sum(lengths) + has_labels * len(lengths):
        return []
    rows, start = [], 0
    for length in lengths:
        rows.append(
            (
                words[start] if has_labels else "",
                words[start + has_labels : start + has_labels + length],
            )
        )
        start += has_labels + length
    return rows


def _interleaved(text: str) -> list[tuple[str, list[str]]]:
    """Each line goes on with the row of its label."""
    rows: dict[str, list[str]] = {}
    for name, *cells in filter(None, map(_words, text.splitlines())):
        rows.setdefault(name, []).extend(cells)
    return list(rows.items())


def _interleaved_bare(text: str, lengths: list[int]) -> list[tuple[str, list[str]]]:
    """Each line goes on with the next row that is not yet whole."""
    rows: list[list[str]] = [[] for _ in lengths]
    waiting = deque(row for row, length in enumerate(lengths) if length)
    for cells in filter(None, map(_words, text.splitlines())):
        if not waiting:
            return []
        rows[row := waiting.popleft()] += cells
        if len(rows[row]) < lengths[row]:
            waiting.append(row)
    return [("", cells) for cells in rows]
