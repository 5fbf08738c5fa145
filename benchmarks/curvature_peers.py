"""One timed call of a peer, for curvature.py. It runs in the peers' own environment.

    python benchmarks/curvature_peers.py MEASURE EDGES.npy THREADS

Building the peer's graph is off the clock. The last line printed is JSON.
"""

import json
import resource
import sys

import numpy as np

from measure import megabytes, timed


def ollivier(edges, threads):
    import networkx as nx
    from GraphRicciCurvature.OllivierRicci import OllivierRicci

    peer = OllivierRicci(nx.Graph(edges), alpha=0.0, method="OTD", proc=threads)
    seconds, found = timed(peer.compute_ricci_curvature_edges)
    return seconds, float(np.mean(list(found.values())))


def delta(edges, threads):
    import passagemath_graphs  # noqa: F401
    from sage.graphs.graph import Graph
    from sage.graphs.hyperbolicity import hyperbolicity

    graph = Graph(edges, format="list_of_edges")
    seconds, found = timed(lambda: hyperbolicity(graph, algorithm="BCCM"))
    return seconds, float(found[0])


def growth(edges, threads):
    import igraph

    graph = igraph.Graph(edges)
    seconds, sizes = timed(lambda: graph.neighborhood_size(order=3), repeats=3)
    return seconds, sum(size for size in sizes if size > 1)


if __name__ == "__main__":
    name, file, threads = sys.argv[1:]
    peer = {"ollivier": ollivier, "delta": delta, "growth": growth}[name]
    seconds, value = peer(list(map(tuple, np.load(file).tolist())), int(threads))
    print(json.dumps([seconds, value, megabytes(resource.getrusage(resource.RUSAGE_SELF))]))
