"""`embed(preserve="hierarchy")` beside gensim's Poincaré model, and on large closures.

    pip install gensim
    python benchmarks/hierarchy.py mammals mammal_closure.csv
    python benchmarks/hierarchy.py generated 80000
    python benchmarks/hierarchy.py wordnet wordnet.edges

The ranks are measured here from the definitions, in the Poincaré ball, on up to 2,000 random nodes.
Memory is the whole process's.
"""

import resource
import sys
import time
import warnings

import networkx as nx
import numpy as np
import pandas as pd

import geomlens as gl
from measure import megabytes, on_one_thread, timed

MEASURED = 2000


def scores(closure, names, ball):
    """The MAP, the mean rank, and the share of ancestors that are nearer the origin."""
    pairs = pd.Index(names).get_indexer(closure.ravel()).reshape(-1, 2)
    ancestors = pd.Series(pairs[:, 1]).groupby(pairs[:, 0]).indices
    room, precisions, ranks = 1 - (ball**2).sum(axis=1), [], []
    for node in np.random.default_rng(0).permutation(list(ancestors))[:MEASURED]:
        own, gaps = pairs[ancestors[node], 1], ball - ball[node]
        # This grows with the distance from the node.
        row = np.einsum("ij,ij->i", gaps, gaps) / room
        reaches, hits = np.sort(row[own]), np.arange(1, len(own) + 1)
        row[own] = row[node] = np.inf
        nearer = np.searchsorted(np.sort(row[row <= reaches[-1]]), reaches, "right")
        precisions.append(np.mean(hits / (hits + nearer)))
        ranks += list(nearer + 1)
    inside = np.mean(room[pairs[:, 1]] > room[pairs[:, 0]])
    return f"{np.mean(precisions):.3f} | {np.mean(ranks):.2f} | {inside:.1%}"


def ours(closure, space):
    cpu = time.process_time()
    seconds, fit = timed(lambda: gl.embed(closure, space=space, preserve="hierarchy"))
    cpu, peak = time.process_time() - cpu, megabytes(resource.getrusage(resource.RUSAGE_SELF))
    size = f"{len(fit.names):,} nodes, {len(closure):,} pairs"
    spent = f"{seconds:.1f} s ({cpu:.1f} CPU), {peak:.0f} MB"
    found = scores(closure.to_numpy(), fit.names, fit.to_poincare())
    print(f"| {size} | {space} | {found} | {spent} |", flush=True)


def mammals(path):
    from gensim.models.poincare import PoincareModel

    closure = pd.read_csv(path).iloc[:, :2].set_axis(["source", "target"], axis=1)
    for space in ("H2", "H5"):
        ours(closure, space)

    def train():
        model = PoincareModel(closure.to_numpy().tolist(), size=5, seed=0)
        model.train(epochs=50)
        return model.kv

    seconds, vectors = on_one_thread(train)
    found = scores(closure.to_numpy(), vectors.index_to_key, vectors.vectors)
    print(f"| gensim, 50 epochs | H5 | {found} | {seconds:.1f} CPU |")


def closure_of(parents):
    """`parents` lists each node's parents, and every node after those."""
    above = {}
    for node, own in parents.items():
        above[node] = set(own).union(*(above[parent] for parent in own))
    rows = [(node, ancestor) for node, own in above.items() for ancestor in own]
    return pd.DataFrame(rows, columns=["source", "target"])


def generated(size):
    """Each node joins a random earlier one, or its parent one time in six. 2% join two."""
    rng, parents = np.random.default_rng(0), {0: []}
    for node in range(1, int(size)):
        first, second = rng.integers(node, size=2).tolist()
        first = parents[first][0] if first and rng.random() < 1 / 6 else first
        parents[node] = [first, second] if rng.random() < 0.02 else [first]
    ours(closure_of(parents), "H10")


def wordnet(path):
    """The file has no directions, so a node's parents are its neighbors nearer to node 0."""
    graph = nx.read_edgelist(path, nodetype=int)
    depths = nx.single_source_shortest_path_length(graph, 0)
    parents = {node: [n for n in graph[node] if depths[n] < depths[node]] for node in depths}
    ours(closure_of(parents), "H10")


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    # Loading or compiling the kernels is not timed.
    gl.embed([(node, node // 2) for node in range(2, 30)], preserve="hierarchy")
    {each.__name__: each for each in (mammals, generated, wordnet)}[sys.argv[1]](sys.argv[2])
