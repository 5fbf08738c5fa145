"""The titles that mark two columns as the ends of pairs, or as facts about those ends."""

import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from geomlens.io.tables.titles import plain, reading_as, with_word, words_of

_MOST_TITLES = 500


def _pairs(text: str) -> list[tuple[str, ...]]:
    return [tuple(pair.split("/")) for pair in text.split()]


_SURE_ENDS = _pairs("source/target from/to src/dst")
_LIKELY_ENDS = _pairs(
    "source/destination origin/destination src/dest parent/child head/tail left/right u/v i/j"
)
# The ids of record linkage, which may well be equal in a pair from two tables.
_LINKED_ENDS = _pairs("uniqueidl/uniqueidr idl/idr ltableid/rtableid iid1/iid2")
# dRep spells it querry.
_OTHER_ENDS = _pairs(
    "origin/dest source/dest src/tgt subject/object sender/receiver sender/recipient query/ref "
    "query/reference querry/reference query/target query/subject qseqid/sseqid citing/cited "
    "follower/followee winner/loser home/away ego/alter bait/prey regulator/target tf/target "
    "exporter/importer"
)
# The words that tell the two titles of a pair apart, and the one that would make them a series.
_TWINS = [
    *_pairs("1/2/3 a/b/c i/j/k x/y/z l/r/ start/end/ query/match/ ltable/rtable/"),
    *((*pair, "") for pair in (*_SURE_ENDS, *_LIKELY_ENDS, *_OTHER_ENDS)),
]
_ENDINGS = ("", "id", "node", "nodeid", "name")
_NODE = "node|nodeid|vertex|id|name|item|point|sample|gene|protein|user|person|author|city|var"
_FIRST_END = re.compile(f"({_NODE})([1a])")
_IDS = "id|iid|uid|key|accession"
_THINGS = (
    f"{_NODE}|genome|seq|sequence|taxon|species|strain|isolate|otu|file|record|entity|individual|"
    "indv|ind|interactor|symbol|word|snp|team"
)
_USERS = "user|customer|reader|reviewer|member|author|actor|student"
_ITEMS = "item|movie|film|product|book|song|artist|paper|course"

is_id = with_word(f"{_IDS}|[qs]?seqid|nodeid")
#: Whole numbers under it are likelier ids than measurements.
is_about_nodes = with_word(f"{_IDS}|{_THINGS}|{_USERS}|{_ITEMS}")
#: Arcs start under it.
is_tail = with_word("source|from|src|origin|sender|start")
#: It speaks of a left or a right table, which may or may not be one.
is_side = with_word("left|right|l|r|ltable|rtable")
_is_data_set = with_word("data ?set|datasource|database|table")
_ends_in_thing = reading_as(f"(.* )?({_THINGS})")
_IS_OF_SET = [reading_as(f"({kinds}) ?(id|name)?") for kinds in (_USERS, _ITEMS)]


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
    endings = sorted(product(_ENDINGS, repeat=2), key=lambda both: both[0] != both[1])
    for pair, both in product([*_SURE_ENDS, *_LIKELY_ENDS, *_LINKED_ENDS], endings):
        first, second = (places.get(end + ending) for end, ending in zip(pair, both, strict=True))
        if first is not None and second is not None:
            return Ends(first, second, sure=pair in _SURE_ENDS)
    for title, place in places.items():
        if found := _FIRST_END.fullmatch(title):
            twin, third = (found[1] + mark for mark in ("23" if found[2] == "1" else "bc"))
            if twin in places and third not in places:
                return Ends(place, places[twin], sure=False)
    return None


def suggested_ends(titles: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Titles that tables of points may have too, such as species_a and species_b."""
    places = {plain(title): place for place, title in enumerate(titles[:_MOST_TITLES])}
    found = [(places[a], places[b]) for a, b in _OTHER_ENDS if a in places and b in places]
    pairs = twins(titles)
    # The shortest title is the node's own, and the longer ones are about it.
    for stem in sorted(pairs, key=lambda stem: (not is_id(stem), len(stem))):
        if (_ends_in_thing(stem) or is_id(stem)) and not _is_data_set(stem):
            found.append(pairs[stem])
    found += filter(None, [two_sets(titles)])
    return [(min(pair), max(pair)) for pair in dict.fromkeys(found)]


def twins(
    titles: Sequence[Hashable], marks: Iterable[tuple[str, ...]] = _TWINS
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


def data_sets(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The two columns that say which data set each end is from."""
    return next((pair for stem, pair in twins(titles).items() if _is_data_set(stem)), None)


def families(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """PLINK's FID1 and FID2, or KING's one FID for both ends."""
    shared = [(place, place) for place, title in enumerate(titles) if plain(title) == "fid"]
    return twins(titles).get(("fid",)) or next(iter(shared), None)


def two_sets(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The columns titled as two kinds of thing, such as userId and movieId."""
    some = list(enumerate(titles[:_MOST_TITLES]))
    left, right = ([at for at, title in some if is_of_set(title)] for is_of_set in _IS_OF_SET)
    return (left[0], right[0]) if left and right else None
