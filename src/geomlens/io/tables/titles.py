"""What the title of a column says about it. Case and punctuation do not count."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

# `write` uses these titles where the rules would otherwise read its output as something else.
DISTANCES_CORNER = "distances"
GRAPH_LENGTH = "edge_length"
GRAPH_VALUE = "edge_value"
COORDINATE = "coordinate_"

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
)
_END_SUFFIXES = ("", "id", "node", "nodeid", "name")
_NODE = "node|nodeid|vertex|id|name|item|point|sample|gene|protein|user|person|author|city|var"
_FIRST_END = re.compile(f"({_NODE})([1a])")
# The words that tell the two titles of a pair apart, and the one that would make them a series.
_TWINS = (
    *(("1", "2", "3"), ("a", "b", "c"), ("i", "j", "k"), ("x", "y", "z"), ("l", "r", "")),
    *((first, second, "") for first, second in (*_SURE_ENDS, *_LIKELY_ENDS, *_OTHER_ENDS)),
    ("ltable", "rtable", ""),
)
_IDS = {"id", "iid", "uid", "key", "accession"}
_THINGS = {
    *_NODE.split("|"),
    *("genome", "seq", "sequence", "taxon", "species", "strain", "isolate", "otu", "file"),
    *("record", "entity", "individual", "indv", "ind", "interactor", "label", "word", "snp"),
}
_DATA_SETS = {"dataset", "datasource", "database", "table"}
_USERS = {"user", "customer", "reader", "reviewer", "member", "author", "actor", "student"}
_ITEMS = {
    "item",
    "movie",
    "film",
    "product",
    "book",
    "song",
    "artist",
    "business",
    "paper",
    "course",
}
_MEASURES = {"age", "years", "height", "width", "depth", "mass", "size", "price", "income"}
_RELATIONS = {"relation", "relationship", "predicate", "interaction", "type", "rel"}
_NAMES = re.compile(r"(.* )?(id|name)|(sample|node|cell|row)(id)?|index|idx|label|unnamed \d+|iid|")
_GROUPS = re.compile(
    r"(.* )?(id|name|label|class|clusters?|group|batch)|index|idx|category|unnamed \d+|"
    r"([fisu]|su)id|family|replicate|fold|plate|leiden|louvain|"
    r"row( ?(no|num|number))?|num (otus|asvs)"
)
_FEATURES = re.compile(r"(otu|asv|feature) ?id|otu|clade name")
_ASIDES = re.compile(r"[pqe]( ?val(ue)?)?|p ?adj|fdr|year|date|time ?stamp")
_AXES = re.compile(
    r"[xyz]( ?\d+)?|lat(itude)?|lon(g|gitude)?|lng|"
    r"(pc|pcoa|dim|axis|coord|coordinate|feature|umap|tsne|mds) ?\d+"
)
_LENGTHS = {"distance", "distances", "dist", "dissimilarity", "length", "cost"}
_SIMILARITIES = {
    *("similarity", "sim", "affinity", "correlation", "corr", "strength"),
    *("score", "count", "frequency", "sign", "rating"),
}
# Values with one of these titles are never distances. A score or a count may be one.
_RESEMBLANCES = re.compile(
    r"\b(similarit(y|ies)|sim|affinity|correlations?|corr?|identity|ident|[pf]ident|[ago]?ani[bm]?|aai|"
    r"relatedness|kinship|pi hat|ibs|connectivities|pearson|spearman|rho|r2)\b"
)
_VALUES = {"weight", "weights", "value"}
_SCORES = {"score", "sign", "rating"}
_PROBABILITIES = {"probability", "probabilities", "prob", "proba", "p", "confidence"}
_SIDES = {1: {"positive", "pos", "plus"}, -1: {"negative", "neg", "minus"}}


class Ends(NamedTuple):
    """The columns of an edge's two ends. Titles that are not `sure` may also be data."""

    first: int
    second: int
    sure: bool


def _words(title: Hashable) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(title))
    return re.findall(r"[^\W_]+", spaced.lower())


def _parts(title: Hashable) -> tuple[str, ...]:
    """The words, with numbers apart."""
    return tuple(re.findall(r"\d+|[^\d ]+", " ".join(_words(title))))


def edge_ends(titles: Sequence[Hashable]) -> Ends | None:
    """The columns with titles such as source and target, node1 and node2, or id_l and id_r."""
    places = {"".join(_words(title)): place for place, title in reversed(list(enumerate(titles)))}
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
    for first, second in _OTHER_ENDS:
        if first in places and second in places:
            return Ends(*_in_order(places[first], places[second]), sure=False)
    pairs = twins(titles)
    for kinds in (_IDS, _THINGS):
        # The shortest title is the node's own, and the longer ones are about it.
        for stem in sorted(pairs, key=lambda stem: (not {"unique", "record"} & {*stem}, len(stem))):
            if stem and stem[-1] in kinds and not _is_data_set(stem):
                return Ends(*_in_order(*pairs[stem]), sure=False)
    sets = two_sets(titles)
    return sets and Ends(*sets, sure=False)


def _in_order(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)


def twins(titles: Sequence[Hashable]) -> dict[tuple[str, ...], tuple[int, int]]:
    """The places of titles that differ only as age_l and age_r do, by the words that they share."""
    if len(titles) > _MOST_TITLES:
        return {}
    places = {_parts(title): place for place, title in enumerate(titles)}
    found: dict[tuple[str, ...], tuple[int, int]] = {}
    for parts, place in places.items():
        for at, part in enumerate(parts):
            before, after = parts[:at], parts[at + 1 :]
            for first, second, third in _TWINS:
                is_twin = part == first and (*before, second, *after) in places
                if is_twin and (*before, third, *after) not in places:
                    found.setdefault(before + after, (place, places[*before, second, *after]))
    return found


