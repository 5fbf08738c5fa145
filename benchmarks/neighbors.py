"""The 15-neighbor graph of points, beside faiss and scikit-learn on one thread.

    python benchmarks/neighbors.py [approximate] [exact]

Needs faiss-cpu and scikit-learn. The peers only list neighbors: our times also cover building the
graph and joining its groups. Seconds are those of the processor.
"""

import warnings
from functools import partial

import numpy as np

import geomlens as gl
from geomlens.distances.neighbors import resolve_points
from geomlens.runtime.run import Run
from measure import on_one_thread, run_parts
from sheets import clustered_sheets

NEIGHBORS = 15


def our_graph(points):
    with Run(threads=1) as run:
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
    seconds, lists = on_one_thread(partial(inverted_lists, coordinates))
    recall = np.mean([np.isin(true, lists[at]).mean() for at, true in enumerate(truth)])
    print(f"faiss, 316 inverted lists, 8 probed: {seconds:.2f} s, {recall:.4f}", flush=True)
    seconds, graph = on_one_thread(partial(our_graph, gl.read(coordinates)))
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
        ours, theirs = (
            on_one_thread(partial(our_graph, points)),
            on_one_thread(partial(brute_force, coordinates)),
        )
        print(f"| {title} | {ours[0]:.2f} | {theirs[0]:.2f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    # A library must be loaded before its threads can be limited.
    inverted_lists(clustered_sheets(2000)[0])
    brute_force(clustered_sheets(2000)[0])
    our_graph(gl.read(clustered_sheets(2000)[0]))
    run_parts(approximate, exact)
