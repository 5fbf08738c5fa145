"""Generated distances, and wrong entries planted in them. Each matrix has 120 points by default."""

from pathlib import Path

import networkx as nx
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import pdist, squareform


def condensed(matrix):
    return squareform(matrix, checks=False)


def with_noise(matrix, size, rng):
    lengths = condensed(matrix)
    return squareform(lengths * np.exp(rng.normal(0, size, len(lengths))))


def with_gaps(matrix, share, rng):
    lengths = condensed(matrix)
    return squareform(np.where(rng.random(len(lengths)) < share, np.nan, lengths), checks=False)


def shuffled(matrix, rng):
    return squareform(rng.permutation(condensed(matrix)))


def planted(lengths, share, rng, slight=False):
    """With this share multiplied or divided by 2 to 10, or if `slight` off by 3 to 15%."""
    wrong = rng.choice(len(lengths), round(share * len(lengths)), replace=False)
    signs, lengths = rng.choice([-1.0, 1.0], len(wrong)), lengths.copy()
    if slight:
        lengths[wrong] *= 1 + signs * rng.uniform(0.03, 0.15, len(wrong))
    else:
        lengths[wrong] *= rng.uniform(2, 10, len(wrong)) ** signs
    return lengths


def with_typos(matrix, share, rng, slight=False):
    return squareform(planted(condensed(matrix), share, rng, slight), checks=False)


def with_row_times(matrix, point, factor):
    scales = np.where(np.arange(len(matrix)) == point, factor, 1.0)
    return matrix * np.outer(scales, scales)


def with_random_row(matrix, point, rng):
    matrix = matrix.copy()
    matrix[point] = matrix[:, point] = rng.choice(condensed(matrix), len(matrix))
    matrix[point, point] = 0
    return matrix


def read_cities(data):
    """Every other city of usca312, the first 120."""
    text = Path(data, "distances/usca312.txt").read_text(encoding="utf-8")
    return np.array(text.split(), float).reshape(312, 312)[:240:2, :240:2]


def read_roads(data):
    text = Path(data, "distances/gr120.tsp").read_text(encoding="utf-8")
    matrix = np.zeros((120, 120))
    matrix[np.tril_indices(120)] = text.split("EDGE_WEIGHT_SECTION")[1].split()[:7260]
    return matrix + matrix.T


def globe(rng, points=120):
    """Whole kilometers between random places on Earth."""
    return squareform(6371 * np.arccos(1 - pdist(rng.normal(size=(points, 3)), "cosine"))).round()


def hyperbolic(rng, points=120, radius=5):
    """Uniform in a disk of the hyperbolic plane, with 0.5% noise."""
    time = 1 + rng.random(points) * (np.cosh(radius) - 1)
    rest, angle = np.sqrt(time**2 - 1), rng.uniform(0, 2 * np.pi, points)
    products = np.outer(time, time) - np.outer(rest, rest) * np.cos(angle[:, None] - angle)
    return with_noise(np.arccosh(np.maximum(products, 1)), 0.005, rng)


def random_joins(rng, points):
    """The two ends of each edge of a binary tree, made by joining random pairs of subtrees."""
    left, ends = list(range(points)), []
    for joined in range(points, 2 * points - 1):
        ends += [(left.pop(rng.integers(len(left))), joined) for _ in range(2)]
        left.append(joined)
    return np.transpose(ends)


def path_lengths(ends, lengths, points):
    links = coo_array((lengths, ends), shape=(ends.max() + 1,) * 2).tocsr()
    rows = shortest_path(links, directed=False, indices=range(points))[:, :points]
    return np.minimum(rows, rows.T)


def tips(rng, points=120):
    """Between the tips of a random binary tree, with 0.5% noise."""
    ends = random_joins(rng, points)
    return with_noise(path_lengths(ends, rng.uniform(0.1, 1, 2 * points - 2), points), 0.005, rng)


def mesh(rng, points):
    """The ends and the lengths of the edges of a Delaunay triangulation."""
    places = rng.random((points, 2))
    corners = np.sort(Delaunay(places).simplices)
    ends = np.unique(np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]]), axis=0).T
    return ends, np.linalg.norm(places[ends[0]] - places[ends[1]], axis=1)


def neighbor_graph(rng, points):
    """As `mesh`, for each point's 10 nearest neighbors in a cube."""
    places = rng.random((points, 3))
    near = KDTree(places).query(places, 11)[1][:, 1:]
    ends = np.unique(np.sort([np.arange(points).repeat(10), near.ravel()], axis=0), axis=1)
    return ends, np.linalg.norm(places[ends[0]] - places[ends[1]], axis=1)


def travel_times(rng, points=120):
    """Through a network whose links have one of three speeds."""
    ends, lengths = mesh(rng, 10 * points)
    return path_lengths(ends, lengths * rng.integers(1, 4, len(lengths)), points)


def latencies(rng, points=120):
    """Flat distances plus a delay at each end, with a random surcharge of 15% on average."""
    delays = rng.exponential(0.05, points)
    least = pdist(rng.random((points, 2))) + condensed(delays + delays[:, None])
    return squareform(least * (1 + rng.exponential(0.15, len(least))))


