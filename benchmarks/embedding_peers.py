"""`embed` beside s_gd2, scikit-learn's MDS and gensim's Poincaré model.

    pip install s_gd2 scikit-learn gensim
    python benchmarks/embedding_peers.py phd.edges power.edges --peers mds gensim

Every tool starts from the edges and runs with its defaults, except that gensim gets ten dimensions
and each edge in both directions. One function scores them all, over all pairs. Seconds are those of
the processor, on one thread.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import geomlens as gl
from embedding import compile_kernels
from measure import on_one_thread

embed = partial(gl.embed, threads=1)


def hops(graph):
    ends = graph.sources, graph.targets
    links = csr_array((np.ones(len(graph.sources)), ends), shape=(len(graph),) * 2)
    return shortest_path(links, directed=False, unweighted=True)


def in_the_ball(points):
    room = 1 - (points**2).sum(axis=1)
    return np.arccosh(1 + 2 * cdist(points, points, "sqeuclidean") / np.outer(room, room))


def in_the_plane(points):
    return cdist(points, points)


def s_gd2():
    from s_gd2 import layout

    return lambda graph: layout(graph.sources, graph.targets, random_seed=1), in_the_plane


def mds():
    from sklearn.manifold import MDS

    model = MDS(2, metric="precomputed", random_state=0)
    return lambda graph: model.fit_transform(hops(graph)), in_the_plane


def gensim():
    from gensim.models.poincare import PoincareModel

    def fit(graph):
        edges = list(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
        model = PoincareModel(edges + [edge[::-1] for edge in edges], size=10, seed=0)
        model.train(epochs=50)
        return np.array([model.kv.vectors[model.kv.key_to_index[v]] for v in range(len(graph))])

    return fit, in_the_ball


PEERS = {"s_gd2": s_gd2, "mds": mds, "gensim": gensim}


def scores(given, fitted):
    """The distortion and the MAP, from their definitions."""
    precisions = []
    for node, row in enumerate(fitted):
        near, others = np.sort(row[given[node] == 1]), np.sort(np.delete(row, node))
        ranks = np.searchsorted(near, near, "right"), np.searchsorted(others, near, "right")
        precisions.append(np.mean(ranks[0] / ranks[1]))
    return np.abs(fitted[given > 0] / given[given > 0] - 1).mean(), np.mean(precisions)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", type=Path, nargs="+", help="connected graphs without lengths")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    compile_kernels()
    tools = {
        "geomlens E2": (partial(embed, space="E2"), gl.Embedding.pairwise),
        "geomlens H10, neighbors": (
            partial(embed, space="H10", preserve="neighbors"),
            gl.Embedding.pairwise,
        ),
        **{name: PEERS[name]() for name in options.peers},
    }
    print("| Graph | Tool | Distortion | MAP | Seconds |\n" + "|---" * 5 + "|")
    for path in options.graphs:
        graph = gl.read(path)
        given = hops(graph)
        for name, (fit, distances) in tools.items():
            seconds, result = on_one_thread(partial(fit, graph))
            distortion, precision = scores(given, distances(result))
            row = f"{path.stem} | {name} | {distortion:.4f} | {precision:.3f} | {seconds:.2f}"
            print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
