"""How often `diagnose` is right on generated data whose geometry is known by construction.

    python benchmarks/verdict.py labelled_graphs.py --sizes 1000 2000 4000 --seed 101

The file must define ``suite(n, seed)``, yielding (name, sign of curvature, NetworkX graph). The
other graph families, the sampled distances and the products are generated here. --parts chooses
among the four tables.
"""

import argparse
import itertools
import runpy
import warnings
from collections import Counter

import networkx as nx
import numpy as np
from scipy.spatial import ConvexHull, Delaunay, KDTree
from scipy.spatial.distance import cdist

from geomlens.core.errors import GeomlensWarning
from geomlens.diagnosis.diagnose import diagnose
from geomlens.embedding.embed import embed

SIGNS = {"spherical": 1, "euclidean": 0, "hyperbolic": -1}
PARTS = ("labeled", "other", "samples", "products")


def directions(rng, n, dim):
    points = rng.normal(size=(n, dim))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def sphere(rng, n, dim, half=False):
    points = directions(rng, n, dim + 1)
    if half:
        points[:, 0] = np.abs(points[:, 0])
    return 2 * np.arcsin(np.minimum(cdist(points, points) / 2, 1))


def hyperbolic_ball(rng, n, dim, radius):
    """Distances between points that are uniform by volume."""
    grid = np.linspace(0, radius, 10_000)
    volume = np.cumsum(np.sinh(grid) ** (dim - 1))
    reach = np.interp(rng.random(n), volume / volume[-1], grid)
    heading = directions(rng, n, dim)
    across = np.outer(np.sinh(reach), np.sinh(reach)) * cdist(heading, heading) ** 2 / 4
    return 2 * np.arcsinh(np.sqrt(np.sinh((reach[:, None] - reach) / 2) ** 2 + across))


def torus(rng, n, sides):
    gaps = (np.abs(along[:, None] - along) for along in rng.random((len(sides), n)))
    arcs = (side * np.minimum(gap, 1 - gap) for side, gap in zip(sides, gaps, strict=True))
    return np.sqrt(sum(arc**2 for arc in arcs))


def flat(rng, n, dim, shape):
    if shape == "gaussian":
        points = rng.normal(size=(n, dim))
    elif shape == "clustered":
        points = rng.normal(size=(4, dim))[rng.integers(4, size=n)]
        points += 0.1 * rng.normal(size=(n, dim))
    else:
        points = rng.random((n, dim))
        points[:, 0] *= 20 if shape == "strip" else 1
    return cdist(points, points)


def noisy(rng, distances, noise):
    factors = np.triu(1 + noise * rng.normal(size=distances.shape), 1)
    return distances * (factors + factors.T)


def with_typos(rng, distances):
    distances = distances.copy()
    for factor in (10, 10, 0.1, 0.1):
        first, second = rng.choice(len(distances), 2, replace=False)
        distances[first, second] = distances[second, first] = factor * distances[first, second]
    return distances


def samples(n, seed):
    """Yield a family, the details of one of its cases, its curvature and its distances."""
    rng = np.random.default_rng([seed, n])
    shapes = ("uniform", "gaussian", "clustered", "strip")
    for dim, shape, noise in itertools.product((1, 2, 3, 5, 10, 20, 50), shapes, (0, 0.01)):
        family = "flat, 1% noise" if noise else "flat, exact"
        yield family, f"E{dim} {shape}", 0, noisy(rng, flat(rng, n, dim, shape), noise)
    for dim in (2, 3, 5, 7, 10):
        curved = [
            ("sphere", 1, sphere(rng, n, dim)),
            ("hemisphere", 1, sphere(rng, n, dim, half=True)),
            *((f"ball of radius {r}", -1, hyperbolic_ball(rng, n, dim, r)) for r in (2, 4, 8)),
        ]
        for family, curvature, distances in curved:
            yield f"{family}, 1% noise", f"dim {dim}", curvature, noisy(rng, distances, 0.01)
    for dim in (2, 5):
        for curvature, distances in (
            (1, sphere(rng, n, dim, half=True)),
            (0, flat(rng, n, dim, "uniform")),
            (-1, hyperbolic_ball(rng, n, dim, 2)),
        ):
            damaged = with_typos(rng, noisy(rng, distances, 0.01))
            yield "1% noise and 4 typos", f"dim {dim}, K {curvature}", curvature, damaged


