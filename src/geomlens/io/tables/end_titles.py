"""The titles that mark two columns as the ends of pairs, or as facts about those ends."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from geomlens.io.tables.titles import plain, words_of

_MOST_TITLES = 500
_SURE_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"))
_LIKELY_ENDS = (
    ("source", "destination"),
    ("origin", "destination"),
    ("src", "dest"),
    ("parent", "child"),
    ("head", "tail"),
    ("left", "right"),
    ("u", "v"),
    ("i", "j"),
)
_OTHER_ENDS = (
    ("origin", "dest"),
    ("source", "dest"),
    ("src", "tgt"),
    ("subject", "object"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("query", "reference"),
    ("querry", "reference"),  # So dRep spells it.
    ("query", "ref"),
    ("query", "target"),
    ("query", "subject"),
    ("qseqid", "sseqid"),
    ("citing", "cited"),
    ("follower", "followee"),
    ("winner", "loser"),
    ("home", "away"),
    ("ego", "alter"),
    ("bait", "prey"),
    ("regulator", "target"),
    ("tf", "target"),
    ("exporter", "importer"),
)
# The ids of record linkage, which may well be equal in a pair from two tables.
_LINKED_ENDS = (
    ("uniqueidl", "uniqueidr"),
    ("idl", "idr"),
    ("ltableid", "rtableid"),
    ("iid1", "iid2"),
)
_END_SUFFIXES = ("", "id", "node", "nodeid", "name")
_NODE = "node|nodeid|vertex|id|name|item|point|sample|gene|protein|user|person|author|city|var"
_FIRST_END = re.compile(f"({_NODE})([1a])")
# The words that tell the two titles of a pair apart, and the one that would make them a series.
_TWINS = (
    *(("1", "2", "3"), ("a", "b", "c"), ("i", "j", "k"), ("x", "y", "z"), ("l", "r", "")),
    *((first, second, "") for first, second in (*_SURE_ENDS, *_LIKELY_ENDS, *_OTHER_ENDS)),
    ("start", "end", ""),
    ("query", "match", ""),
    ("ltable", "rtable", ""),
)
_IDS = {"id", "iid", "uid", "key", "accession"}
_THINGS = {
    *_NODE.split("|"),
    *("genome", "seq", "sequence", "taxon", "species", "strain", "isolate", "otu", "file"),
    *(
        "record",
        "entity",
        "individual",
        "indv",
        "ind",
        "interactor",
        "symbol",
        "word",
        "snp",
        "team",
    ),
}
_DATA_SETS = {"dataset", "datasource", "database", "table"}
_USERS = {"user", "customer", "reader", "reviewer", "member", "author", "actor", "student"}
_ITEMS = {"item", "movie", "film", "product", "book", "song", "artist", "paper", "course"}


class Ends(NamedTuple):
    """The columns of an edge's two ends. Titles that are not `sure` may also be data."""

    first: int
    second: int
    sure: bool


def _parts(title: Hashable) -> tuple[str, ...]:
    """The words, with numbers apart."""
    return tuple(re.findall(r"\d+|[^\d ]+", " ".join(words_of(title))))


def edge_ends(titles: Sequence[Hashable]) -> Ends | None:
    """The `standard_ends`, or else the likeliest of the `suggested_ends`."""
    suggested = (Ends(*pair, sure=False) for pair in suggested_ends(titles))
    return standard_ends(titles) or next(suggested, None)


def standard_ends(titles: Sequence[Hashable]) -> Ends | None:
    """Titles that mean nothing else, such as source and target, node1 and node2, or unique_id_l."""
    numbered = list(enumerate(titles[:_MOST_TITLES]))
    places = {plain(title): place for place, title in reversed(numbered)}
    for pair in _SURE_ENDS + _LIKELY_ENDS:
        for suffix in _END_SUFFIXES:
            first, second = (end + suffix for end in pair)
            if first in places and second in places:
                return Ends(places[first], places[second], sure=pair in _SURE_ENDS)
    for title, place in places.items():
        if found := _FIRST_END.fullmatch(title):
            second, third = (found[1] + mark for mark in ("23" if found[2] == "1" else "bc"))
            if second in places and third not in places:
                return Ends(place, places[second], sure=False)
    for first, second in _LINKED_ENDS:
        if first in places and second in places:
            return Ends(*_in_order(places[first], places[second]), sure=False)
    return None


