"""Distances between random points of spaces whose geometry is known, and graphs made of them."""

import itertools

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist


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


def within_reach(distances, degree):
    """The graph that joins the closest pairs, enough of them for this mean degree."""
    first, second = np.triu_indices(len(distances), 1)
    count = degree * len(distances) // 2
    closest = np.argpartition(distances[first, second], count)[:count]
    return nx.Graph(zip(first[closest].tolist(), second[closest].tolist(), strict=True))


def tiling(sides, degree, n):
    """The n vertices nearest to one, in the hyperbolic tiling {sides, degree}."""
    edge = 2 * np.arccosh(np.cos(np.pi / sides) / np.sin(np.pi / degree))
    # On the hyperboloid: go along an edge, and turn to face back along it.
    cosh, sinh = np.cosh(edge), np.sinh(edge)
    along = np.array([[cosh, -sinh, 0], [sinh, -cosh, 0], [0, 0, -1]])
    angles = 2 * np.pi * np.arange(degree) / degree
    steps = [
        np.array([[1, 0, 0], [0, c, -s], [0, s, c]]) @ along
        for c, s in zip(np.cos(angles), np.sin(angles), strict=True)
    ]
    frames, places, graph = [np.eye(3)], np.zeros((n, 2)), nx.Graph()
    for vertex, frame in enumerate(frames):
        for step in steps:
            moved = frame @ step
            gaps = np.abs(places[: len(frames)] - moved[1:, 0]).sum(axis=1)
            if gaps.min() < edge / 4:
                graph.add_edge(vertex, int(gaps.argmin()))
            elif len(frames) < n:
                graph.add_edge(vertex, len(frames))
                places[len(frames)] = moved[1:, 0]
                frames.append(moved)
    return graph


def tree_distances(rng, n, ultrametric=False):
    """Between the leaves of a random binary tree, made by joining random pairs of groups."""
    distances, depths, groups = np.zeros((n, n)), np.zeros(n), [[leaf] for leaf in range(n)]
    while len(groups) > 1:
        one, other = (groups.pop(rng.integers(len(groups))) for _ in range(2))
        if ultrametric:
            depths[one + other] = depths.max() + rng.exponential() / (len(groups) + 2)
        else:
            depths[one] += rng.exponential()
            depths[other] += rng.exponential()
        distances[np.ix_(one, other)] = depths[one, None] + depths[other]
        groups.append(one + other)
    return distances + distances.T