def around_a_wall(rng, points=120, reach=0.2):
    """Shortest ways in a square with a wall. Most are straight, so a plane fits most exactly."""
    x, y = np.vstack([[0.5, 0.5 - reach], [0.5, 0.5 + reach], rng.random((points - 2, 2))]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = y + (y[:, None] - y) * (0.5 - x) / (x[:, None] - x)
    blocked = (np.outer(x - 0.5, x - 0.5) < 0) & (np.abs(crossing - 0.5) < reach)
    return shortest_path(np.hypot(x[:, None] - x, y[:, None] - y) * ~blocked)


def communities(rng, points=120):
    """Bray-Curtis dissimilarities between counts of 60 species along three gradients."""
    counts = rng.poisson(np.exp(rng.normal(size=(points, 3)) @ rng.normal(size=(3, 60))))
    return squareform(pdist(counts.astype(float), "braycurtis"))


def jukes_cantor(rng, points=120, sites=500):
    """Distances between sequences that evolved along a random tree, and that tree's edges."""
    ends = random_joins(rng, points)
    lengths = rng.exponential(0.03, ends.shape[1])
    bases = np.zeros((2 * points - 1, sites), np.int8)
    for (child, parent), length in zip(ends.T[::-1], lengths[::-1], strict=True):
        redrawn = rng.random(sites) < 1 - np.exp(-4 * length / 3)
        bases[child] = np.where(redrawn, rng.integers(4, size=sites), bases[parent])
    letters = np.eye(4, dtype=np.float32)[bases[:points]].reshape(points, -1)
    differing = np.minimum(np.arange(sites, -1, -1) / sites, 0.74)
    by_matches = np.abs(0.75 * np.log(1 - 4 * differing / 3))
    return by_matches[(letters @ letters.T).astype(np.int32)], ends


def sequences(rng, points=120):
    return jukes_cantor(rng, points)[0]


def between(places, metric="euclidean"):
    return squareform(pdist(places, metric))


def cube(rng, points=120):
    """In five dimensions, with 2% noise."""
    return with_noise(between(rng.random((points, 5))), 0.02, rng)


def surveyed(rng, points=120):
    """In a plane, with noise of one size at all lengths."""
    lengths = pdist(rng.random((points, 2)))
    return squareform(np.abs(lengths + rng.normal(0, 0.01, len(lengths))))


def tight_clusters(rng, points):
    centers = rng.random((points // 10, 2)).repeat(10, axis=0)
    return between(np.c_[centers, rng.normal(0, 0.003, (points, 20))])


def twins(rng, points):
    """In a plane, but for three pairs that are slightly apart along axes of their own."""
    places = np.c_[rng.random((points, 2)), np.zeros((points, 3))]
    places[:3] = places[3:6] + 0.01 * np.eye(3, 5, 2)
    return between(places)


def two_digits(rng, points):
    return np.vectorize(lambda value: float(f"{value:.2g}"))(between(rng.random((points, 2))) * 1e3)


def partly_rounded(rng, points):
    lengths = condensed(globe(rng, points))
    return squareform(np.where(rng.random(len(lengths)) < 0.2, lengths.round(-2), lengths))


def noisy_points(rng, points):
    """A tenth of the points are measured five times worse than the others."""
    sizes = np.where(np.arange(points) % 10, 0.003, 0.015)
    pairs = condensed(np.hypot.outer(sizes, sizes))
    return with_noise(between(rng.random((points, 2))), pairs, rng)


def words(rng, points):
    return np.eye(12)[rng.integers(12, size=(points, 3))].sum(axis=1)


def hops(rng, points):
    return nx.floyd_warshall_numpy(nx.barabasi_albert_graph(points, 2, int(rng.integers(2**30))))


MODELLED = globe, hyperbolic, tips, cube, surveyed
ROUGH = around_a_wall, travel_times, latencies, sequences, communities
#: Tables with no wrong entry that could be taken to have some. Their sizes are multiples of 10.
AWKWARD = {
    **{make.__name__: make for make in (hops, tight_clusters, twins, two_digits, partly_rounded)},
    "short wall": lambda rng, n: around_a_wall(rng, n, reach=0.05),
    "far out": lambda rng, n: hyperbolic(rng, n, radius=10),
    "mostly gaps": lambda rng, n: with_gaps(cube(rng, n), 0.6, rng),
    "thin plane": lambda rng, n: with_gaps(with_noise(globe(rng, n), 0.01, rng), 0.75, rng),
    "noisy points": noisy_points,
    "hills": lambda rng, n: between(np.c_[rng.random((n, 2)), rng.exponential(0.01, n)]),
    "squares": lambda rng, n: between(rng.random((n, 3)), "sqeuclidean"),
    "cosines": lambda rng, n: between(rng.normal(size=(n, 6)), "cosine"),
    "sparse cosines": lambda rng, n: between(words(rng, n), "cosine"),
    "city blocks": lambda rng, n: between(rng.random((n, 3)), "cityblock"),
    "fading axes": lambda rng, n: between(rng.normal(size=(n, 30)) * 0.6 ** np.arange(30)),
    "one far point": lambda rng, n: between([[50, 50], *rng.random((n, 2))]),
    "one point above": lambda rng, n: between([[0.5] * 3, *rng.random((n, 3)) * [1, 1, 0]]),
    "duplicates": lambda rng, n: between(rng.random((n // 2, 2)).repeat(2, axis=0)),
    "an axis each": lambda rng, n: between(np.c_[rng.random((n, 2)), 0.1 * np.eye(n)]),
    "capped": lambda rng, n: globe(rng, n).clip(max=12_000),
    "ratings": lambda rng, n: squareform(rng.integers(1, 8, n * (n - 1) // 2) * 1.0),
    "counts": lambda rng, n: squareform(rng.integers(0, 20, n * (n - 1) // 2) * 1.0),
    "shuffled": lambda rng, n: shuffled(with_typos(globe(rng, n), 0.05, rng), rng),
    "uniform": lambda rng, n: squareform(rng.random(n * (n - 1) // 2)),
    "lognormal": lambda rng, n: squareform(rng.lognormal(0, 0.3, n * (n - 1) // 2)),
}
