"""Nodes of an edge list that were probably not meant as nodes of their own."""

import unicodedata
from itertools import filterfalse, islice

from geomlens.core.data import Names
from geomlens.core.errors import Ambiguity, Choice, warned
from geomlens.io.interpret.options import Options
from geomlens.io.tables.cells import MISSING, SPREADSHEET_ERRORS, is_integer, shown


def check_names(names: Names, where: str, options: Options) -> list[str]:
    """Refuse them, or only note them once the caller has said that the rows are pairs."""
    problem = _twins(names) or _odd_name(names)
    if problem and options.kind is None and options.source_column is None:
        ways = [Choice({"kind": "graph"}, "to take each name as it is typed")]
        raise Ambiguity(f"{where}: {problem}", ways, fix="Correct it, or remove its rows.")
    return [warned(problem)] if problem else []


def _twins(names: Names) -> str | None:
    """Two spellings of one name: 7 and 7.0, or a letter in its wide and its plain form."""
    joined = "\n".join(map(str, names)) + "\n"
    if joined.isascii() and ".0\n" not in joined:
        return None
    plain = {
        unicodedata.normalize("NFKC", name).removesuffix(".0"): name
        for name in map(str, names)
        if name.endswith(".0") or not unicodedata.is_normalized("NFKC", name)
    }
    twin = next((str(name) for name in names if name in plain), None) if plain else None
    return twin and f"{twin[:60]!a} and {plain[twin][:60]!a} are two nodes, but may be one."


def _odd_name(names: Names) -> str | None:
    """One of a few names among whole numbers that looks like a gap or a typo."""
    most = max(len(names) // 50, 1)
    odd = list(islice(filterfalse(is_integer, map(str, names)), most + 1))
    faults = [n for n in odd if n in MISSING | SPREADSHEET_ERRORS or any(map(str.isdigit, n))]
    if len(odd) > most or len(names) < 4 or not faults:
        return None
    return f"{shown(faults[0])} stands as a node, although the others are whole numbers."
