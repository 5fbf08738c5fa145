"""Programs written against a release keep working, and what it pickled still opens."""

import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.core.result import Result
from released.record import surface

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

HERE = Path(__file__).parent
PICKLES = pickle.loads(gzip.decompress((HERE / "a86bd04.pickle.gz").read_bytes()))
POINTS = np.random.default_rng(0).random((24, 2))
WITHOUT_PICTURES = (gl.Inspection, gl.GromovDelta, gl.Regularized, gl.Mahalanobis)


def opened(name):
    return pickle.loads(PICKLES[name][0])


def assert_holds(now, then):
    """Every key of `then` is still there, with its value."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


@pytest.mark.parametrize("release", sorted(HERE.glob("*.json")), ids=lambda path: path.stem)
def test_every_name_argument_and_flag_is_still_there_with_its_default(release):
    then, now = json.loads(release.read_text(encoding="utf-8")), surface()
    assert then.keys() - now.keys() == set()
    for name, parameters in then.items():
        assert {each: now[name].get(each) for each in parameters} == parameters, name
        added = {each: now[name][each] for each in now[name].keys() - parameters.keys()}
        assert [each for each, default in added.items() if "required" in default] == [], name


@pytest.mark.parametrize("name", [name for name, (_, said) in PICKLES.items() if said])
def test_a_pickled_result_says_what_it_said_then(name):
    result = opened(name)
    assert isinstance(result, Result)
    assert_holds(result.to_dict(), PICKLES[name][1])
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    if not isinstance(result, WITHOUT_PICTURES):
        assert result.plot().data


def test_pickled_results_learn_what_stopped_them():
    stops = {name: opened(name).stopped_by for name, (_, said) in PICKLES.items() if said}
    assert {name: stop for name, stop in stops.items() if stop} == {
        "repair out of time": "time",
        "embedding out of time": "time",
        "clustering without a proof": "work",
    }


@pytest.mark.parametrize("name", ["analysis of a graph", "analysis of a matrix"])
def test_a_pickled_analysis_is_saved(name, tmp_path):
    opened(name).save(tmp_path)
    assert_holds(json.loads((tmp_path / "summary.json").read_text("utf-8")), PICKLES[name][1])
    assert opened(name).embedding.space in (tmp_path / "report.html").read_text("utf-8")


def test_pickled_data_is_still_input():
    matrix, tree = squareform(pdist(POINTS)), opened("tree")
    assert np.array_equal(opened("distances").matrix, matrix)
    for name in ("graph", "distances", "points"):
        assert gl.inspect(opened(name)).is_metric
    graph = tree.to_networkx()
    lengths = nx.shortest_path_length(graph, tree.names[0], weight="length")
    assert tree.pairwise()[0] == pytest.approx([lengths[name] for name in tree.names])
    assert len(gl.cluster(opened("signed graph")).labels) == 40
    assert opened("objective").p == 3


def test_pickled_embeddings_measure_place_and_save(tmp_path):
    flat, matrix = opened("embedding"), squareform(pdist(POINTS))
    assert flat.pairwise() == pytest.approx(matrix, abs=1e-3)
    placed = flat.transform(np.linalg.norm(POINTS - 0.5, axis=1)[None])
    assert flat.pairwise(placed)[0] == pytest.approx(np.linalg.norm(POINTS - 0.5, axis=1), abs=0.01)
    for name in ("embedding of points", "embedding of a tree"):
        opened(name).save(tmp_path / "saved.json")
        again = gl.load_embedding(tmp_path / "saved.json")
        assert again.pairwise() == pytest.approx(opened(name).pairwise())


def test_pickled_estimators_transform_and_fit_again():
    itml, matrix = opened("ITML"), squareform(pdist(POINTS))
    assert itml.transform(POINTS) == pytest.approx(POINTS @ itml.components_.T)
    assert opened("MetricRepair").fit_transform(matrix) == pytest.approx(matrix)
    embedding = opened("GeometricEmbedding")
    assert embedding.get_params()["space"] == "E2"
    assert embedding.embedding_.shape == embedding.fit_transform(POINTS).shape == (24, 2)
    scores = np.kron(np.eye(2), np.ones((3, 3))) - 0.5
    assert list(opened("CorrelationClustering").fit_predict(scores)) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("name", ["diagnosis", "tree", "embedding of a tree"])
def test_a_pickle_opens_before_geomlens_is_imported(name):
    words = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer).names)"]
    printed = subprocess.run(words, input=PICKLES[name][0], capture_output=True, check=True).stdout
    assert printed.decode().strip() == str(opened(name).names)
