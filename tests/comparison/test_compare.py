import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
GRAPH = nx.planted_partition_graph(2, 45, 0.25, 0.03, seed=0)
LABELS = {node: "ab"[node // 45] for node in range(0, 90, 2)}


def test_without_labels_the_space_that_made_the_distances_is_chosen():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(130, 4))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    arcs = 2 * np.arcsin(cdist(points, points) / 2)
    noise = np.triu(rng.normal(0, 0.02, arcs.shape), 1)
    result = gl.compare(arcs * (1 + noise + noise.T), dims=(2, 3, 4))
    table = result.table.set_index("space")
    assert result.best.space == "S3" and list(table.index[table["chosen"]]) == ["S3"]
    # The mean size of a normal error is 0.8 standard deviations, which no fit can undercut.
    assert 0.015 < table["score"]["S3"] < 0.019 and not table["ties"]["E4"]
    assert len(result.plot().data) == 4 and str(result).startswith("Use S3")


def test_exact_flat_points_get_the_fewest_flat_dimensions():
    points = np.random.default_rng(0).random((130, 2))
    assert gl.compare(points, dims=(1, 2, 3)).best.space == "E2"


@pytest.mark.parametrize("seed", range(2))
def test_random_distances_get_no_advice(seed):
    upper = np.triu(np.random.default_rng(seed).random((40, 40)), 1)
    result = gl.compare(gl.read(upper + upper.T, kind="distances"), dims=(2, 4))
    assert result.best is None and str(result).startswith("No row beats guessing")


def test_with_labels_the_losses_compete_beside_spectral_coordinates():
    graph = nx.disjoint_union(GRAPH, nx.path_graph(3))
    result = gl.compare(graph, LABELS, dims=(2, 4))
    table = result.table
    assert len(table) == 14 and set(table["preserve"].dropna()) == {"distances", "links"}
    assert len(result.best.names) == 93 and result.guess == pytest.approx(23 / 45)
    nodes = list(LABELS)
    vote = KNeighborsClassifier(result.voters, metric="precomputed")
    among = result.best.pairwise()[np.ix_(nodes, nodes)]
    expected = cross_val_score(vote, among, list(LABELS.values()), cv=LeaveOneOut()).mean()
    assert table["score"][table["chosen"]].item() == pytest.approx(expected, abs=0.05)
    assert expected > 0.9 and table["score"][table["space"] == "spectral"].max() > 0.9
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("seed", range(2))
def test_shuffled_labels_get_no_advice(seed):
    shuffled = np.random.default_rng(seed).permutation(90) // 30
    result = gl.compare(GRAPH, shuffled, dims=[2])
    assert result.best is None and str(result).startswith("No row beats guessing")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"labels": {"x": 1, "y": 2}}, "to 0 nodes"),
        ({"labels": dict.fromkeys(range(20), "a")}, "1 value"),
        ({"labels": list(range(90))}, "90 values"),
        ({"labels": [1, 2]}, "one entry for each"),
        ({"dims": []}, "one or more"),
        ({"dims": [0]}, "dims"),
        ({"dims": [200]}, "201 connected points"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(gl.InputError, match=words):
        gl.compare(GRAPH, **options)


@pytest.mark.parametrize("labels", [None, LABELS])
def test_no_time_gives_one_row_and_says_so(labels):
    result = gl.compare(GRAPH, labels, time_limit=0)
    assert (result.stopped_by, len(result.table)) == ("time", 1) and str(result)


def test_a_column_of_numbered_classes_is_hidden_from_the_fits():
    points = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["x", "y", "z"])
    classes = np.arange(60) % 2 * 50
    numbered = gl.compare(points.assign(cultivar=classes), "cultivar", (2,))
    pd.testing.assert_frame_equal(numbered.table, gl.compare(points, classes, (2,)).table)
    assert numbered.best is None


def test_the_command_writes_coordinates_and_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.to_pandas_edgelist(GRAPH).to_csv("edges.csv", index=False)
    pd.Series(LABELS, name="side").rename_axis("node").to_csv("sides.csv")
    words = "compare edges.csv --labels sides.csv --dims 2 -o best.csv --plot page.html"
    done = CliRunner().invoke(app, words.split())
    assert done.exit_code == 0 and "Spectral coordinates reach" in done.output
    assert len(pd.read_csv("best.csv")) == 90
    assert "Scores by dimension" in (tmp_path / "page.html").read_text("utf-8")
