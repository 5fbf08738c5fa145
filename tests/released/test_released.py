"""What each release stored still opens, whole."""

import dataclasses
import gzip
import json
import math
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import geomlens as gl
from geomlens.core.result import Result
from released.record import CHILD_PARENT, MATRIX, POINTS, VOTES, long_jobs, plain

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

HERE = Path(__file__).parent
# Each pickle is beside its `to_dict()` in the first release, and beside all its values in the next.
FIRST, SECOND = RELEASES = ("a86bd04", "756a31e")
PICKLES = {
    release: pickle.loads(gzip.decompress((HERE / f"{release}.pickle.gz").read_bytes()))
    for release in RELEASES
}
WITHOUT_PICTURES = (gl.Inspection, gl.GromovDelta, gl.Regularized, gl.Mahalanobis)
#: Stored fields that have another name today, or None where other fields say the same.
RENAMED = {
    "converged": None,
    "complete": None,
    "format_version": None,
    "uncertain": None,
    "repeats": None,
    "self_similarity": None,
    "Graph.sides": None,
}


def unpickled(release, name):
    return pickle.loads(PICKLES[release][name][0])


@pytest.fixture(params=RELEASES)
def opened(request):
    return lambda name: unpickled(request.param, name)


def assert_holds(now, then, path=""):
    """Every value of `then` can still be read from `now`."""
    is_object = dataclasses.is_dataclass(now) or hasattr(now, "get_params")
    if not is_object and not isinstance(now, dict | list | tuple):
        now = plain(now)
    if isinstance(then, dict):
        for key, value in then.items():
            name = RENAMED.get(f"{type(now).__name__}.{key}", RENAMED.get(key, key))
            if name is not None:
                assert_holds(getattr(now, name) if is_object else now[name], value, f"{path}.{key}")
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, path)
    else:
        assert now == then or (math.isnan(now) and math.isnan(then)), path


@pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release in RELEASES for name in PICKLES[release]]
)
def test_a_pickle_holds_its_values(release, name):
    value, then = unpickled(release, name), PICKLES[release][name][1]
    for each in (value, pickle.loads(pickle.dumps(value))):
        if then is not None:
            assert_holds(each.to_dict() if release == FIRST else each, then)
        assert str(each) == str(value)
    if isinstance(value, Result):
        json.dumps(value.to_dict(), allow_nan=False)
        assert isinstance(value, WITHOUT_PICTURES) or value.plot().data


def test_results_of_the_first_release_learn_what_stopped_them():
    results = [name for name, (_, said) in PICKLES[FIRST].items() if said]
    stops = {name: unpickled(FIRST, name).stopped_by for name in results}
    assert {name: stop for name, stop in stops.items() if stop} == {
        "repair out of time": "time",
        "embedding out of time": "time",
        "clustering without a proof": "work",
    }


def test_a_pickled_verdict_says_what_is_compatible(opened):
    found = opened("diagnosis")
    assert found.geometry in found.compatible
    assert (len(found.compatible) == 1) == (found.evidence == "strong")


@pytest.mark.parametrize("name", ["analysis of a graph", "analysis of a matrix"])
def test_a_pickled_analysis_is_saved(opened, name, tmp_path):
    opened(name).save(tmp_path)
    assert opened(name).embedding.space in (tmp_path / "report.html").read_text("utf-8")


def test_a_summary_keeps_its_keys(tmp_path):
    unpickled(SECOND, "analysis of a matrix").save(tmp_path)
    now, then = (json.loads((at / "summary.json").read_bytes()) for at in (tmp_path, HERE / SECOND))
    assert_holds(now, then)


@pytest.mark.parametrize("name", [name for name in PICKLES[SECOND] if name.startswith("embedding")])
def test_a_saved_embedding_holds_its_values(name):
    file = name.replace(",", "").replace(" ", "_")
    loaded = gl.load_embedding(HERE / SECOND / f"{file}.json.gz")
    assert_holds(loaded, PICKLES[SECOND][name][1])
    assert loaded.pairwise() == pytest.approx(unpickled(SECOND, name).pairwise())


@pytest.mark.parametrize("name", long_jobs())
def test_a_checkpoint_resumes(name, tmp_path):
    call, data, options = long_jobs()[name]
    path = shutil.copy(HERE / SECOND / f"{name}.npz", tmp_path)
    resumed = call(data, checkpoint=path, **options)
    assert "Resumed" in " ".join(resumed.notes)
    assert resumed.lower_bound == pytest.approx(call(data, **options).lower_bound, rel=0.01)


def test_pickled_data_keeps_its_votes_directions_and_sides():
    assert gl.cluster(unpickled(SECOND, "graph with values")).cost == gl.cluster(VOTES).cost == 2
    hierarchy = unpickled(SECOND, "graph with directions")
    again, fresh = (gl.embed(each, preserve="hierarchy") for each in (hierarchy, CHILD_PARENT))
    assert again.pairwise() == pytest.approx(fresh.pairwise())
    (suspect,) = gl.audit(unpickled(SECOND, "asymmetric distances")).suspects.itertuples()
    assert {suspect.source, suspect.target} == {0, 1}


def test_pickled_data_is_still_input(opened):
    matrix, tree = MATRIX, opened("tree")
    assert np.array_equal(opened("distances").matrix, matrix)
    for name in ("graph", "distances", "points"):
        assert gl.inspect(opened(name)).is_metric
    graph = tree.to_networkx()
    lengths = nx.shortest_path_length(graph, tree.names[0], weight="length")
    assert tree.pairwise()[0] == pytest.approx([lengths[name] for name in tree.names])
    assert len(gl.cluster(opened("signed graph")).labels) == 40
    assert opened("objective").p == 3


def test_pickled_embeddings_measure_place_and_save(opened, tmp_path):
    flat, matrix = opened("embedding"), MATRIX
    assert flat.pairwise() == pytest.approx(matrix, abs=1e-3)
    placed = flat.transform(np.linalg.norm(POINTS - 0.5, axis=1)[None])
    assert flat.pairwise(placed)[0] == pytest.approx(np.linalg.norm(POINTS - 0.5, axis=1), abs=0.01)
    for name in ("embedding of points", "embedding of a tree"):
        opened(name).save(tmp_path / "saved.json")
        again = gl.load_embedding(tmp_path / "saved.json")
        assert again.pairwise() == pytest.approx(opened(name).pairwise())


def test_pickled_estimators_transform_and_fit_again(opened):
    itml, matrix = opened("ITML"), MATRIX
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
    content = PICKLES[FIRST][name][0]
    printed = subprocess.run(words, input=content, capture_output=True, check=True).stdout
    assert printed.decode().strip() == str(unpickled(FIRST, name).names)


@pytest.mark.parametrize("name", ["graph", "repair", "tree fit", "clustering"])
def test_a_new_pickle_does_not_say_where_its_class_is(name):
    value = unpickled(SECOND, name)
    assert type(value).__module__.encode() not in pickle.dumps(value)
    assert not {"converged", "complete"} & set(vars(value))


def test_the_two_sides_of_a_repeated_pair_are_among_its_rows():
    stored = PICKLES["756a31e"]["graph with repeats"][1]
    rows = unpickled("756a31e", "graph with repeats").rows
    given = set(zip(rows.first, rows.second, rows.values, strict=True))
    assert stored["sides"][0]
    for first, second, forward, backward in zip(*stored["sides"], strict=True):
        assert {(first, second, forward), (second, first, backward)} <= given
