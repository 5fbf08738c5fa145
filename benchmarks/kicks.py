"""Small fits in Chebyshev space, with and without the kicks out of local minima.

    python benchmarks/kicks.py

Each figure is the mean distortion of five seeds, with the seconds of a fit in brackets.
"""

import time
from unittest.mock import patch

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist

import geomlens as gl

POINTS = np.random.default_rng(0).random((40, 5))
CASES = {
    "40 generated points of C5": (cdist(POINTS, POINTS, "chebyshev"), "C5"),
    "Karate club": (nx.Graph(nx.karate_club_graph().edges), "C5"),
    "Les Misérables": (nx.Graph(nx.les_miserables_graph().edges), "C10"),
}


def measured(data, space):
    start = time.process_time()
    errors = [gl.embed(data, space=space, seed=seed, threads=1).distortion for seed in range(5)]
    return f"{np.mean(errors):.4f} ({(time.process_time() - start) / 5:.2f})"


if __name__ == "__main__":
    gl.embed(nx.cycle_graph(9), space="C2")
    print("| Data | Space | With kicks | Without |")
    for name, (data, space) in CASES.items():
        kicked = measured(data, space)
        with patch("geomlens.embedding.fit_distances.kicked", lambda _, layout, *rest: layout):
            print(f"| {name} | {space} | {kicked} | {measured(data, space)} |", flush=True)
