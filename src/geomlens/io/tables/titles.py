"""What the title of a column says about it. Case and punctuation do not count."""

import re
from collections.abc import Hashable, Sequence

# `write` uses these titles where the rules would otherwise read its output as something else.
DISTANCES_CORNER = "distances"
GRAPH_LENGTH = "edge_length"
COORDINATE = "coordinate_"

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MEASURES = {"age", "years", "height", "width", "depth", "mass", "size", "price", "income"}
_RELATIONS = {"relation", "relationship", "predicate", "interaction", "type", "rel"}
_NAMES = re.compile(
    r"(.* )?(id|name)|(sample|node|cell|row)(id)?|row ?names|index|idx|label|unnamed \d+|iid|"
)
_GROUPS = re.compile(
    r"(.* )?(id|name|label|class|clusters?|group|batch|fips|code|key)|index|idx|category|"
    r"unnamed \d+|identifier|([fisu]|su)id|replicate|fold|plate|leiden|louvain|"
    r"row ?(no|num|number|names)|num (otus|asvs)|target|type|species|subject|zip(code)?"
)
_FEATURES = re.compile(r"(otu|asv|feature) ?id|otu|clade name|representative sequence")
_MAYBE_FEATURES = re.compile(
    r"(gene|taxon|taxa|taxonomy|feature|probe|transcript)s? ?(id|name|symbol)?"
)
# What programs call a column that has no name.
_BLANKS = re.compile(r"(column|col|v|c|field|unnamed) ?\d+|\d{1,2}|[a-w]|")
_ASIDES = re.compile(r"[pqe]( ?val(ue)?)?|p ?adj|fdr|year|date|time ?stamp")
_AXES = re.compile(
    r"[xyz]( ?\d+)?|lat(itude)?|lon(g|gitude)?|lng|"
    r"(pc|pcoa|dim|axis|coord|coordinate|feature|umap|tsne|mds) ?\d+"
)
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
_SCORES = {"score", "sign", "rating"}
_PROBABILITIES = {"probability", "probabilities", "prob", "proba", "p", "confidence"}
_SIDES = {1: {"positive", "pos", "plus"}, -1: {"negative", "neg", "minus"}}


def words_of(title: Hashable) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", str(title)).lower())


def is_name(title: Hashable) -> bool:
    """Whether a column with this title names the rows, wherever it stands."""
    return re.fullmatch(r"i?id|name|(sample|cell)(id|name)?", plain(title)) is not None


def names_things(title: Hashable) -> bool:
    """Whether rows that are named under this title are things, where an id may be an edge's."""
    return not {"name", "sample", "cell"}.isdisjoint(words_of(title))


def is_measure(title: Hashable) -> bool:
    return is_value(title) or not _MEASURES.isdisjoint(words_of(title))


def is_relation(title: Hashable) -> bool:
    return not _RELATIONS.isdisjoint(words_of(title))


def lists_features(title: Hashable) -> bool:
    """Whether this is the corner of a count table, whose rows are taxa and columns samples."""
    return _FEATURES.fullmatch(" ".join(words_of(title))) is not None


def may_list_features(title: Hashable) -> bool:
    return lists_features(title) or _MAYBE_FEATURES.fullmatch(" ".join(words_of(title))) is not None


def is_blank(title: Hashable) -> bool:
    """Whether the title says nothing, as V1 does."""
    return _BLANKS.fullmatch(" ".join(words_of(title))) is not None


def is_aside(title: Hashable) -> bool:
    """Whether this is a p-value or a date, which stand beside the values of pairs."""
    return _ASIDES.fullmatch(" ".join(words_of(title))) is not None


def plain(title: Hashable) -> str:
    return "".join(words_of(title))


def names_rows(title: Hashable) -> bool:
    """Whether a leading column with this title holds the names of the rows."""
    return title == DISTANCES_CORNER or _NAMES.fullmatch(" ".join(words_of(title))) is not None


def is_unnamed(title: Hashable) -> bool:
    return title == "" or str(title).startswith("Unnamed: ")


def is_group(title: Hashable) -> bool:
    """Whether whole numbers under this title are codes and not measurements."""
    return is_unnamed(title) or _GROUPS.fullmatch(" ".join(words_of(title))) is not None


def is_counter(title: Hashable) -> bool:
    """Whether 1, 2, 3 and so on under this title only count the rows."""
    return plain(title) in (
        "row",
        "rownames",
        "rowno",
        "rownum",
        "rownumber",
        "index",
        "idx",
        "no",
        "n",
    )


def is_axis(title: Hashable) -> bool:
    return _AXES.fullmatch(" ".join(words_of(title))) is not None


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


def is_date(title: Hashable) -> bool:
    return re.fullmatch(r"year|date|date ?time|time ?stamp", " ".join(words_of(title))) is not None


def is_similarity(title: Hashable) -> bool:
    """Whether larger values under this title are likely to mean nearer."""
    has_word = not _SIMILARITIES.isdisjoint(words_of(title))
    return is_resemblance(title) or is_strength(title) or (has_word and not is_length(title))


def is_resemblance(title: Hashable) -> bool:
    """Whether they surely do. A correlation distance is no correlation."""
    words = words_of(title)
    return _RESEMBLANCES.search(" ".join(words)) is not None and _LENGTHS.isdisjoint(words)


def is_identity(title: Hashable) -> bool:
    return re.search(r"ident|\bani\b|(pct|perc\w*) id", " ".join(words_of(title))) is not None


def is_two_faced(title: Hashable) -> bool:
    """Whether programs give this name both to a similarity and to the distance made from it."""
    words = words_of(title)
    return words == ["r"] or (not _TWO_FACED.isdisjoint(words) and not is_value(title))


def is_match_value(title: Hashable) -> bool:
    """Whether this is the evidence that two records are one, such as match_weight."""
    return bool({"match", "probability"} & set(words_of(title)))


def is_value(title: Hashable) -> bool:
    is_plain = not _VALUES.isdisjoint(words_of(title)) and not is_aside(title)
    return is_plain or is_length(title) or is_similarity(title)


def is_score(title: Hashable) -> bool:
    return not _SCORES.isdisjoint(words_of(title))


def is_probability(title: Hashable) -> bool:
    return not _PROBABILITIES.isdisjoint(words_of(title))


def side(title: Hashable) -> int:
    """1 for the weights in favor of a pair, such as w+, -1 for those against it, and else 0."""
    spelled = re.sub(r"[-\u207b\u2212]$", " minus", re.sub(r"[+\u207a]$", " plus", str(title)))
    return sum(sign for sign, words in _SIDES.items() if not words.isdisjoint(words_of(spelled)))
