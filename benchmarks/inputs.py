"""Generated inputs for the benchmarks. Each matrix is symmetric with a zero diagonal."""

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform


def gaussian(points, rng):
    return squareform(rng.normal(size=points * (points - 1) // 2))


def binary(points, rng):
    return squareform((rng.random(points * (points - 1) // 2) < 0.8).astype(float))


def labels(points, rng):
    """Each point has 20 of 100 labels. Points that share none are 1 apart, the others 1e-8."""
    held = rng.permuted(np.tile(np.arange(100) < 20, (points, 1)), axis=1).astype(float)
    return np.where(held @ held.T > 0, 1e-8, 1.0) * (1 - np.eye(points))


def with_noise(lengths, size, rng):
    """Add `size` times a standard normal to 5% of the lengths."""
    noise = size * rng.normal(size=len(lengths)) * (rng.random(len(lengths)) < 0.05)
    return np.abs(lengths + noise)


def noisy(points, rng):
    return squareform(with_noise(pdist(rng.random((points, 3))), 0.5, rng))


MATRICES = {make.__name__: make for make in (gaussian, binary, labels, noisy)}


def matrix(kind, points):
    return MATRICES[kind](points, np.random.default_rng(0))


def corrupted_neighbors(points):
    """The 10-nearest-neighbor graph of points in a cube, with 5% of lengths times 0.2 to 5."""
    rng = np.random.default_rng(0)
    coordinates = rng.random((points, 3))
    lengths, near = KDTree(coordinates).query(coordinates, 11, workers=-1)
    starts = np.arange(0, 10 * points + 1, 10)
    arcs = csr_array((lengths[:, 1:].ravel(), near[:, 1:].ravel(), starts), shape=(points, points))
    del lengths, near
    edges = triu(arcs.maximum(arcs.T), format="csr")
    wrong = rng.random(edges.nnz) < 0.05
    edges.data[wrong] *= 5 ** rng.uniform(-1, 1, wrong.sum())
    return edges


def attached(points, rng):
    """The ends of a graph with hubs: each node links to three earlier ones, chosen by degree."""
    ends = [0, 1]
    for node, draws in enumerate(rng.random((points - 2, 3)).tolist(), 2):
        for other in sorted({ends[int(draw * len(ends))] for draw in draws}):
            ends += [other, node]
    return rng.permutation(points)[np.reshape(ends, (-1, 2))].T


def table(kind, points):
    """An input of a command, as the table that its file holds."""
    import pandas as pd

    rng = np.random.default_rng(0)

    def edges(first, second, **values):
        return pd.DataFrame({"source": first, "target": second, **values})

    def signs(first, second):
        """Whether the ends are in the same one of four groups, but wrong one time in ten."""
        alike = (first % 4 == second % 4) ^ (rng.random(len(first)) < 0.1)
        return edges(first, second, sign=np.where(alike, 1, -1))

    match kind:
        case "matrix":
            names = [f"p{point}" for point in range(points)]
            return pd.DataFrame(noisy(points, rng).round(6), names, names)
        case "lengths":
            graph = corrupted_neighbors(points).tocoo()
            return edges(graph.row, graph.col, length=graph.data.round(8))
        case "hubs":
            return edges(*attached(points, rng))
        case "hub-lengths":
            first, second = attached(points, rng)
            return edges(first, second, length=rng.lognormal(0, 0.7, len(first)).round(6))
        case "signs" | "marks":
            return signs(*attached(points, rng))
        case "points":
            turn, height = rng.uniform(5, 14, points), rng.uniform(0, 20, points)
            return pd.DataFrame({"x": turn * np.cos(turn), "y": height, "z": turn * np.sin(turn)})
        case "classes":
            cloud = pd.DataFrame(rng.normal(size=(points, 20)).round(6)).add_prefix("x")
            return cloud.assign(**{"class": np.where(cloud["x0"] > 0, "high", "low")})
    raise ValueError(kind)
