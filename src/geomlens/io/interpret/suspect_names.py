"""Warnings for nodes of an edge list that were probably not meant as nodes of their own."""

import unicodedata
from itertools import filterfalse, islice

from geomlens.core.data import Names
from geomlens.core.errors import warned
from geomlens.io.tables.cells import MISSING, SPREADSHEET_ERRORS, is_integer, shown


def name_warnings(names: Names) -> list[str]:
    return _twins(names) or _odd_name(names)


def _twins(names: Names) -> list[str]:
    """A warning for two spellings of one name: 7 and 7.0, or an accent stored in two ways."""
    joined = "\n".join(map(str, names)) + "\n"
    if joined.isascii() and ".0\n" not in joined:
        return []
    plain = {
        unicodedata.normalize("NFKC", name).removesuffix(".0"): name
        for name in map(str, names)
        if name.endswith(".0") or not unicodedata.is_normalized("NFKC", name)
    }
    twin = next((str(name) for name in names if name in plain), None) if plain else None
    if twin is None:
        return []
    return [
        warned(
            f"{twin[:60]!a} and {plain[twin][:60]!a} were read as two nodes; spell them alike if "
            "they are one."
        )
    ]


def _odd_name(names: Names) -> list[str]:
    """A warning where a few names among whole numbers look like a gap or a typo."""
    most = max(len(names) // 50, 1)
    odd = list(islice(filterfalse(is_integer, map(str, names)), most + 1))
    if len(odd) > most or len(names) < 4:
        return []
    return [
        warned(f"{shown(name)} was read as a node, although the others are whole numbers.")
        for name in odd
        if name in MISSING | SPREADSHEET_ERRORS or any(map(str.isdigit, name))
    ][:1]
