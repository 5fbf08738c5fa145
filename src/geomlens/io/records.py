"""The records that are to be clustered, with or without pairs, and the group of each."""

import os
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Offsets
from geomlens.core.data import Names, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.names import name_text, places_of
from geomlens.core.options import option
from geomlens.core.signed import SignedGraph
from geomlens.core.wording import counted
from geomlens.io.formats.dispatch import table_of
from geomlens.io.interpret.columns import find_column
from geomlens.io.interpret.two_sets import qualified
from geomlens.io.tables import titles
from geomlens.io.tables.cells import is_number, is_word, shown
from geomlens.io.tables.table import Table

_GAP_WORDS = ("NA", "N/A", "NaN", "nan", "NULL", "null", "None")


class Grouped(NamedTuple):
    """The scores among all records, and each record's place in `group_names`, or -1 for none."""

    signed: SignedGraph
    groups: Offsets
    group_names: Names


def with_records(signed: SignedGraph, records: Any, one_per: Any, encoding: str | None) -> Grouped:
    """Name and order the nodes as `records` does, and look up their groups."""
    by_column = isinstance(one_per, str)
    groups: Sequence[Any] = [None] * len(signed)
    if records is not None:
        table = _table(records, signed.names, encoding)
        signed = _renamed(signed, table)
        groups = _column_of_groups(table, one_per) if by_column else [None] * len(signed)
    elif by_column:
        raise InputError(
            f"{option('one_per', one_per)} is a column of the records. "
            f"Give {option('records')} too."
        )
    if one_per is not None and not by_column:
        groups = _mapped_groups(one_per, signed.names)
    try:
        numbers, group_names = pd.factorize(np.fromiter(groups, object))
    except TypeError:
        raise InputError(f"{option('one_per')} takes one group for each record.") from None
    if one_per is not None:
        _refuse_twins(tuple(group_names))
        signed = replace(signed, notes=(*signed.notes, *_group_notes(numbers, signed.names)))
    return Grouped(signed, numbers.astype(np.int64), tuple(group_names))


def _table(records: Any, known: Names, encoding: str | None) -> Table:
    if isinstance(records, str | os.PathLike):
        return _read_table(Path(records), known, encoding)
    if isinstance(records, Mapping) and all(map(pd.api.types.is_list_like, records.values())):
        records = pd.DataFrame(records)
    if isinstance(records, Sized) and not len(records):
        raise InputError(f"{option('records')} is empty. List every record.")
    if not isinstance(records, pd.DataFrame | pd.Series):
        if not isinstance(records, Iterable) or getattr(records, "ndim", 1) != 1:
            raise InputError(f"{option('records')} takes a list of names, a table or a file.")
        return _list_of(records, "The list of records")
    frame = pd.DataFrame(records)
    # An index without a name may be mere row numbers, so the columns are tried before it.
    columns = [frame.iloc[:, place].array for place in range(frame.shape[1])]
    header, at = frame.columns.tolist(), len(columns) if frame.index.names == [None] else 0
    columns.insert(at, frame.index.to_flat_index().array)
    header.insert(at, str(frame.index.name or ""))
    cells = pd.DataFrame(dict(enumerate(columns)))
    return Table(
        where="The table of records", cells=cells, columns=range(len(header)), header=header
    )


def _list_of(names: Any, where: str) -> Table:
    plain = names.tolist() if hasattr(names, "tolist") else names
    return Table(where=where, cells=pd.DataFrame({0: np.fromiter(plain, object)}), columns=[0])


def _read_table(path: Path, known: Names, encoding: str | None) -> Table:
    """The file's first row holds titles, unless it is plainly the start of a bare list of names."""
    table = table_of(path, encoding)
    first = [str(table.title(column)) for column in table.columns]
    above_numbers = any(map(table.is_parsed, table.columns)) and all(map(is_word, first))
    if any(map(_titles_names, first)) or (above_numbers and len(first) > 1):
        return table
    if is_number(first[0]) or (places_of(first, known) >= 0).any():
        if len(first) > 1:
            raise InputError(f"{path} starts with a record. Add a row of column titles.")
        return _list_of([*first, *table.labels(table.columns[0])], str(path))
    if len(first) == 1 and _form(first[0]) in set(map(_form, known[:1000])):
        raise InputError(
            f"{path} starts with {shown(first[0])}, which may be a title or a record. Title the "
            "column id."
        )
    return table