def products(n, seed):
    """Yield a space, its curvatures from highest to lowest, and distances sampled in it."""
    rng = np.random.default_rng([seed, n])
    turn = 2 * np.pi
    yield "S1xS1", (1, 1), torus(rng, n, (turn, turn))
    yield "S1xS1", (9, 1), torus(rng, n, (turn, turn / 3))
    yield "S1xS1xS1", (1, 1, 1), torus(rng, n, (turn, turn, turn))
    yield "S1xE1", (1, 0), np.hypot(torus(rng, n, (turn,)), 5 * flat(rng, n, 1, "uniform"))
    yield "S2xE1", (1, 0), np.hypot(sphere(rng, n, 2), 4 * flat(rng, n, 1, "uniform"))
    yield "S2xS2", (4, 1), np.hypot(sphere(rng, n, 2), sphere(rng, n, 2) / 2)
    yield "S2xH2", (1, -1), np.hypot(sphere(rng, n, 2), hyperbolic_ball(rng, n, 2, 2.5))
    yield "H2xH2", (-1, -1), np.hypot(hyperbolic_ball(rng, n, 2, 3), hyperbolic_ball(rng, n, 2, 3))
    yield "H3", (-1,), hyperbolic_ball(rng, n, 3, 3)


def nearest_graph(distances, count):
    near = np.argsort(distances, axis=1)[:, 1 : count + 1]
    return nx.Graph((node, int(other)) for node, row in enumerate(near) for other in row)


def skeleton(cells):
    return nx.Graph(pair for cell in cells.tolist() for pair in itertools.combinations(cell, 2))


def with_lengths(graph, length):
    nx.set_edge_attributes(graph, {edge: float(length(*edge)) for edge in graph.edges}, "length")
    return graph