def suggested_ends(titles: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Titles that tables of points may have too, such as species_a and species_b."""
    if len(titles) > _MOST_TITLES:
        return []
    places = {plain(title): place for place, title in enumerate(titles)}
    found = [
        (places[one], places[other])
        for one, other in _OTHER_ENDS
        if one in places and other in places
    ]
    pairs = twins(titles)
    # The shortest title is the node's own, and the longer ones are about it.
    for stem in sorted(pairs, key=lambda stem: (_IDS.isdisjoint(stem), len(stem))):
        if stem and (stem[-1] in _THINGS or not _IDS.isdisjoint(stem)) and not _is_data_set(stem):
            found.append(pairs[stem])
    found += filter(None, [two_sets(titles)])
    # Titles such as from_node and to_node_id, which are no exact twins.
    nodes = [(at, _parts(title)) for at, title in enumerate(titles) if is_about_nodes(title)]
    for marks in _SURE_ENDS:
        first, second = ([at for at, parts in nodes if mark in parts] for mark in marks)
        if len(first) == len(second) == 1 and first != second:
            found.append((first[0], second[0]))
    return [_in_order(*pair) for pair in dict.fromkeys(found)]


def _in_order(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)


def twins(
    titles: Sequence[Hashable], marks: Iterable[tuple[str, str, str]] = _TWINS
) -> dict[tuple[str, ...], tuple[int, int]]:
    """The places of titles that differ only as age_l and age_r do, by the words that they share."""
    if len(titles) > _MOST_TITLES:
        return {}
    places = {_parts(title): place for place, title in enumerate(titles)}
    found: dict[tuple[str, ...], tuple[int, int]] = {}
    for first, second, third in marks:
        for parts, place in places.items():
            if first in parts:
                before, after = parts[: parts.index(first)], parts[parts.index(first) + 1 :]
                if (*before, second, *after) in places and (*before, third, *after) not in places:
                    found.setdefault(before + after, (place, places[*before, second, *after]))
    return found


def about_ends(titles: Sequence[Hashable], ends: Iterable[Hashable]) -> set[int]:
    """The places of titles that are marked as the `ends` are, such as age_l beside id_l."""
    parts = {part for title in ends for part in _parts(title)}
    marks = [each for each in _TWINS if parts.issuperset(each[:2])]
    return {place for pair in twins(titles, marks).values() for place in pair}


def _is_data_set(stem: tuple[str, ...]) -> bool:
    return not _DATA_SETS.isdisjoint(stem) or stem[-2:] == ("data", "set")


def data_sets(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The two columns that say which data set each end is from."""
    return next((pair for stem, pair in twins(titles).items() if _is_data_set(stem)), None)


def families(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """PLINK's FID1 and FID2, or KING's one FID for both ends."""
    shared = [(place, place) for place, title in enumerate(titles) if plain(title) == "fid"]
    return twins(titles).get(("fid",)) or next(iter(shared), None)


def two_sets(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The columns titled as two kinds of thing, such as userId and movieId."""
    bare = [re.sub(r"(id|name)$", "", plain(title)) for title in titles]
    left, right = (
        [at for at, title in enumerate(bare) if title in kinds] for kinds in (_USERS, _ITEMS)
    )
    return _in_order(left[0], right[0]) if left and right else None


def is_id(title: Hashable) -> bool:
    return not _IDS.isdisjoint(_parts(title)) or plain(title).rstrip("12").endswith(
        ("seqid", "nodeid")
    )


def are_sides(first: Hashable, second: Hashable) -> bool:
    """Whether the titles speak of a left and a right table, which may or may not be one."""
    marks = (("left", "right"), ("l", "r"), ("ltable", "rtable"))
    return any({*_parts(first), *_parts(second)}.issuperset(pair) for pair in marks)


def is_about_nodes(title: Hashable) -> bool:
    """Whether whole numbers under this title are likelier ids than measurements."""
    return bool(set(_parts(title)) & (_IDS | _THINGS | _USERS | _ITEMS))


def is_tail(title: Hashable) -> bool:
    """Whether arcs start in the column of this title."""
    return not {"source", "from", "src", "origin", "sender", "start"}.isdisjoint(words_of(title))
