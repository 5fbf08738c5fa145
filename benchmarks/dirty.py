"""Generated distances, and wrong entries planted in them. Each matrix has 120 points by default."""

from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import Delaunay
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


def travel_times(rng, points=120):
    """Through a network whose links have one of three speeds."""
    ends, lengths = mesh(rng, 10 * points)
    return path_lengths(ends, lengths * rng.integers(1, 4, len(lengths)), points)


def latencies(rng, points=120):
    """Flat distances plus a delay at each end, with a random surcharge of 15% on average."""
    delays = rng.exponential(0.05, points)
    least = pdist(rng.random((points, 2))) + condensed(delays + delays[:, None])
    return squareform(least * (1 + rng.exponential(0.15, len(least))))


def around_a_wall(rng, points=120):
    """Shortest ways in a square with a wall. Most are straight, so a plane fits most exactly."""
    x, y = np.vstack([[0.5, 0.3], [0.5, 0.7], rng.random((points - 2, 2))]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = y + (y[:, None] - y) * (0.5 - x) / (x[:, None] - x)
    blocked = (np.outer(x - 0.5, x - 0.5) < 0) & (np.abs(crossing - 0.5) < 0.2)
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
    differing = np.minimum(pdist(bases[:points], "hamming"), 0.74)
    return squareform(-0.75 * np.log(1 - 4 * differing / 3)), ends


def sequences(rng, points=120):
    return jukes_cantor(rng, points)[0]
