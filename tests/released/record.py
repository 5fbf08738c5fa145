"""Records what a release offers and stores, for the tests that hold later releases to it.

Usage, with the release to record on the path: python tests/released/record.py COMMIT
"""

import gzip
import inspect
import json
import pickle
import sys
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import typer.main
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens import estimators
from geomlens.cli.commands import app

ESTIMATORS = ("CorrelationClustering", "GeometricEmbedding", "ITML", "MetricRepair")


def surface():
    """Each public function, class, member and command, with its parameters or flags."""
    public = {name: getattr(gl, name) for name in gl.__all__}
    public |= {f"estimators.{name}": getattr(estimators, name) for name in ESTIMATORS}
    found = {}
    for name, value in public.items():
        found[name] = _parameters(value)
        if inspect.isclass(value):
            found |= {f"{name}.{member}": own for member, own in _members(value)}
    for name, command in typer.main.get_command(app).commands.items():
        found[f"geomlens {name}"] = {
            flag: repr(option.default)
            for option in command.params
            for flag in (*option.opts, *option.secondary_opts)
        }
    return found


def _parameters(value):
    """Each parameter's default, with its place if it may be given by position."""
    if inspect.isclass(value) and issubclass(value, Exception):
        return {}
    return {
        name: f"{'' if each.kind == each.KEYWORD_ONLY else f'place {place}, '}"
        + ("required" if each.default is each.empty else repr(each.default))
        for place, (name, each) in enumerate(inspect.signature(value).parameters.items())
        if not name.startswith("_")
    }


def _members(cls):
    names = set(getattr(cls, "__dataclass_fields__", ()))
    for base in cls.__mro__:
        if base.__module__.startswith("geomlens."):
            names |= set(vars(base))
    # scikit-learn adds its own methods for routing metadata.
    for name in sorted(name for name in names if not name.startswith(("_", "set_"))):
        member = getattr(cls, name, None)
        yield name, _parameters(member) if inspect.isfunction(member) else {}


def stored():
    """One of every kind of data, result and fitted estimator, from generated inputs."""
    rng = np.random.default_rng(0)
    points, classes = rng.random((24, 2)), np.arange(24) % 2
    matrix = squareform(pdist(points))
    dirty = matrix.copy()
    dirty[0, 1] = dirty[1, 0] = 9.0
    graph = nx.random_labeled_tree(40, seed=0)
    graph.add_edges_from([(0, 1), (2, 3)])
    table = pd.DataFrame(points, columns=["x", "y"]).assign(side=np.where(classes, "odd", "even"))
    scores = squareform(rng.normal(size=40 * 39 // 2))
    fit = gl.fit_tree(graph)
    # What a tree has cached is pickled with it.
    fit.tree.pairwise()
    return {
        "graph": gl.read(graph),
        "distances": gl.read(matrix),
        "points": gl.read(table),
        "tree": fit.tree,
        "signed graph": gl.jaccard_signs(graph),
        "objective": gl.PowerSum(p=3),
        "analysis of a graph": gl.analyze(graph),
        "analysis of a matrix": gl.analyze(dirty),
        "inspection": gl.inspect(dirty),
        "diagnosis": gl.diagnose(graph),
        "repair": gl.repair(dirty),
        "repair out of time": gl.repair(np.abs(scores), time_limit=0),
        "embedding": gl.embed(matrix, space="E2"),
        "embedding of points": gl.embed(table, space="H2xS2"),
        "embedding out of time": gl.embed(graph, space="H2", time_limit=0),
        "embedding of a tree": gl.embed_tree(fit),
        "tree fit": fit,
        "hyperbolic metric": gl.nearest_hyperbolic(matrix[:8, :8]),
        "clustering": gl.cluster([("a", "b", 3), ("b", "c", 1), ("a", "c", -2)]),
        "clustering without a proof": gl.cluster(scores),
        "growth": gl.growth_score(graph),
        "ricci": gl.ollivier_ricci(graph),
        "delta": gl.gromov_delta(graph),
        "regularized": gl.regularize(graph),
        "solution": gl.solve(gl.WeightedSquares(), dirty),
        "learned metric": gl.learn_metric([("a", "b"), ("c", "d")], [("a", "c")]),
        "mahalanobis": gl.learn_mahalanobis(points, classes=classes),
        "MetricRepair": estimators.MetricRepair().fit(dirty),
        "GeometricEmbedding": estimators.GeometricEmbedding(space="E2").fit(points),
        "CorrelationClustering": estimators.CorrelationClustering().fit(scores[:8, :8]),
        "ITML": estimators.ITML().fit(points, classes),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    folder, commit = Path(__file__).parent, sys.argv[1]
    lines = [f"{json.dumps(name)}: {json.dumps(own)}" for name, own in surface().items()]
    (folder / f"{commit}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    # Each is pickled alone, beside what it said of itself then.
    pickles = {
        name: (pickle.dumps(value), value.to_dict() if hasattr(value, "to_dict") else None)
        for name, value in stored().items()
    }
    (folder / f"{commit}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))
