"""Seeded property: in any layout, a table gives the same data or a refusal, and no other data."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest

from following_advice import offers_in
from geomlens import Distances, Graph, InputError, Points, read
from geomlens.core.options import command_line

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

SEEDS = 200
MEASURES = ["mass", "girth", "tilt", "hue", "depth", "speed"]
STANDARD_ENDS = [
    ("source", "target"),
    ("Source", "Destination"),
    ("id_l", "id_r"),
    ("genome1", "genome2"),
    ("sample_a", "sample_b"),
    ("query", "reference"),
]
WORDS = ("ash elm fir oak yew box bay fig gum may nut ivy rue tea pea rye oat hop dal cep").split()  # noqa: SIM905


def names_of(count, rng):
    first = rng.choice([0, 1, 101])
    return rng.choice(
        [
            rng.sample(WORDS, count),
            [f"GCF_{number}.fna" for number in rng.sample(range(1000), count)],
            [str(first + place) for place in range(count)],
            [str(number) for number in rng.sample(range(1000, 99999), count)],
        ]
    )


def extras(count, titled, rng):
    """Columns that are no part of the data. Untitled fractions could be, so they have titles."""
    columns = {
        "row": range(count),
        "type": [rng.choice(["near", "likes"]) for _ in range(count)],
        "remark": [f"note{number}" for number in range(count)],
        "checked": ["yes"] * count,
    }
    if titled:
        columns |= {"p_value": [rng.random() for _ in range(count)]}
        columns |= {"year": [rng.randint(1990, 2020) for _ in range(count)]}
    return dict(rng.sample(list(columns.items()), rng.randint(0, len(columns))))


def saved_as(columns, titled, rng):
    order = list(columns)
    if rng.random() < 0.7:
        rng.shuffle(order)
    rows = [order] * titled + list(zip(*(columns[title] for title in order), strict=True))
    separator = rng.choice(",\t ;")
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def pair_list(lengths, names, rng):
    """The text of a list of pairs, and whether its titles are standard."""
    rows = [(*pair, length) for pair, length in lengths.items()]
    if rng.random() < 0.3:
        rows += [(second, first, length) for first, second, length in rows]
    if rng.random() < 0.3:
        rows += [(name, name, 0.0) for name in names]
    if rng.random() < 0.5:
        rng.shuffle(rows)
    style = rng.choice(["standard", "other", "none"])
    titles = (*rng.choice(STANDARD_ENDS), "dist") if style == "standard" else ("who", "whom", "km")
    columns = dict(zip(titles, zip(*rows, strict=True), strict=True))
    columns |= extras(len(rows), style != "none", rng)
    return saved_as(columns, style != "none", rng), style == "standard"


def a_graph(rng):
    size = rng.randint(8, 20)
    names, graph = names_of(size, rng), nx.connected_watts_strogatz_graph(size, 4, 0.5, seed=rng)
    lengths = {(names[u], names[v]): round(rng.uniform(1, 9), 3) + 1e-4 for u, v in graph.edges}
    return *pair_list(lengths, names, rng), {frozenset(pair): x for pair, x in lengths.items()}


def a_matrix(rng):
    names = names_of(rng.randint(5, 9), rng)
    pairs = itertools.combinations(names, 2)
    places = {name: complex(rng.random(), rng.random()) for name in names}
    lengths = {(a, b): round(abs(places[a] - places[b]), 4) for a, b in pairs}
    expected = {frozenset(pair): length for pair, length in lengths.items()}
    if rng.random() < 0.75:
        return *pair_list(lengths, names, rng), expected
    columns = rng.sample(names, len(names))
    rows = [[row, *(expected.get(frozenset((row, c)), 0) for c in columns)] for row in names]
    text = "".join(",".join(map(str, row)) + "\n" for row in [["", *columns], *rows])
    return text, True, expected


def a_point_table(rng):
    style = rng.choice(["standard", "other", "none"])
    names, width = names_of(rng.randint(8, 20), rng), rng.randint(2, 6)
    if style == "none":
        # Untitled numbers are coordinates.
        names = [f"s{name}" for name in names]
    values = [[round(rng.gauss(0, 3), 3) + 1e-4 for _ in range(width)] for _ in names]
    axes = [f"PC{axis + 1}" for axis in range(width)] if style == "standard" else MEASURES[:width]
    columns = {"name": names, **dict(zip(axes, zip(*values, strict=True), strict=True))}
    labels = {"site": [rng.choice(["north", "south", "west"]) for _ in names]}
    labels["guess"] = [rng.choice([site] * 3 + ["west"]) for site in labels["site"]]
    if style != "none":
        labels |= {"row": range(len(names)), "batch": [rng.randint(1, 3) for _ in names]}
    columns |= dict(rng.sample(list(labels.items()), rng.randint(0, len(labels))))
    expected = dict(zip(names, map(sorted, values), strict=True))
    return saved_as(columns, style != "none", rng), style == "standard", expected


def content_of(data):
    if isinstance(data, Points):
        return dict(zip(data.names, map(sorted, data.coordinates.tolist()), strict=True))
    if isinstance(data, Distances):
        first, second = np.triu_indices(len(data), 1)
        values = data.matrix[first, second]
    else:
        first, second = data.sources, data.targets
        values = data.values if data.lengths is None else data.lengths
    pairs = [frozenset((data.names[u], data.names[v])) for u, v in zip(first, second, strict=True)]
    return values is not None and dict(zip(pairs, values.tolist(), strict=True))


def can_be_followed(path, message, expected, given):
    for advice, _ in offers_in(message):
        if advice.keys() & given.keys():
            continue
        try:
            if content_of(read(path, **given, **advice)) == expected:
                return True
        except InputError as error:
            if can_be_followed(path, str(error), expected, given | advice):
                return True
    return False


@pytest.mark.parametrize(
    ("make", "kind"), [(a_graph, Graph), (a_matrix, Distances), (a_point_table, Points)]
)
def test_a_layout_gives_the_same_data_or_advice_that_works(saved, make, kind):
    refused = 0
    for seed in range(SEEDS):
        text, is_standard, expected = make(random.Random(seed))
        path = saved(text, "table.txt")
        with command_line():
            try:
                data = read(path)
            except InputError as error:
                refused += 1
                assert not is_standard, (seed, error, text)
                assert can_be_followed(path, str(error), expected, {}), (seed, error, text)
            else:
                assert isinstance(data, kind) and content_of(data) == expected, (seed, text)
    assert refused < 0.4 * SEEDS
