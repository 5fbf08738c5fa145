"""The columns and the array that the caller chooses."""

from collections.abc import Collection, Hashable, Iterable
from numbers import Integral

from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.options import column_place, reading_option
from geomlens.io.interpret.options import Options
from geomlens.io.tables.cells import shown
from geomlens.io.tables.table import Table

_MOST_LISTED = 12


def listing(names: Iterable[object]) -> str:
    found = list(names)
    more = f" and {len(found) - _MOST_LISTED:,} more" if len(found) > _MOST_LISTED else ""
    return ", ".join(map(shown, found[:_MOST_LISTED])) + more


def chosen_columns(options: Options) -> dict[str, Hashable]:
    keywords = ("source_column", "target_column", "value_column")
    return {name: choice for name in keywords if (choice := getattr(options, name)) is not None}


def names_a_title(options: Options) -> bool:
    return any(not str(choice).isdecimal() for choice in chosen_columns(options).values())


def refuse_columns(where: str, options: Options) -> None:
    if given := " and ".join(map(reading_option, chosen_columns(options))):
        raise InputError(f"{where} has no columns to choose from. Leave out {given}.")


def refuse_transpose(where: str, options: Options) -> None:
    if options.transpose:
        raise InputError(
            f"{where} says itself what its points are. Leave out {reading_option('transpose')}."
        )


def refuse_key(where: str, options: Options) -> None:
    if options.key is not None:
        raise InputError(
            f"{where} holds no named arrays or sheets. Leave out {reading_option('key')}."
        )


def find_column(table: Table, keyword: str, choice: Hashable) -> int:
    """The column of this title, else in this place: from 1 as text, and from 0 as an integer."""
    places = table.places or table.columns
    titled = (
        {column: table.header[column] for column in places}
        if table.header and not table.implied
        else {}
    )
    found = [column for column, title in titled.items() if title == choice] or [
        column for column, title in titled.items() if _folded(title) == _folded(choice)
    ]
    if len(found) > 1:
        raise InputError(
            f"{table.where} has {len(found)} columns titled {shown(choice)}. Give "
            f"{reading_option(keyword)} the number of one, counted from {column_place(0)}."
        )
    if found:
        return found[0]
    if str(choice).isdecimal() and len(str(choice)) < 10:
        place = int(str(choice)) - (not isinstance(choice, Integral))
        if 0 <= place < len(places):
            return places[place]
    has = f"the columns {listing(titled.values())}" if titled else "no titles"
    raise InputError(
        f"{table.where} has no column {shown(choice)}: it has {has}. Give "
        f"{reading_option(keyword)} a title, or a number from {column_place(0)} to "
        f"{column_place(len(places) - 1):,}."
    )


def choice_of(table: Table, column: int) -> Hashable:
    """What the caller would give to choose this column."""
    title = table.title(column)
    is_own = table.has_title(column) and list(map(_folded, table.titles)).count(_folded(title)) == 1
    if is_own and isinstance(title, str) and not title.isdecimal():
        return title
    place = column_place(list(table.places or table.columns).index(column))
    # As text, a place counts from 1.
    return str(place) if column_place(0) else place


def find_key(
    where: str, options: Options, keys: Collection[str], likely: Collection[str], noun: str
) -> str:
    """The key that was given, or else the only `likely` one."""
    if options.key is not None:
        for same in (str, _folded):
            if len(found := [key for key in keys if same(key) == same(options.key)]) == 1:
                return found[0]
        problem = f"has no {noun} named {shown(options.key)}"
    elif len(likely) == 1:
        return next(iter(likely))
    else:
        problem = f"holds more than one {noun}" if likely else f"holds no {noun} of data"
    if not keys:
        raise InputError(f"{where} {problem}. Save a matrix or a table in it.")
    ways = [Choice({"key": key}) for key in dict.fromkeys([*likely, *keys])]
    fix = "" if likely else "Save a matrix or a table in it."
    raise Ambiguity(f"{where} {problem}: it has {listing(keys)}.", ways, fix=fix)


def key_notes(key: str, keys: Collection[str], options: Options) -> tuple[str, ...]:
    others = [other for other in keys if other != key]
    if options.key is not None or not others:
        return ()
    return (
        f"Took {shown(key)} and skipped {listing(others)}; {reading_option('key')} chooses "
        "another.",
    )


def _folded(title: object) -> str:
    return str(title).strip().casefold()
