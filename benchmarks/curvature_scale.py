"""The curvature measures and the verdict on large generated graphs.

    python benchmarks/curvature_scale.py [geometric] [hub] [hub_lengths] [geometric_lengths]

Each line is a new process, whose peak memory includes making the graph. Kernels are compiled on a
small graph first.
"""

import warnings

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

import geomlens as gl
from measure import alone, run_parts, timed

EVERY_MEASURE = ["growth_score", "ollivier_ricci", "forman_ricci", "gromov_delta", "regularize"]


def as_graph(nodes, first, second, lengths, weights):
    return gl.read(coo_array((lengths, (first, second)), shape=(nodes, nodes)), weights=weights)


def geometric_graph(nodes, weights):
    """Points in a square, in random order, joined within a radius for a mean degree of 10."""
    points = np.random.default_rng(0).random((nodes, 2))
    first, second = KDTree(points).query_pairs((10 / np.pi / nodes) ** 0.5, output_type="ndarray").T
    return as_graph(nodes, first, second, np.hypot(*(points[first] - points[second]).T), weights)


def hub_tree(neighbors, weights):
    """A hub, and as many nodes again that each hang from a random earlier node."""
    rng, children = np.random.default_rng(0), np.arange(1, 2 * neighbors + 1)
    parents = np.where(children <= neighbors, 0, rng.integers(1, np.maximum(children, 2)))
    return as_graph(
        len(children) + 1, parents, children, rng.uniform(0.5, 1.5, len(children)), weights
    )


def measure(make, size, weights, name):
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    call = getattr(gl, name)
    call(make(300, weights))
    data = make(size, weights)
    seconds, result = timed(lambda: call(data))
    return f"{data} | {name} | {seconds:.2f} s | {str(result).splitlines()[0]}"


def report(make, size, weights, names):
    for name in names:
        line, peak = alone(measure, make, size, weights, name)
        print(f"{line} | {peak:.0f} MB", flush=True)


def geometric():
    """A geometric graph of a million nodes"""
    report(geometric_graph, 10**6, "ignore", ["growth_score", "diagnose"])


def hub():
    """A tree with a hub of 50,000 neighbors"""
    report(hub_tree, 50_000, "ignore", EVERY_MEASURE)


def hub_lengths():
    """That tree with lengths"""
    report(hub_tree, 50_000, "length", EVERY_MEASURE)


def geometric_lengths():
    """That geometric graph with lengths"""
    report(geometric_graph, 10**6, "length", ["growth_score", "diagnose"])


if __name__ == "__main__":
    run_parts(geometric, hub, hub_lengths, geometric_lengths)