def other_graphs(n, seed):
    """Yield the name, the sign of the curvature and the graph of families beyond the file's."""
    rng = np.random.default_rng([seed, n])
    side = round(n**0.5)
    yield "path", 0, nx.path_graph(n)
    yield "ladder", 0, nx.ladder_graph(n // 2)
    yield "long grid", 0, nx.grid_2d_graph(side // 3, 3 * side)
    yield "4-d grid", 0, nx.grid_graph([round(n**0.25)] * 4)
    yield "king's grid", 0, nx.strong_product(nx.path_graph(side), nx.path_graph(side))
    grid = nx.grid_2d_graph(side, side)
    yield "grid, 15% of nodes removed", 0, grid.subgraph(v for v in grid if rng.random() > 0.15)
    holes = KDTree(side * rng.random((6, 2)))
    yield "grid with 6 holes", 0, grid.subgraph(v for v in grid if holes.query(v)[0] > side / 14)
    plane = rng.random((n, 2))
    yield "Delaunay", 0, skeleton(Delaunay(plane).simplices)
    straight = cdist(plane, plane)
    weighted = with_lengths(skeleton(Delaunay(plane).simplices), straight.item)
    yield "Delaunay, lengths", 0, weighted
    disk = directions(rng, n, 2) * np.sqrt(rng.random((n, 1)))
    yield "disk, 10 nearest", 0, nearest_graph(cdist(disk, disk), 10)
    turn = 1.5 * np.pi * (1 + 2 * rng.random(n))
    roll = np.column_stack([turn * np.cos(turn), turn * np.sin(turn), 21 * rng.random(n)])
    for name, sign, distances in (
        ("Swiss roll", 0, cdist(roll, roll)),
        ("square", 0, straight),
        ("Gaussian in E3", 0, flat(rng, n, 3, "gaussian")),
        ("cube in E4", 0, flat(rng, n, 4, "uniform")),
        ("S2", 1, sphere(rng, n, 2)),
        ("S4", 1, sphere(rng, n, 4)),
        ("hemisphere", 1, sphere(rng, n, 2, half=True)),
        ("H2 of radius 3", -1, hyperbolic_ball(rng, n, 2, 3)),
        ("H2 of radius 5", -1, hyperbolic_ball(rng, n, 2, 5)),
        ("H4 of radius 3", -1, hyperbolic_ball(rng, n, 4, 3)),
    ):
        yield f"{name}, 8 nearest", sign, nearest_graph(distances, 8)
        weighted = with_lengths(nearest_graph(distances, 8), distances.item)
        yield f"{name}, 8 nearest, lengths", sign, weighted
    ellipsoid = directions(rng, n, 3) * [1.5, 1, 1]
    yield "ellipsoid mesh", 1, skeleton(ConvexHull(ellipsoid).simplices)
    yield "closed ladder", 1, nx.circular_ladder_graph(n // 2)
    yield "random 3-regular", -1, nx.random_regular_graph(3, n, seed=seed)
    for links in (1, 2, 4):
        yield f"preferential attachment, {links}", -1, nx.barabasi_albert_graph(n, links, seed=seed)
    tree = nx.Graph((node, int(rng.integers(node))) for node in range(1, n))
    yield "recursive tree", -1, tree.copy()
    yield "recursive tree, lengths", -1, with_lengths(tree, lambda *_: rng.exponential())
    binary = nx.full_rary_tree(2, n)
    yield "binary tree, lengths", -1, with_lengths(binary, lambda *_: rng.uniform(0.1, 1))
    yield "tree of cliques", -1, nx.line_graph(nx.full_rary_tree(3, n))


def report_graphs(title, families, sizes, seed, threads):
    print(f"\n{title}\n\n| Size | Right | Of those, uncertain | Misses (* uncertain) | Products |")
    print("|---" * 5 + "|")
    for size in sizes:
        misses, named, total, doubted = [], [], 0, 0
        for name, sign, graph in families(size, seed):
            found = diagnose(graph, seed=seed, threads=threads)
            if "x" in found.space:
                named.append(f"{name}: {found.space}")
            if name.startswith("T2") or "torus" in name:
                continue
            total += 1
            if SIGNS[found.geometry] != sign:
                misses.append(f"{name}: {found.geometry}{'*' * found.uncertain}")
            else:
                doubted += found.uncertain
        right = f"{total - len(misses)} of {total} | {doubted}"
        print(f"| {size} | {right} | {'; '.join(misses)} | {'; '.join(named)} |", flush=True)


def report_products(sizes, seed, threads):
    print("\nProducts: the space, and every curvature within 10%\n")
    print("| Points | Noise | diagnose | embed | Misses |\n" + "|---" * 5 + "|")
    for size, noise in itertools.product(sizes, (0, 0.01)):
        right, total, misses = Counter(), 0, []
        for space, curvatures, exact in products(size, seed):
            distances, total = noisy(np.random.default_rng(seed), exact, noise), total + 1
            dim = sum(int(factor[1:]) for factor in space.split("x"))
            for call, options in ((diagnose, {}), (embed, {"dim": dim})):
                found = call(distances, seed=seed, threads=threads, **options)
                fitted = sorted(found.curvatures, reverse=True)
                if found.space == space and np.allclose(fitted, curvatures, rtol=0.1):
                    right[call] += 1
                else:
                    misses.append(
                        f"{call.__name__}: {space} as {found.space} {np.round(fitted, 2)}"
                    )
        counts = " | ".join(f"{right[call]} of {total}" for call in (diagnose, embed))
        print(f"| {size} | {noise:.0%} | {counts} | {'; '.join(misses)} |", flush=True)


def report_samples(sizes, seed, threads):
    right, total, misses = Counter(), Counter(), []
    for size in sizes:
        for family, details, curvature, distances in samples(size, seed):
            found = diagnose(distances, seed=seed, threads=threads)
            total[family, size] += 1
            if abs(found.curvature - curvature) <= 0.1 * abs(curvature):
                right[family, size] += 1
            else:
                misses.append(f"{family}, {details}, {size} points: K = {found.curvature:.3g}")
    print("\nSampled distances: the right sign, and curvature within 10%\n")
    print(f"| Family | {' | '.join(f'{size} points' for size in sizes)} |")
    print("|---" * (len(sizes) + 1) + "|")
    for family in dict.fromkeys(family for family, _ in total):
        cells = (f"{right[family, size]} of {total[family, size]}" for size in sizes)
        print(f"| {family} | {' | '.join(cells)} |")
    print("", *(f"Miss: {miss}" for miss in misses), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("generator", help="a Python file that defines suite(n, seed)")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 2000, 4000])
    parser.add_argument("--sample-sizes", type=int, nargs="*", default=[30, 100, 2000])
    parser.add_argument("--product-sizes", type=int, nargs="*", default=[200])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", GeomlensWarning)
    suite = runpy.run_path(options.generator)["suite"]
    shared = options.seed, options.threads
    if "labeled" in options.parts:
        report_graphs("Labeled graphs, tori aside", suite, options.sizes, *shared)
    if "other" in options.parts:
        report_graphs("Other graph families", other_graphs, options.sizes, *shared)
    if "samples" in options.parts:
        report_samples(options.sample_sizes, *shared)
    if "products" in options.parts:
        report_products(options.product_sizes, *shared)


if __name__ == "__main__":
    main()
