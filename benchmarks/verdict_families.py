"""Families of generated data: with a curvature that is known by construction, or no structure.

The thresholds of `diagnose` were chosen on the families of `TUNED`. Those of `LEFT_OUT` only score
them. Whoever tunes on one of those moves it to `TUNED`, and writes a new one.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import ConvexHull, Delaunay, KDTree
from scipy.spatial.distance import cdist, squareform

import geomlens as gl
from verdict_spaces import (
    directions,
    flat,
    hyperbolic_ball,
    nearest_graph,
    noisy,
    skeleton,
    sphere,
    tiling,
    torus,
    tree_distances,
    with_lengths,
    within_reach,
)

S, E, H, NOISE = "spherical", "euclidean", "hyperbolic", "none"
NODES, POINTS = 1000, 1500


class Case(NamedTuple):
    """The right `answer` for what `make(rng)` gives."""

    family: str
    name: str
    answer: str
    make: Callable


def family(title, cases):
    return [Case(title, *case) for case in cases]


def matrix(rng, draw, n=100):
    return squareform(draw(rng, n * (n - 1) // 2))


def points(coordinates, **options):
    return gl.read(coordinates, kind="points", **options)


def on_degrees(rng, degrees):
    """The configuration model, without its loops and repeated edges."""
    ends = rng.permutation(np.repeat(np.arange(len(degrees)), degrees))
    return nx.Graph((a, b) for a, b in ends[: len(ends) // 2 * 2].reshape(-1, 2).tolist() if a != b)


def random_graph(degree, rng, n=NODES):
    return nx.gnm_random_graph(n, round(degree * n / 2), seed=rng)


def hubs_and_noise(rng, n=100):
    reach = rng.lognormal(sigma=0.5, size=n)
    return noisy(rng, reach[:, None] + reach, 0.1)


def with_gaps(rng, distances, share):
    unknown = np.triu(rng.random(distances.shape) < share, 1)
    return np.where(unknown | unknown.T, np.nan, distances)


def uniform(low, high, rng, n=100):
    return matrix(rng, lambda rng, size: rng.uniform(low, high, size), n)


def gaussian_points(columns, rng):
    return points(rng.normal(size=(POINTS, columns)))


def real_noise(folder):
    """Public data with its structure destroyed. The swaps are NetworkX's, not ours."""

    def shuffled(rng):
        given = gl.read(folder / "formats/moving_pictures_dm.tsv").matrix
        return squareform(rng.permutation(squareform(given, checks=False)))

    def swapped(name, rng):
        graph = nx.from_pandas_edgelist(gl.read(folder / f"graphs/{name}.edges").to_frame())
        swaps = 5 * graph.number_of_edges()
        return nx.double_edge_swap(graph, swaps, 100 * swaps, seed=int(rng.integers(2**31)))

    yield Case("moving_pictures, shuffled", "", NOISE, shuffled)
    for name in ("celegans", "diseasome", "power"):
        yield Case(f"{name}, rewired", "", NOISE, partial(swapped, name))


SPACES = {
    "S2": (S, lambda rng, n: sphere(rng, n, 2)),
    "S3": (S, lambda rng, n: sphere(rng, n, 3)),
    "S5": (S, lambda rng, n: sphere(rng, n, 5)),
    "E2": (E, lambda rng, n: flat(rng, n, 2, "uniform")),
    "E3": (E, lambda rng, n: flat(rng, n, 3, "uniform")),
    "E5": (E, lambda rng, n: flat(rng, n, 5, "uniform")),
    "H2": (H, lambda rng, n: hyperbolic_ball(rng, n, 2, 4)),
    "H3": (H, lambda rng, n: hyperbolic_ball(rng, n, 3, 3)),
}
HARDER_SPACES = {
    "hemisphere": (S, lambda rng, n: sphere(rng, n, 2, half=True)),
    "Gaussian in E2": (E, lambda rng, n: flat(rng, n, 2, "gaussian")),
    "Gaussian in E3": (E, lambda rng, n: flat(rng, n, 3, "gaussian")),
    "Gaussian in E6": (E, lambda rng, n: flat(rng, n, 6, "gaussian")),
    "E4": (E, lambda rng, n: flat(rng, n, 4, "uniform")),
    "H2 of radius 3": (H, lambda rng, n: hyperbolic_ball(rng, n, 2, 3)),
    "H4": (H, lambda rng, n: hyperbolic_ball(rng, n, 4, 3)),
}