def _is_data_set(stem: tuple[str, ...]) -> bool:
    return not _DATA_SETS.isdisjoint(stem) or stem[-2:] == ("data", "set")


def data_sets(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The two columns that say which data set each end is from."""
    return next((pair for stem, pair in twins(titles).items() if _is_data_set(stem)), None)


def families(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """PLINK's FID1 and FID2."""
    return twins(titles).get(("fid",))


def two_sets(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The columns titled as two kinds of thing, such as userId and movieId."""
    bare = [re.sub(r"(id|name)$", "", "".join(_words(title))) for title in titles]
    left, right = (
        [at for at, title in enumerate(bare) if title in kinds] for kinds in (_USERS, _ITEMS)
    )
    return _in_order(left[0], right[0]) if left and right else None


def is_about_nodes(title: Hashable) -> bool:
    """Whether whole numbers under this title are likelier ids than measurements."""
    words = set(_parts(title))
    return len(str(title)) == 1 or bool(words & (_IDS | _THINGS | _USERS | _ITEMS))


def is_tail(title: Hashable) -> bool:
    """Whether arcs start in the column of this title."""
    return not {"source", "from", "src", "origin", "sender"}.isdisjoint(_words(title))


def names_things(title: Hashable) -> bool:
    """Whether rows that are named under this title are things, where an id may be an edge's."""
    return not {"name", "sample", "cell"}.isdisjoint(_words(title))


def is_measure(title: Hashable) -> bool:
    return is_value(title) or not _MEASURES.isdisjoint(_words(title))


def is_relation(title: Hashable) -> bool:
    return not _RELATIONS.isdisjoint(_words(title))


def lists_features(title: Hashable) -> bool:
    """Whether this is the corner of a count table, whose rows are taxa and columns samples."""
    return _FEATURES.fullmatch(" ".join(_words(title))) is not None


def is_aside(title: Hashable) -> bool:
    """Whether this is a p-value or a date, which stand beside the values of pairs."""
    return _ASIDES.fullmatch(" ".join(_words(title))) is not None


def plain(title: Hashable) -> str:
    return "".join(_words(title))


def names_rows(title: Hashable) -> bool:
    """Whether a leading column with this title holds the names of the rows."""
    return title == DISTANCES_CORNER or _NAMES.fullmatch(" ".join(_words(title))) is not None


def is_unnamed(title: Hashable) -> bool:
    return title == "" or str(title).startswith("Unnamed: ")


def is_group(title: Hashable) -> bool:
    """Whether whole numbers under this title are codes and not measurements."""
    return is_unnamed(title) or _GROUPS.fullmatch(" ".join(_words(title))) is not None


def is_code(title: Hashable) -> bool:
    """Whether they count rows or number groups, so that they name no nodes either."""
    return is_group(title) and not {"id", "name", "label", "iid"} & set(_parts(title))


def is_axis(title: Hashable) -> bool:
    return _AXES.fullmatch(" ".join(_words(title))) is not None


def latitude_and_longitude(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The places of the two columns, if there is one of each."""
    found = [
        [place for place, title in enumerate(titles) if not names.isdisjoint(_words(title))]
        for names in ({"lat", "latitude"}, {"lon", "long", "lng", "longitude"})
    ]
    return (found[0][0], found[1][0]) if len(found[0]) == len(found[1]) == 1 else None


def is_length(title: Hashable) -> bool:
    """The last word decides, so a correlation distance is one, and a distance score is not."""
    words = _words(title)
    if _LENGTHS.isdisjoint(words) or not {"inverse", "inv"}.isdisjoint(words):
        return False
    return words[-1] in _LENGTHS or _SIMILARITIES.isdisjoint(words)


def is_similarity(title: Hashable) -> bool:
    """Whether larger values under this title are likely to mean nearer."""
    has_word = not _SIMILARITIES.isdisjoint(_words(title))
    return is_resemblance(title) or (has_word and not is_length(title))


def is_resemblance(title: Hashable) -> bool:
    """Whether they surely do. A correlation distance is no correlation."""
    words = _words(title)
    return _RESEMBLANCES.search(" ".join(words)) is not None and _LENGTHS.isdisjoint(words)


def is_identity(title: Hashable) -> bool:
    return not {"identity", "pident", "fident", "ani"}.isdisjoint(_words(title))


def is_match_value(title: Hashable) -> bool:
    """Whether this is the evidence that two records are one, such as match_weight."""
    return bool({"match", "probability"} & set(_words(title)))


def is_value(title: Hashable) -> bool:
    is_plain = not _VALUES.isdisjoint(_words(title)) and not is_aside(title)
    return is_plain or is_length(title) or is_similarity(title)


def is_score(title: Hashable) -> bool:
    return not _SCORES.isdisjoint(_words(title))


def is_probability(title: Hashable) -> bool:
    return not _PROBABILITIES.isdisjoint(_words(title))


def side(title: Hashable) -> int:
    """1 for the weights in favor of a pair, such as w+, -1 for those against it, and else 0."""
    spelled = re.sub(r"[-\u207b\u2212]$", " minus", re.sub(r"[+\u207a]$", " plus", str(title)))
    return sum(sign for sign, words in _SIDES.items() if not words.isdisjoint(_words(spelled)))
