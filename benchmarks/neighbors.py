"""The 15-neighbor graph of points, beside faiss and scikit-learn on the same threads.

    python benchmarks/neighbors.py [approximate] [exact] [stopping]

Needs faiss-cpu and scikit-learn. The peers only list neighbors: our times also cover building the
graph and joining its groups.
"""

import time
import warnings
from functools import partial

import numpy as np

import geomlens as gl
from geomlens.distances.neighbors import resolve_points
from geomlens.runtime.run import Run
from measure import run_parts, timed
from sheets import clustered_sheets

NEIGHBORS = 15


def our_graph(points, time_limit=None):
    with Run(time_limit=time_limit) as run:
        return resolve_points(points, run)


def brute_force(coordinates, askers=None):
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=NEIGHBORS + 1, algorithm="brute").fit(coordinates)
    return search.kneighbors(coordinates if askers is None else coordinates[askers])[1][:, 1:]


def inverted_lists(coordinates):
    import faiss

    singles, columns = coordinates.astype(np.float32), coordinates.shape[1]
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(columns), columns, round(len(singles) ** 0.5))
    index.train(singles)
    index.add(singles)
    index.nprobe = 8
    return index.search(singles, NEIGHBORS + 1)[1]


def approximate():
    """100,000 generated points in 50 columns: seconds, and recall on 2,000 of them."""
    coordinates, askers = clustered_sheets(100_000)[0], np.arange(2000)
    truth = brute_force(coordinates, askers)
    seconds, lists = timed(partial(inverted_lists, coordinates))
    recall = np.mean([np.isin(true, lists[at]).mean() for at, true in enumerate(truth)])
    print(f"faiss, 316 inverted lists, 8 probed: {seconds:.2f} s, {recall:.4f}", flush=True)
    seconds, graph = timed(partial(our_graph, gl.read(coordinates)))
    low, high = np.minimum(askers[:, None], truth), np.maximum(askers[:, None], truth)
    edges = graph.sources.astype(np.int64) * len(graph) + graph.targets
    print(f"geomlens: {seconds:.2f} s, {np.isin(low * len(graph) + high, edges).mean():.4f}")
    print(*graph.notes, sep="\n")


def exact():
    """Seconds for the exact search of generated points."""
    normal = np.random.default_rng(0).normal
    print("| Points | geomlens | scikit-learn |\n|---|---|---|")
    for title, coordinates in (
        ("40,000 in 20 groups, 50 columns", clustered_sheets(40_000)[0]),
        ("20,000 Gaussian, 50 columns", normal(size=(20_000, 50))),
        ("8,000 Gaussian, 768 columns", normal(size=(8000, 768))),
        ("2,000 Gaussian, 20,000 columns", normal(size=(2000, 20_000))),
    ):
        points = gl.Points(
            names=tuple(range(len(coordinates))), coordinates=coordinates, exact_neighbors=True
        )
        ours, theirs = timed(partial(our_graph, points)), timed(partial(brute_force, coordinates))
        print(f"| {title} | {ours[0]:.2f} | {theirs[0]:.2f} |", flush=True)


def stopping():
    """Seconds until the graph of 2,000 points in 20,000 columns is there, with a limit of 2 s."""
    coordinates = np.random.default_rng(0).normal(size=(2000, 20_000))
    for metric in ("euclidean", "cityblock"):
        points, start = gl.read(coordinates, metric=metric), time.perf_counter()
        our_graph(points, time_limit=2)
        print(f"{metric}: {time.perf_counter() - start:.2f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    our_graph(gl.read(clustered_sheets(2000)[0]))
    run_parts(approximate, exact, stopping)
