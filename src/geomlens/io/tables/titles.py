"""What the title of a column says about it. Case and punctuation do not count."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

# `write` uses these titles where the rules would otherwise read its output as something else.
DISTANCES_CORNER = "distances"
GRAPH_LENGTH = "edge_length"
GRAPH_VALUE = "edge_value"
COORDINATE = "coordinate_"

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
_END_SUFFIXES = ("", "id", "node", "nodeid", "name")
_NODE = "node|nodeid|vertex|id|name|item|point|sample|gene|protein|user|person|author|city|var"
_FIRST_END = re.compile(f"({_NODE})([1a])")
_NAMES = re.compile(r"(.* )?(id|name)|(sample|node|cell|row)(id)?|index|idx|label|unnamed \d+|")
_GROUPS = re.compile(r"(.* )?id|index|label|class|cluster|group|category|unnamed \d+")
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
    r"relatedness|kinship|pi hat|ibs|connectivities|pearson|spearman)\b"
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


def edge_ends(titles: Sequence[Hashable]) -> Ends | None:
    """The columns with titles such as source and target, or node1 and node2."""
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
    return None


def names_rows(title: Hashable) -> bool:
    """Whether a leading column with this title holds the names of the rows."""
    return title == DISTANCES_CORNER or _NAMES.fullmatch(" ".join(_words(title))) is not None


def is_unnamed(title: Hashable) -> bool:
    return title == "" or str(title).startswith("Unnamed: ")


def is_group(title: Hashable) -> bool:
    """Whether whole numbers under this title are codes and not measurements."""
    return is_unnamed(title) or _GROUPS.fullmatch(" ".join(_words(title))) is not None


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
    words = set(_words(title))
    return bool(words & _LENGTHS) and not words & {"inverse", "inv", *_SIMILARITIES}


def is_similarity(title: Hashable) -> bool:
    """Whether larger values under this title are likely to mean nearer."""
    return is_resemblance(title) or not _SIMILARITIES.isdisjoint(_words(title))


def is_resemblance(title: Hashable) -> bool:
    """Whether they surely do. A correlation distance is no correlation."""
    words = _words(title)
    return _RESEMBLANCES.search(" ".join(words)) is not None and _LENGTHS.isdisjoint(words)


def is_match_value(title: Hashable) -> bool:
    """Whether this is the evidence that two records are one, such as match_weight."""
    return bool({"match", "probability"} & set(_words(title)))


def is_value(title: Hashable) -> bool:
    return is_length(title) or is_similarity(title) or not _VALUES.isdisjoint(_words(title))


def is_score(title: Hashable) -> bool:
    return not _SCORES.isdisjoint(_words(title))


def is_probability(title: Hashable) -> bool:
    return not _PROBABILITIES.isdisjoint(_words(title))


def side(title: Hashable) -> int:
    """1 for the weights in favor of a pair, such as w+, -1 for those against it, and else 0."""
    spelled = re.sub(r"[-\u207b\u2212]$", " minus", re.sub(r"[+\u207a]$", " plus", str(title)))
    return sum(sign for sign, words in _SIDES.items() if not words.isdisjoint(_words(spelled)))