def _form(name: Hashable) -> str:
    """The name with a mark for each run of letters, and another for each run of digits."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", str(name)))


def _titles_names(title: Hashable) -> bool:
    named = titles.names_rows(title) or str(title).lower() in ("record", "records")
    return named and not titles.is_unnamed(title)


def _renamed(signed: SignedGraph, table: Table) -> SignedGraph:
    column, names, places = _names(table, signed.names)
    low, high = np.sort([places[signed.sources], places[signed.targets]], axis=0).astype(np.int32)
    order, notes = np.lexsort((high, low)), [*signed.notes, *table.notes]
    if len(table.columns) > 1:
        source = "index" if table.title(column) == "" else table.describe(column)
        note = f"The records are named by their {source}."
        passed_over = any(_titles_names(table.title(other)) for other in table.columns)
        notes.append(
            warned(note) if passed_over and not _titles_names(table.title(column)) else note
        )
    if alone := len(names) - len(signed):
        notes.append(f"Added {counted(alone, 'record')} that no pair names.")
    return replace(
        signed,
        names=names,
        notes=tuple(notes),
        sources=low[order],
        targets=high[order],
        scores=signed.scores[order],
        probabilities=None if signed.probabilities is None else signed.probabilities[order],
    )


def _names(table: Table, known: Names) -> tuple[int, Names, Offsets]:
    """The column of names, the names, and the place of each known one among them.

    The first column that holds most of the known names is meant. If it is faulty, no other may
    stand in for it: ranks and row numbers often match ids by accident.
    """
    candidates = _candidates(table, known)
    fits = ((column, names, _places_or_none(known, names)) for column, names in candidates)
    fits = (fit for fit in fits if 2 * np.count_nonzero(fit[2] >= 0) >= len(known))
    column, names, places = next(fits, None) or _closest(table, known)
    if (absent := places < 0).any():
        more = f" and {counted(int(absent.sum()) - 1, 'more name')}" if absent.sum() > 1 else ""
        problem = (
            f"{table.where} lacks {shown(known[absent.argmax()])}{more} that the pairs have: "
            f"{table.describe(column)} has names such as {shown(names[0])}. List every record, "
            "named as in the pairs."
        )
        if sets := " and ".join(sorted(_sets_of(known))[:3]):
            problem += f" A column of ids will also do, beside one that holds their sets: {sets}."
        raise InputError(problem)
    if unfit := _unfit_names(table, column, names, known, places):
        raise InputError(unfit)
    if known and not _titles_names(table.title(column)):
        for other, others, their_places in fits:
            whole = (their_places >= 0).all() and len(set(others)) == len(others)
            if whole and others != names and not titles.is_unnamed(table.title(other)):
                raise InputError(
                    f"{table.where}: both {table.describe(column)} and {table.describe(other)} "
                    "could hold the names in the pairs. Title the right one id."
                )
    return column, tuple(names), places


def _closest(table: Table, known: Names) -> tuple[int, list[Hashable], Offsets]:
    column, names = next(_candidates(table, known))
    return column, names, _places_or_none(known, names)


def _places_or_none(known: Names, names: list[Hashable]) -> Offsets:
    try:
        return places_of(known, names)
    except TypeError:
        return np.full(len(known), -1)


def _candidates(table: Table, known: Names) -> Iterator[tuple[int, list[Hashable]]]:
    """Each column as names, and then each as ids within the sets that another column holds."""

    def rank(column: int) -> tuple[bool, bool]:
        return not _titles_names(table.title(column)), titles.is_unnamed(table.title(column))

    columns = sorted(table.columns, key=rank)
    yield from ((column, table.labels(column)) for column in columns)
    sets = _sets_of(known)
    for of_sets in columns if sets else ():
        found = list(map(name_text, table.labels(of_sets)))
        for column in columns if sets <= set(found) else ():
            ids = map(name_text, table.labels(column))
            yield column, list(map(qualified, found, ids))


def _sets_of(known: Names) -> set[str]:
    """The sides or data sets with which the reader has qualified every name, if it has."""
    parts = [str(name).partition(qualified("", "")) for name in known]
    return {part[0] for part in parts} if all(part[1] for part in parts) else set()


def _unfit_names(
    table: Table, column: int, names: list[Hashable], known: Names, places: Offsets
) -> str | None:
    index = name_index(tuple(names))
    if (blank := index.isna() | index.isin([""])).any():
        return f"{table.place(int(blank.argmax()), column)}: a record has no name. Fill it in."
    if (again := index.duplicated()).any():
        return (
            f"{table.place(int(again.argmax()), column)}: {shown(names[again.argmax()])} is listed "
            "twice. Give each record a name of its own, also across the tables that you link."
        )
    if (again := pd.Index(places).duplicated()).any():
        return f"The pairs name {shown(known[again.argmax()])} as text and as a number. Use one."
    return None


def _column_of_groups(table: Table, title: Hashable) -> list[Any]:
    groups = table.labels(find_column(table, "one_per", title))
    # NA may be a region, so only an empty cell surely means no group.
    if gaps := sorted({group for group in groups if isinstance(group, str)} & {*_GAP_WORDS}):
        raise InputError(
            f"{table.where}: {shown(gaps[0])} may be a group, or mean that a record has none. "
            "Rename the group, or leave those cells empty."
        )
    return [None if isinstance(group, str) and not group else group for group in groups]


def _refuse_twins(groups: Names) -> None:
    """One group under two spellings would let its records join."""
    seen: dict[Hashable, Hashable] = {}
    for group in groups:
        text = " ".join(unicodedata.normalize("NFKC", str(group)).casefold().split())
        if (twin := seen.setdefault(_as_number(text), group)) is not group:
            raise InputError(
                f"{option('one_per')} has the groups {shown(twin)} and {shown(group)}, which may "
                "be one. Spell them alike, or else give them names that differ by more."
            )


def _as_number(text: str) -> Hashable:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def _mapped_groups(one_per: Any, names: Names) -> list[Any]:
    if not isinstance(one_per, Mapping | pd.Series):
        raise InputError(
            f"{option('one_per')} takes a mapping from record to group, or a column of the records."
        )
    if isinstance(one_per, pd.Series) and not one_per.index.is_unique:
        twice = shown(one_per.index[one_per.index.duplicated()][0])
        raise InputError(f"{option('one_per')} lists {twice} twice. Give each record one group.")
    keys, groups = [key for key, _ in one_per.items()], [group for _, group in one_per.items()]
    groups.append(None)
    return [groups[place] for place in places_of(names, keys)]


def _group_notes(groups: Offsets, names: Names) -> list[str]:
    free = groups < 0
    if free.all():
        raise InputError(
            f"{option('one_per')} gives no record a group. The records have names such as "
            f"{shown(names[0])}."
        )
    if free.any():
        note = f"{option('one_per')} has no group for {counted(int(free.sum()), 'record')}"
        return [
            warned(f"{note}, such as {shown(names[free.argmax()])}, which may join any cluster.")
        ]
    return []
