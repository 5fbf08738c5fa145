"""Records what a release stores, for the tests that hold later releases to it.

Usage, with the release to record on the path: python tests/released/record.py COMMIT
"""

import dataclasses
import gzip
import pickle
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens import estimators
from geomlens.io.output.checkpoint import Checkpoint

POINTS = np.random.default_rng(0).random((24, 2))
MATRIX = squareform(pdist(POINTS))
TWICE = [("a", "b", 1.0), ("b", "a", 3.0), ("b", "c", 2.0), ("c", "d", 4.0), ("d", "a", 5.0)]
VOTES = [("a", "b", 1), ("a", "b", 1), ("a", "b", 1), ("b", "c", 2), ("a", "c", -2.5)]
CHILD_PARENT = [(f"n{node}", f"n{node // 2}") for node in range(2, 16)]


def values_of(value):
    """What a user can read from an object, in types that outlive every release."""
    if hasattr(value, "get_params"):
        names = [*value.get_params(), *(name for name in vars(value) if name.endswith("_"))]
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        return plain(value)
    return {name: values_of(getattr(value, name)) for name in names if not name.startswith("_")}


def plain(value):
    if isinstance(value, pd.Series):
        value = value.to_frame("values")
    if isinstance(value, pd.DataFrame):
        return plain({"index": list(value.index), "columns": value.to_dict("list")})
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {key: values_of(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [values_of(each) for each in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def stored():
    """One of every kind of data, result and fitted estimator, from generated inputs."""
    rng = np.random.default_rng(1)
    classes = np.arange(24) % 2
    dirty = MATRIX.copy()
    dirty[0, 1] = dirty[1, 0] = 9.0
    lopsided = MATRIX.copy()
    lopsided[0, 1] = 9.0
    graph = nx.random_labeled_tree(40, seed=0)
    graph.add_edges_from([(0, 1), (2, 3)])
    parts = nx.disjoint_union(nx.path_graph(8), nx.cycle_graph(5))
    table = pd.DataFrame(POINTS, columns=["x", "y"]).assign(side=np.where(classes, "odd", "even"))
    scores = squareform(rng.normal(size=40 * 39 // 2))
    fit = gl.fit_tree(graph)
    # What a tree has cached is pickled with it.
    fit.tree.pairwise()
    return {
        "graph": gl.read(graph),
        "graph with values": gl.read(VOTES, kind="graph"),
        "graph with repeats": gl.read(TWICE, kind="graph", weights="length"),
        "graph of similarities": gl.read(TWICE, kind="graph", weights="similarity"),
        "graph with directions": gl.read(CHILD_PARENT),
        "graph of two sets": gl.read([(1, 1), (1, 2), (2, 2), (3, 2)], bipartite=True),
        "distances": gl.read(MATRIX),
        "asymmetric distances": gl.read(lopsided, kind="distances"),
        "points": gl.read(table),
        "tree": fit.tree,
        "signed graph": gl.jaccard_signs(graph),
        "objective": gl.PowerSum(p=3),
        "analysis of a graph": gl.analyze(graph),
        "analysis of a matrix": gl.analyze(dirty),
        "inspection": gl.inspect(dirty),
        "audit": gl.audit(dirty),
        "audit of a graph": gl.audit(gl.read([*TWICE, ("a", "c", 90.0)], weights="length")),
        "diagnosis": gl.diagnose(graph),
        "repair": gl.repair(dirty),
        "repair out of time": gl.repair(np.abs(scores), time_limit=0),
        "embedding": gl.embed(MATRIX, space="E2"),
        "embedding of points": gl.embed(table, space="H2xS2"),
        "embedding out of time": gl.embed(graph, space="H2", time_limit=0),
        "embedding of a tree": gl.embed_tree(fit),
        "embedding of a deep tree": gl.embed_tree(nx.balanced_tree(2, 4), epsilon=0.01),
        "embedding of the largest": gl.embed(parts, space="E2", components="largest"),
        "embedding of components": gl.embed(parts, space="E2", components="all"),
        "embedding, balanced": gl.embed(graph, space="H2", preserve="balanced"),
        "embedding of neighbors": gl.embed(graph, space="H2", preserve="neighbors"),
        "embedding as a map": gl.embed(table, space="E2", preserve="neighbors"),
        "embedding of links": gl.embed(graph, space="H2", preserve="links"),
        "embedding of a hierarchy": gl.embed(CHILD_PARENT, space="H2", preserve="hierarchy"),
        "links": gl.predict_links(nx.connected_watts_strogatz_graph(60, 6, 0.1, seed=0)),
        "tree fit": fit,
        "hyperbolic metric": gl.nearest_hyperbolic(MATRIX[:8, :8]),
        "clustering": gl.cluster(VOTES),
        "clustering out of time": gl.cluster(scores, time_limit=0),
        "growth": gl.growth_score(graph),
        "ricci": gl.ollivier_ricci(graph),
        "ricci with controls": gl.forman_ricci(graph, controls=5),
        "delta": gl.gromov_delta(graph),
        "regularized": gl.regularize(graph),
        "solution": gl.solve(gl.WeightedSquares(), dirty),
        "learned metric": gl.learn_metric([("a", "b"), ("c", "d")], [("a", "c")]),
        "mahalanobis": gl.learn_mahalanobis(POINTS, classes=classes),
        "MetricRepair": estimators.MetricRepair().fit(dirty),
        "GeometricEmbedding": estimators.GeometricEmbedding(space="E2").fit(POINTS),
        "CorrelationClustering": estimators.CorrelationClustering().fit(scores[:8, :8]),
        "ITML": estimators.ITML().fit(POINTS, classes),
    }


def long_jobs():
    """Jobs that keep checkpoints, on input that no change in a random generator can alter."""

    def rows(points, shift):
        first, second = np.triu_indices(points, 1)
        values = (first * 7 + second**2 * 3) % 11 + shift
        return list(zip(first.tolist(), second.tolist(), values.tolist(), strict=True))

    matrix = squareform([value for _, _, value in rows(10, 1.0)])
    return {
        "matrix": (gl.repair, matrix, {"p": 2}),
        "graph": (gl.repair, rows(10, 1.0)[::2], {"p": 1}),
        "minimax": (gl.repair, matrix**2, {"p": np.inf}),
        "cluster": (gl.cluster, rows(72, -3.0)[::13], {"missing": -0.25}),
    }


def keep_last_checkpoint(job, path):
    """The file as it was before the job's last save, which is what a crash would leave."""
    call, data, options = job
    keep = Checkpoint.keep

    def keep_copy(self, *given, now, **more):
        shutil.copy(running, path)
        keep(self, *given, now=True, **more)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Checkpoint, "keep", keep_copy):
        running = Path(folder) / "state"
        call(data, checkpoint=running, **options)


def record(commit):
    here, objects = Path(__file__).parent, stored()
    # Each is pickled alone, beside its values.
    pickles = {name: (pickle.dumps(value), values_of(value)) for name, value in objects.items()}
    (here / f"{commit}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))
    (here / commit).mkdir(exist_ok=True)
    for name, value in objects.items():
        if isinstance(value, gl.Embedding):
            value.save(here / commit / f"{name.replace(',', '').replace(' ', '_')}.json.gz")
    for name, job in long_jobs().items():
        keep_last_checkpoint(job, here / commit / f"{name}.npz")
    with tempfile.TemporaryDirectory() as folder:
        objects["analysis of a matrix"].save(folder)
        shutil.copy(Path(folder) / "summary.json", here / commit)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    record(sys.argv[1])