def graphs_of(spaces, joins):
    def make(sample, join, rng):
        return join(sample(rng, POINTS))

    for name, (answer, sample) in spaces.items():
        for how, join in joins.items():
            yield f"{name}, {how}", answer, partial(make, sample, join)


def nearest_with_lengths(distances):
    return with_lengths(nearest_graph(distances, 8), distances.item)


def hull(rng, stretch=(1, 1, 1)):
    return skeleton(ConvexHull(directions(rng, NODES, 3) * stretch).simplices)


def recursive_tree(rng, n=NODES):
    return nx.Graph((node, int(rng.integers(node))) for node in range(1, n))


def grid_with_holes(rng):
    grid, holes = nx.grid_2d_graph(36, 36), KDTree(36 * rng.random((6, 2)))
    return grid.subgraph(node for node in grid if holes.query(node)[0] > 2.5)


def thinned_grid(rng):
    grid = nx.grid_2d_graph(36, 36)
    return grid.subgraph([node for node in grid if rng.random() > 0.15])


def swiss_roll(rng):
    turn = 1.5 * np.pi * (1 + 2 * rng.random(POINTS))
    sheet = [turn * np.cos(turn), turn * np.sin(turn), 21 * rng.random(POINTS)]
    return points(np.column_stack(sheet), neighbors=8)


def uneven_depths(rng):
    """Bray-Curtis between samples of one community, which differ only in how much was counted."""
    counts = rng.poisson(5 * rng.lognormal(sigma=0.7, size=(60, 1)), (60, 200))
    return cdist(counts, counts, "braycurtis")


def larger_of_two(rng):
    reach = 1 + rng.random(80)
    return noisy(rng, np.maximum.outer(reach, reach), 0.05)


def uneven_bits(rng):
    bits = rng.random((80, 300)) < rng.uniform(0.1, 0.6, (80, 1))
    return cdist(bits, bits, "jaccard")


def cap(rng, n):
    distances = sphere(rng, 5 * n, 2)
    near = np.argsort(distances[0])[:n]
    return distances[np.ix_(near, near)]


def noisy_clusters(rng):
    places = clusters(0.3, rng).coordinates
    return noisy(rng, cdist(places, places), 0.03)


def clusters(spread, rng):
    centers = rng.normal(size=(4, 100))[np.arange(36) % 4]
    return points(centers + spread * rng.normal(size=centers.shape), neighbors=0)


def blobs(count, spread, rng):
    centers = spread * rng.normal(size=(count, 30))
    return points(centers[rng.integers(count, size=500)] + rng.normal(size=(500, 30)))


