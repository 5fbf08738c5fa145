"""What the title of a column says about it. Case and punctuation do not count."""

import re
from collections.abc import Callable, Hashable, Sequence

# `write` uses these titles where the rules would otherwise read its output as something else.
DISTANCES_CORNER = "distances"
GRAPH_LENGTH = "edge_length"
COORDINATE = "coordinate_"

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LENGTHS = {"distance", "distances", "dist", "dissimilarity", "length", "cost"}
_WAYS = {"range", "mileage", "latency", "rtt", "delay", "traveltime"}
_UNITS = re.compile(
    r"(kilo|centi|milli|micro|nano)?met(er|re)s?|[kcmµμun]?m|kms|mi|miles?|nmi|ft|feet|yards?|"
    r"inches|angstroms?|å|[mµμun]?s|(milli|micro|nano)?sec(onds|s)?|msec|mins?|minutes|h|hrs?|"
    r"hours|days"
)
# The words that may stand beside a unit or a count, and leave its sense alone.
_OF_ANY = {"edge", "link", "tie", "total", "mean", "avg", "average", "median", "in", "of"}
_OF_WAYS = {
    *("travel", "drive", "driving", "walk", "walking", "flight", "trip", "transit", "road", "air"),
    *("route", "time", "duration", "len", "measured", "rail", "ping", *_WAYS),
}
_STRENGTHS = re.compile(
    r"count|strength|freq(uency)?|frequencies|flow|traffic|volume|intensity|multiplicity|capacity|"
    r"passenger|commuter|migrant|flight|trip|visit|call|message|e?mail|contact|interaction|"
    r"(co)?occurrence|citation|collaboration|synapse|transaction"
)
_OF_STRENGTHS = {"n", "num", "number", "no", "co", "connection", "weight", "shared"}
_SIMILARITIES = {
    *("similarity", "sim", "affinity", "correlation", "corr", "strength"),
    *("score", "count", "frequency", "sign", "rating"),
}
# Values with one of these titles are never distances. A score or a count may be one.
_RESEMBLANCES = re.compile(
    r"\b(similarit(y|ies)|sim|affinity|correlations?|corr?|identity|ident|[pf]ident|"
    r"[ago]?ani[bm]?|aai|"
    r"relatedness|^rel$|kinship|pi hat|ibs|connectivities|pearson|spearman|rho|r2|"
    r"containment|tanimoto|bit ?score|(pct|percent|perc) id|^dst$)\b"
)
_TWO_FACED = {"jaccard", "cosine", "dice", "sorensen"}
_VALUES = {"weight", "weights", "value"}
_SIDES = {1: {"positive", "pos", "plus"}, -1: {"negative", "neg", "minus"}}


def words_of(title: Hashable) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", str(title)).lower())


def plain(title: Hashable) -> str:
    return "".join(words_of(title))


def reading_as(pattern: str) -> Callable[[Hashable], bool]:
    """The test of whether a title's words, with single spaces between them, are this pattern."""
    return lambda title: re.fullmatch(pattern, " ".join(words_of(title))) is not None


def with_word(words: str) -> Callable[[Hashable], bool]:
    """The test of whether a title has one of these words, perhaps with a number after it."""
    return reading_as(rf"(.* )?({words})\d*( .*)?")


