"""`compare` on a fifth of LastFM's countries, and its advice tested on the other nodes.

python benchmarks/compare.py DATA --seeds 0 1 2
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import KNeighborsClassifier

import geomlens as gl
from measure import timed


def accuracy(to_known, known, classes, voters):
    """Of a vote among the known nodes, for all the others."""
    vote = KNeighborsClassifier(voters, metric="precomputed").fit(to_known[known], classes[known])
    return vote.score(np.delete(to_known, known, axis=0), np.delete(classes, known))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--shuffle", action="store_true", help="give labels that mean nothing")
    options = parser.parse_args()
    graph = gl.read(options.data / "graphs/lastfm_edges.csv.gz")
    countries = pd.read_csv(options.data / "graphs/lastfm_countries.csv.gz", index_col=0)["target"]
    classes = countries.loc[[int(name) for name in graph.names]].to_numpy()
    ends = graph.sources, graph.targets
    edges = coo_array((np.ones(len(graph.sources)), ends), (len(graph), len(graph)))
    spectral = spectral_embedding(edges + edges.T, n_components=16, eigen_solver="arpack")
    for seed in options.seeds:
        rng = np.random.default_rng(seed)
        known = rng.permutation(len(graph))[: len(graph) // 5]
        given = rng.permutation(classes[known]) if options.shuffle else classes[known]
        labels = {graph.names[node]: label for node, label in zip(known, given, strict=True)}
        start = time.process_time()
        seconds, found = timed(lambda own=labels, seed=seed: gl.compare(graph, own, seed=seed))
        print(
            f"{found}\n{seconds:.0f} s, and {time.process_time() - start:.0f} s of processor time"
        )
        if found.best:
            ours = found.best.pairwise(found.best.coordinates[known]).T
            for name, rows in (("best", ours), ("spectral", cdist(spectral, spectral[known]))):
                print(f"{name}: {accuracy(rows, known, classes, found.voters):.3f} on the others")


if __name__ == "__main__":
    main()
