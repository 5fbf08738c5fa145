import json
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from geomlens.io.signed import load_signed

ROWS = [(0, 1, 2), (1, 0, 3), (1, 2, 1), (2, 3, -4), (3, 2, 1), (0, 3, 2), (0, 2, -1)]
SUMS = {(0, 1): 5, (1, 2): 1, (2, 3): -3, (0, 3): 2, (0, 2): -1}


def scores_of(signed):
    pairs = zip(signed.sources, signed.targets, signed.scores, strict=True)
    return {(signed.names[first], signed.names[second]): score for first, second, score in pairs}


def arcs_matrix():
    matrix = np.zeros((4, 4))
    for first, second, score in ROWS:
        matrix[first, second] = score
    return matrix


@pytest.fixture
def file(tmp_path):
    def written(text):
        (tmp_path / "pairs.csv").write_text(text)
        return tmp_path / "pairs.csv"

    return written


def command(*words, status=0):
    result = CliRunner().invoke(app, ["cluster", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS,
        lambda: pd.DataFrame(ROWS, columns=["from", "to", "rating"]),
        lambda: nx.MultiDiGraph([(a, b, {"weight": score}) for a, b, score in ROWS]),
        arcs_matrix,
        lambda: csr_array(arcs_matrix()),
        lambda: arcs_matrix() + arcs_matrix().T + np.eye(4),
        lambda: arcs_matrix() + arcs_matrix().T * (1 + 1e-15),
        lambda: np.tril(arcs_matrix() + arcs_matrix().T),
        lambda: gl.read(ROWS),
        lambda: gl.read(arcs_matrix() + arcs_matrix().T),
    ],
)
def test_every_container_gives_the_summed_scores(make):
    assert scores_of(load_signed(make())) == pytest.approx(SUMS)


@pytest.mark.parametrize("titles", ["w+,w-", "positive,negative", "w_plus,w_minus"])
def test_weights_for_and_against_add_what_cannot_be_avoided(file, titles):
    path = file(f"source,target,{titles}\na,b,3,0\nb,a,1,1\nb,c,2,0.5\na,c,0,4\n")
    result = gl.cluster(path)
    assert result.labels.to_dict() == {"a": 0, "b": 0, "c": 1}
    assert result.cost == result.lower_bound == 1 + 2


def test_probabilities_score_their_log_odds_over_the_threshold(file):
    path = file("source,target,weight,probability\na,b,7,0.9\nb,c,7,0.5\nc,b,7,0.5\na,c,7,0\n")
    signed = load_signed(path, threshold=0.75)
    assert signed.column_roles["values"] == ("probability",)
    scores = scores_of(signed)
    assert scores["a", "b"] == pytest.approx(math.log(9 / 3))
    assert scores["b", "c"] == pytest.approx(math.log(1 / 3))
    assert -20 < scores["a", "c"] < -10


def test_a_zero_in_a_matrix_of_probabilities_is_evidence():
    matrix = np.array([[1, 0.9, 0], [0.9, 1, np.nan], [0, np.nan, 1]])
    scores = scores_of(load_signed(matrix, threshold=0.5))
    assert scores.keys() == {(0, 1), (0, 2)} and scores[0, 2] < 0


def test_probabilities_taken_as_scores_get_a_warning():
    with pytest.warns(gl.GeomlensWarning, match="`threshold`"):
        load_signed([("a", "b", 0.9), ("b", "c", 0.1)], missing="negative")


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,0.9\nb,c,0.2\nc,d,0.7\n", {}, "`threshold`.*missing=.*jaccard_signs"),
        ("a,b\nb,c\nc,d\n", {}, "`threshold`.*missing=.*jaccard_signs"),
        ("a,b\nb,c\nc,d\n", {"threshold": 0.5}, "no column of probabilities"),
        ("a,b,0.9\nb,c,20\nc,d,0.7\n", {"threshold": 0.5}, "line 2.*no probability"),
        ("a,b,1\nb,c,\nc,d,-1\n", {}, "line 2.*no value"),
        ("a,b,1\nb,c,-inf\nc,d,-1\n", {}, "line 2.*infinite"),
        ("from,to,w+,w-\na,b,1,0\nb,c,0,-2\n", {}, "line 3.*negative weight"),
        ("from,to,distance\na,b,0.1\nb,c,0.9\n", {"threshold": 0.5}, "has lengths"),
        ("score,a,b\n1,5,6\n2,6,7\n1,7,8\n2,5,8\n", {"missing": "negative"}, "not names"),
        ("0.5,1.5,-1\n2.5,0.1,2\n1.5,1.1,1\n0.2,0.3,1\n", {}, "not names"),
    ],
)
def test_what_would_be_misread_is_refused(file, text, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.cluster(file(text), **options)


def test_a_damaged_signed_graph_is_refused():
    with pytest.raises(gl.InputError, match="source < target"):
        gl.cluster(gl.SignedGraph(names=("a", "b"), sources=[0], targets=[2], scores=[1.0]))


def test_the_command_writes_a_row_for_each_name(file, tmp_path):
    path = file("left,right,probability\n007,NA,0.99\nNA,x,0.6\n007,x,0.01\ny,y,1\n")
    result = command(path, "--threshold", 0.5, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "name,cluster\n007,0\nNA,0\nx,1\ny,2\n"
    assert result.stderr.startswith(f"Read {path}: 4 nodes and 3 scored pairs (2 alike, 1 unlike).")
    assert "optimal" in result.stdout


def test_the_command_clusters_a_plain_graph_only_when_told_how(file):
    graph = nx.barbell_graph(5, 0)
    path = file("".join(f"{first},{second}\n" for first, second in graph.edges))
    assert "--jaccard" in command(path, status=2).stderr
    for flags in (["--jaccard"], ["--missing", "negative"], ["--missing", "-0.5"]):
        summary = json.loads(command(path, "--json", *flags).stdout)
        assert (summary["clusters"], summary["optimal"]) == (2, True)


def test_probabilities_that_all_pass_the_threshold_get_a_warning():
    with pytest.warns(gl.GeomlensWarning, match="just the connected components"):
        result = gl.cluster([("a", "b", 0.9), ("b", "c", 0.6), ("d", "e", 0.7)], threshold=0.5)
    assert result.labels.nunique() == 2


def test_left_and_right_columns_are_the_ends(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("pair_id,left_id,right_id,score\n1,a,b,2\n2,b,c,-1\n3,c,d,1\n")
    assert gl.cluster(path).labels.to_dict() == {"a": 0, "b": 0, "c": 1, "d": 1}
