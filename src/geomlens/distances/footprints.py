"""The memory of the steps that several jobs share, for the estimates that they make up front."""

from geomlens.core.data import Distances, Graph
from geomlens.distances.neighbors import joining_bytes
from geomlens.runtime.limits import graph_bytes


def paths_bytes(data: Graph | Distances) -> float:
    """What a graph keeps once its shortest paths are searched."""
    return graph_bytes(data, 100, 100)


def verdict_bytes(data: Graph | Distances, threads: int) -> float:
    """The peak of `diagnose_view`: the rows of its draws, or the graph for its growth score."""
    rows = threads * min(700 * len(data), 2.2e7)
    return max(rows + graph_bytes(data, 200, 110), joining_bytes(data, threads))


def quality_bytes(data: Graph | Distances, threads: int) -> float:
    """The peak of `measure_quality`."""
    block = max(min(len(data) ** 2, 2**18), 4 * len(data))
    blocks = min(len(data) ** 2 / block, 8)
    return max(joining_bytes(data, threads), block * (17 * blocks + 32 * min(threads, blocks)))