#: It names the rows, wherever it stands.
is_name = reading_as(r"i?id|name|(sample|cell) ?(id|name)?")
#: It names the rows, if it stands first.
names_rows = reading_as(
    r"(.* )?(id|name)|(sample|node|cell|row)(id)?|row ?names|index|idx|label|unnamed \d+|iid|"
    f"{DISTANCES_CORNER}|"
)
#: The rows that it names are things, where an id may be an edge's.
names_things = with_word("name|sample|cell")
#: Whole numbers under it are codes, and not measurements.
is_group = reading_as(
    r"(.* )?(id|name|label|class|clusters?|group|batch|fips|code|key|type|sequence)|index|idx|"
    r"unnamed \d+|identifier|([fisu]|su)id|replicate|fold|plate|leiden|louvain|category|"
    r"row ?(no|num|number|names)|num (otus|asvs)|target|outcome|species|subject|zip(code)?|"
)
#: 1, 2, 3 and so on under it only count the rows.
is_counter = reading_as(r"row ?(names|no|num|number)?|index|idx|no|n")
is_unnamed = reading_as(r"unnamed \d+.*|")
#: It says nothing, as V1 does.
is_blank = reading_as(r"(column|col|v|c|field|unnamed) ?\d+|\d{1,2}|[a-w]|")
is_axis = reading_as(
    r"[xyz]( ?\d+)?|lat(itude)?|lon(g|gitude)?|lng|"
    r"(pc|pcoa|dim|axis|coord|coordinate|feature|umap|tsne|mds) ?\d+"
)
is_measure = with_word("age|years|height|width|depth|mass|size|price|income")
is_date = reading_as(r"year|date|date ?time|time ?stamp")
#: It stands beside the values of pairs.
is_aside = reading_as(r"[pqe]( ?val(ue)?)?|p ?adj|fdr|year|date|time ?stamp")
is_relation = with_word("relation|relationship|predicate|interaction|type|rel")
#: It is the corner of a count table, whose rows are taxa and columns samples, or it may be.
lists_features = reading_as(r"(otu|asv|feature) ?id|otu|clade name|representative sequence")
may_list_features = reading_as(
    r"(gene|tax(on|a|onomy)|feature|probe|transcript)s? ?(id|name|symbol)?"
)
is_score = with_word("score|sign|rating")
is_probability = reading_as(r"(.* )?(probabilit(y|ies)|proba?|p|confidence)( .*)?")
#: It is the evidence that two records are one, such as match_weight.
is_match_value = with_word("match|probability")
is_identity = reading_as(r".*(ident|\bani\b|(pct|perc\w*) id).*")


def latitude_and_longitude(titles: Sequence[Hashable]) -> tuple[int, int] | None:
    """The places of the two columns, if there is one of each."""
    found = [
        [place for place, title in enumerate(titles) if not names.isdisjoint(words_of(title))]
        for names in ({"lat", "latitude"}, {"lon", "long", "lng", "longitude"})
    ]
    return (found[0][0], found[1][0]) if len(found[0]) == len(found[1]) == 1 else None


def is_length(title: Hashable) -> bool:
    """The last word decides, so a correlation distance is one, and a distance score is not."""
    words = words_of(title)
    if _LENGTHS.isdisjoint(words):
        return _is_way(words)
    is_inverse = not {"inverse", "inv"}.isdisjoint(words)
    return not is_inverse and (words[-1] in _LENGTHS or _SIMILARITIES.isdisjoint(words))


def _is_way(words: list[str]) -> bool:
    """Whether this is one unit of length or time, or a travel time. A call's minutes are not."""
    units = [word for word in words if _UNITS.fullmatch(word)]
    others = set(words) - {*units} - _OF_ANY
    if len(units) > 1 or not others <= _OF_WAYS or words in (["s"], ["h"], ["min"]):
        return False
    is_travel_time = len(others) > 1 and not others.isdisjoint({"time", "duration"})
    return bool(units) or is_travel_time or not others.isdisjoint(_WAYS)


def is_strength(title: Hashable) -> bool:
    """Whether this counts what ties two nodes together. A count of SNPs does not."""
    words = [word for word in words_of(title) if word not in _OF_ANY | _OF_STRENGTHS]
    return bool(words) and all(_STRENGTHS.fullmatch(word.removesuffix("s")) for word in words)


def is_similarity(title: Hashable) -> bool:
    """Whether larger values under this title are likely to mean nearer."""
    has_word = not _SIMILARITIES.isdisjoint(words_of(title))
    return is_resemblance(title) or is_strength(title) or (has_word and not is_length(title))


def is_resemblance(title: Hashable) -> bool:
    """Whether they surely do. A correlation distance is no correlation."""
    words = words_of(title)
    return _RESEMBLANCES.search(" ".join(words)) is not None and _LENGTHS.isdisjoint(words)


def is_two_faced(title: Hashable) -> bool:
    """Whether programs give this name both to a similarity and to the distance made from it."""
    words = words_of(title)
    return words == ["r"] or (not _TWO_FACED.isdisjoint(words) and not is_value(title))


def is_value(title: Hashable) -> bool:
    is_plain = not _VALUES.isdisjoint(words_of(title)) and not is_aside(title)
    return is_plain or is_length(title) or is_similarity(title)


def side(title: Hashable) -> int:
    """1 for the weights in favor of a pair, such as w+, -1 for those against it, and else 0."""
    spelled = re.sub(r"[-\u207b\u2212]$", " minus", re.sub(r"[+\u207a]$", " plus", str(title)))
    return sum(sign for sign, words in _SIDES.items() if not words.isdisjoint(words_of(spelled)))