def lineages(branches, rng):
    """Noisy cells along a binary tree, each of whose branches has a direction of its own."""
    drifts, own = rng.normal(size=(branches + 1, 30)), rng.integers(1, branches + 1, 500)
    starts = np.zeros_like(drifts)
    for branch in range(2, branches + 1):
        starts[branch] = starts[branch // 2] + drifts[branch // 2]
    places = starts[own] + rng.random((500, 1)) * drifts[own]
    return points(places + rng.normal(scale=0.1, size=places.shape))


def sampled(sizes, noise, spaces):
    """Matrices of each size in turn."""

    def make(sample, n, rng):
        return noisy(rng, sample(rng, n), noise)

    for place, (name, answer, sample) in enumerate(spaces):
        n = sizes[place % len(sizes)]
        yield f"{name}, {n} points", answer, partial(make, sample, n)


def flat_spaces(dims):
    for dim in dims:
        for shape in ("uniform", "gaussian", "clustered", "strip"):
            yield f"E{dim} {shape}", E, partial(flat, dim=dim, shape=shape)


def curved_spaces(dims, radii=(2, 4, 8)):
    for dim in dims:
        yield f"S{dim}", S, partial(sphere, dim=dim)
        yield f"half of S{dim}", S, partial(sphere, dim=dim, half=True)
        for radius in radii:
            yield f"H{dim} to {radius}", H, partial(hyperbolic_ball, dim=dim, radius=radius)


def saturated(curve, noise, sample, n, rng):
    """Dissimilarities that level off, as a `curve` of distances with a mean of 1."""
    distances = sample(rng, n)
    return noisy(rng, curve(distances / distances.mean()), noise)


def saturations(curves, dims):
    for place, (name, curve) in enumerate(curves.items()):
        for dim in dims:
            box, n = partial(flat, dim=dim, shape="uniform"), (40, 120)[(place + dim) % 2]
            yield f"E{dim}, {name}", E, partial(saturated, curve, 0.02 * (dim % 2), box, n)


def repeated(make, times, rng):
    places = make(rng)
    return points(places[rng.integers(len(places), size=times * len(places))])


def rounded(make, step, rng):
    return points(np.round(make(rng) / step) * step)


def apart(*makers):
    return lambda rng: nx.disjoint_union_all([make(rng) for make in makers])


def ranges(dim, degree, noise, rng, n=400):
    """Noisy straight distances between near points only, as a list."""
    distances = noisy(rng, flat(rng, n, dim, "uniform"), noise)
    return with_lengths(within_reach(distances, degree), distances.item)


TREES = [
    ("tree", H, tree_distances),
    ("ultrametric tree", H, partial(tree_distances, ultrametric=True)),
]
HOPS = {
    "6 nearest": partial(nearest_graph, count=6),
    "mean degree 16": partial(within_reach, degree=16),
}
SIZES = (30, 100, 300)

TUNED = [
    Case("Uniform matrix on (0, 1)", "", NOISE, partial(uniform, 0, 1)),
    Case("Uniform matrix on (1, 2)", "", NOISE, partial(uniform, 1, 2)),
    Case("Erdős-Rényi, mean degree 3", "", NOISE, partial(random_graph, 3)),
    Case("Erdős-Rényi, mean degree 8", "", NOISE, partial(random_graph, 8)),
    Case("Random 3-regular", "", NOISE, lambda rng: nx.random_regular_graph(3, NODES, seed=rng)),
    Case("Gaussian points in 50 columns", "", NOISE, partial(gaussian_points, 50)),
    Case("Gaussian points in 768 columns", "", NOISE, partial(gaussian_points, 768)),
    *family(
        "Other random matrices",
        [
            ("12 points", NOISE, partial(uniform, 1, 2, n=12)),
            ("25 points", NOISE, partial(uniform, 0, 1, n=25)),
            ("lognormal", NOISE, partial(matrix, draw=lambda rng, n: rng.lognormal(size=n))),
            ("star, 10% noise", NOISE, hubs_and_noise),
            ("larger of two numbers", NOISE, larger_of_two),
            ("Jaccard, uneven rows", NOISE, uneven_bits),
            ("half unknown", NOISE, lambda rng: with_gaps(rng, uniform(1, 2, rng), 0.5)),
            ("80% unknown", NOISE, lambda rng: with_gaps(rng, uniform(0, 1, rng, 200), 0.8)),
            ("shortest paths", NOISE, lambda rng: shortest_path(uniform(0, 1, rng))),
        ],
    ),
    *family(
        "Other random graphs",
        [
            ("mean degree 2", NOISE, partial(random_graph, 2)),
            ("60 nodes", NOISE, partial(random_graph, 4, n=60)),
            ("3-regular, 100 nodes", NOISE, lambda rng: nx.random_regular_graph(3, 100, seed=rng)),
            ("dense", NOISE, partial(random_graph, 60, n=200)),
            ("attachment", NOISE, lambda rng: nx.barabasi_albert_graph(NODES, 2, seed=rng)),
            ("bipartite", NOISE, lambda rng: nx.bipartite.random_graph(300, 700, 0.01, seed=rng)),
            (
                "lengths",
                NOISE,
                lambda rng: with_lengths(random_graph(5, rng), lambda *_: rng.exponential()),
            ),
        ],
    ),
    *family(
        "Other random points",
        [
            ("cube", NOISE, lambda rng: points(rng.random((600, 30)))),
            ("heavy tails", NOISE, lambda rng: points(rng.standard_t(3, (600, 60)))),
            ("cosine", NOISE, lambda rng: points(rng.normal(1, 1, (600, 99)), metric="cosine")),
            ("bits", NOISE, lambda rng: points(rng.integers(2, size=(300, 80)), metric="hamming")),
            ("all pairs", NOISE, lambda rng: points(rng.normal(size=(100, 300)), neighbors=0)),
        ],
    ),
    *family("Neighbor graphs, hops", graphs_of(SPACES, HOPS)),
    *family(
        "Harder neighbor graphs",
        graphs_of(
            HARDER_SPACES,
            {"8 nearest": partial(nearest_graph, count=8), "lengths": nearest_with_lengths},
        ),
    ),
    *family("Neighbor graphs, lengths", graphs_of(SPACES, {"lengths": nearest_with_lengths})),
    *family(
        "Lattices, tilings and meshes",
        [
            ("path", E, lambda rng: nx.path_graph(NODES)),
            ("ladder", E, lambda rng: nx.ladder_graph(NODES // 2)),
            ("square", E, lambda rng: nx.grid_2d_graph(32, 32)),
            ("oblong", E, lambda rng: nx.grid_2d_graph(11, 96)),
            ("triangular", E, lambda rng: nx.triangular_lattice_graph(32, 64)),
            ("cubic", E, lambda rng: nx.grid_graph([10] * 3)),
            ("4-d", E, lambda rng: nx.grid_graph([6] * 4)),
            ("holes", E, grid_with_holes),
            ("Delaunay", E, lambda rng: skeleton(Delaunay(rng.random((NODES, 2))).simplices)),
            ("{7,3}", H, lambda rng: tiling(7, 3, NODES)),
            ("{3,7}", H, lambda rng: tiling(3, 7, NODES)),
            ("cycle", S, lambda rng: nx.cycle_graph(NODES)),
            ("sphere", S, hull),
        ],
    ),
    *family(
        "Flat tori",
        [
            ("square", E, lambda rng: nx.grid_2d_graph(32, 32, periodic=True)),
            ("cubic", E, lambda rng: nx.grid_graph([10] * 3, periodic=True)),
            ("8 nearest", E, lambda rng: nearest_graph(torus(rng, POINTS, (1, 1)), 8)),
            ("lengths", E, lambda rng: nearest_with_lengths(torus(rng, POINTS, (1, 1, 1)))),
            ("5% noise", E, lambda rng: noisy(rng, torus(rng, 150, (1, 1, 1)), 0.05)),
        ],
    ),
    *family(
        "Trees and scale-free graphs",
        [
            ("binary", H, lambda rng: nx.full_rary_tree(2, NODES)),
            ("uniform", H, lambda rng: nx.random_labeled_tree(NODES, seed=rng)),
            ("lengths", H, lambda rng: with_lengths(recursive_tree(rng), lambda *_: rng.random())),
            ("of cliques", H, lambda rng: nx.line_graph(nx.full_rary_tree(3, NODES))),
            ("H2 to 12", H, lambda rng: within_reach(hyperbolic_ball(rng, POINTS, 2, 12), 10)),
            ("H3 to 6", H, lambda rng: within_reach(hyperbolic_ball(rng, POINTS, 3, 6), 10)),
        ],
    ),
    *family(
        "Point clouds",
        [
            ("Swiss roll", E, swiss_roll),
            ("Gaussian in E3", E, lambda rng: points(rng.normal(size=(600, 3)))),
            ("Gaussian in E8", E, lambda rng: points(rng.normal(size=(600, 8)))),
            ("Gaussian in E6", E, lambda rng: points(rng.normal(size=(600, 6)))),
            ("shell", S, lambda rng: points(directions(rng, 600, 3))),
        ],
    ),
    *family(
        "Cells in 30 columns",
        [
            ("six far types", E, partial(blobs, 6, 2)),
            ("eight near types", E, partial(blobs, 8, 1)),
            ("two types", E, partial(blobs, 2, 1)),
            ("one lineage", E, partial(lineages, 1)),
            ("three branches", H, partial(lineages, 3)),
            ("seven branches", H, partial(lineages, 7)),
        ],
    ),
    *family(
        "Flat clusters in 100 columns",
        [(f"spread {spread}", E, partial(clusters, spread)) for spread in (0.1, 0.3, 1)],
    ),
    *family(
        "Matrices that mislead",
        [
            ("uneven depths", E, uneven_depths),
            (
                "plane with a floor",
                E,
                lambda rng: noisy(rng, flat(rng, 80, 2, "uniform") + 0.3, 0.01),
            ),
            ("noisy clusters", E, noisy_clusters),
            ("cap of a sphere", S, lambda rng: noisy(rng, cap(rng, 100), 0.03)),
        ],
    ),
    *family(
        "Matrices, exact",
        sampled(SIZES, 0, [*flat_spaces((2, 20)), *curved_spaces((2, 5)), *TREES]),
    ),
    *family(
        "Matrices, 1% noise",
        sampled(SIZES, 0.01, [*flat_spaces((1, 3, 10, 50)), *curved_spaces((2, 3, 7)), *TREES]),
    ),
    *family("Matrices, many dimensions", sampled((300,), 0.01, list(flat_spaces((40,)))[:2])),
    *family(
        "Matrices of few points",
        sampled((6, 9, 12), 0.05, [*flat_spaces((1, 2, 3, 5)), *curved_spaces((2,), (3,)), *TREES]),
    ),
    *family(
        "Matrices, 10% noise",
        sampled(SIZES, 0.1, [*flat_spaces((2, 5)), *curved_spaces((2, 4), (4,)), *TREES]),
    ),
    *family(
        "Sparse graphs of many dimensions",
        graphs_of(
            {
                "H4": (H, lambda rng, n: hyperbolic_ball(rng, n, 4, 2.5)),
                "H5": (H, lambda rng, n: hyperbolic_ball(rng, n, 5, 3)),
            },
            {"5 nearest": partial(nearest_graph, count=5), "lengths": nearest_with_lengths},
        ),
    ),
    *family(
        "Small and narrow tori",
        [
            ("40 points", E, lambda rng: noisy(rng, torus(rng, 40, (1, 1)), 0.03)),
            ("60 points", E, lambda rng: noisy(rng, torus(rng, 60, (1, 1, 1)), 0.05)),
            ("6 by 6", E, lambda rng: nx.grid_2d_graph(6, 6, periodic=True)),
            ("8 by 60", E, lambda rng: nx.grid_2d_graph(8, 60, periodic=True)),
        ],
    ),
    *family(
        "Saturated dissimilarities",
        saturations({"1 - exp(-d)": lambda d: 1 - np.exp(-1.5 * d), "root": np.sqrt}, (1, 2, 3)),
    ),
    *family(
        "Duplicates and rounded points",
        [
            ("plane", E, partial(repeated, lambda rng: rng.normal(size=(40, 2)), 20)),
            ("shell", S, partial(repeated, lambda rng: directions(rng, 300, 3), 5)),
            ("ratings", E, partial(rounded, lambda rng: rng.random((800, 3)), 0.25)),
            ("rounded shell", S, partial(rounded, lambda rng: directions(rng, 900, 3), 0.1)),
        ],
    ),
    *family(
        "Sparse ranges",
        [
            (f"E{dim}, {noise:.0%} noise", E, partial(ranges, dim, 6 * dim, noise))
            for dim in (2, 3)
            for noise in (0, 0.03)
        ],
    ),
    *family(
        "Several components",
        [
            ("trees", H, apart(*[partial(recursive_tree, n=80)] * 3)),
            ("grids", E, apart(*(lambda _, n=n: nx.grid_2d_graph(n, 12) for n in (10, 14)))),
            ("random", NOISE, apart(*[partial(random_graph, 6, n=150)] * 2)),
        ],
    ),
]


def uneven_norms(rng):
    """Like the vectors of a language model, but with directions that mean nothing."""
    return points(directions(rng, 800, 200) * rng.lognormal(sigma=0.2, size=(800, 1)))


def great_circles(rng):
    places = np.column_stack([rng.uniform(-60, 60, 500), rng.uniform(-180, 180, 500)])
    return points(places, metric="great-circle")


def manhattan(rng, n):
    places = rng.random((n, 2))
    return cdist(places, places, "cityblock")


LEFT_OUT = [
    *family(
        "New random matrices",
        [
            ("exponential", NOISE, partial(matrix, draw=lambda rng, n: rng.exponential(size=n))),
            ("ratings", NOISE, partial(matrix, draw=lambda rng, n: rng.integers(1, 8, n), n=50)),
            ("two values", NOISE, partial(matrix, draw=lambda rng, n: rng.integers(1, 3, n))),
            ("narrow", NOISE, partial(matrix, draw=lambda rng, n: rng.normal(9, 0.1, n), n=400)),
        ],
    ),
    *family(
        "New random graphs",
        [
            ("power law", NOISE, lambda rng: on_degrees(rng, rng.zipf(2.5, NODES).clip(0, 99) + 1)),
            ("6-regular", NOISE, lambda rng: nx.random_regular_graph(6, 300, seed=rng)),
            ("fully rewired ring", NOISE, lambda rng: nx.watts_strogatz_graph(NODES, 4, 1, rng)),
            ("5,000 nodes", NOISE, partial(random_graph, 4, n=5000)),
        ],
    ),
    *family(
        "New random points",
        [
            ("uneven norms", NOISE, uneven_norms),
            ("counts", NOISE, lambda rng: points(rng.poisson(2, (500, 80)), metric="braycurtis")),
            ("skewed", NOISE, lambda rng: points(rng.exponential(size=(600, 40)))),
        ],
    ),
    *family(
        "New neighbor graphs",
        graphs_of(
            {
                "S4": (S, lambda rng, n: sphere(rng, n, 4)),
                "strip": (E, lambda rng, n: flat(rng, n, 2, "strip")),
                "H2 of radius 5": (H, lambda rng, n: hyperbolic_ball(rng, n, 2, 5)),
            },
            {"12 nearest": partial(nearest_graph, count=12), "lengths": nearest_with_lengths},
        ),
    ),
    *family(
        "New lattices, tilings and meshes",
        [
            ("honeycomb", E, lambda rng: nx.hexagonal_lattice_graph(20, 24)),
            ("king's moves", E, lambda rng: nx.strong_product(*[nx.path_graph(32)] * 2)),
            ("thinned", E, thinned_grid),
            ("{4,5}", H, lambda rng: tiling(4, 5, NODES)),
            ("{5,4}", H, lambda rng: tiling(5, 4, NODES)),
            ("ellipsoid", S, partial(hull, stretch=(1.5, 1, 1))),
            ("closed ladder", S, lambda rng: nx.circular_ladder_graph(NODES // 2)),
            ("places on Earth", S, great_circles),
        ],
    ),
    *family(
        "New saturated dissimilarities",
        saturations({"tanh": np.tanh, "d / (1 + d)": lambda d: d / (1 + d)}, (2, 5)),
    ),
    *family(
        "New duplicates and rounded points",
        [
            ("box", E, partial(repeated, lambda rng: rng.random((60, 4)), 10)),
            ("roll", E, partial(repeated, lambda rng: swiss_roll(rng).coordinates, 3)),
            ("whole numbers", E, partial(rounded, lambda rng: rng.normal(size=(900, 2)), 1)),
        ],
    ),
    *family(
        "New sparse ranges",
        [
            ("E2, 8% noise", E, partial(ranges, 2, 20, 0.08)),
            ("E3, 150 points", E, partial(ranges, 3, 16, 0.01, n=150)),
        ],
    ),
    *family(
        "New components",
        [
            ("cycles", S, apart(*(lambda _, n=n: nx.cycle_graph(n) for n in (30, 40, 50)))),
            ("tilings", H, apart(lambda _: tiling(4, 5, 300), lambda _: tiling(3, 8, 200))),
            ("mesh and strays", S, apart(hull, *[lambda _: nx.path_graph(3)] * 20)),
        ],
    ),
    *family(
        "New matrices, 3% noise",
        sampled(
            (50, 150),
            0.03,
            [*flat_spaces((4,)), *curved_spaces((6,), (3, 6)), *TREES, ("taxis", E, manhattan)],
        ),
    ),
]
