import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app


@pytest.fixture
def curvature(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_edgelist(nx.karate_club_graph(), "club.edges", data=False)

    def run(*words, status=0):
        result = CliRunner().invoke(
            app, ["curvature", "club.edges", *words], catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.mark.parametrize(
    ("words", "measure", "options"),
    [
        (["--alpha", "0.5"], "ollivier_ricci", {"alpha": 0.5}),
        (["--method", "forman", "--triangles"], "forman_ricci", {"triangles": True}),
    ],
)
def test_ricci_curvature_is_written_for_edges_and_nodes(curvature, words, measure, options):
    result = curvature(*words, "-o", "edges.csv", "--nodes", "nodes.csv")
    expected = getattr(gl, measure)("club.edges", **options)
    assert result.stdout == f"{expected}\n"
    assert list(pd.read_csv("edges.csv").curvature) == pytest.approx(list(expected.edges.curvature))
    assert list(pd.read_csv("nodes.csv").curvature) == pytest.approx(list(expected.nodes))


def test_growth_takes_several_radii(curvature):
    words = "--method", "growth", "--radius", "3,5", "--radius", "4", "-o", "nodes.csv", "--json"
    assert [row["radius"] for row in json.loads(curvature(*words).stdout)["radii"]] == [3, 5, 4]
    assert set(pd.read_csv("nodes.csv").ball_size_5) == {34}


def test_delta_is_written_with_its_witness(curvature):
    assert "delta is 1." in curvature("--method", "delta", "-o", "delta.csv").stdout
    [row] = pd.read_csv("delta.csv").to_dict("records")
    assert (row["lower"], row["exact"], row["diameter"]) == (1, True, 5) and "witness_4" in row


def test_unfinished_edges_are_written_empty_with_status_3(curvature):
    assert "time limit" in curvature("--time-limit", "0", "-o", "edges.csv", status=3).stderr
    assert pd.read_csv("edges.csv").curvature.isna().any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--method", "forman", "--alpha", "0"], "--alpha goes with --method ollivier"),
        (["--method", "growth", "--radius", "3.5"], "whole numbers"),
        (["--alpha", "2"], "from 0 to 1"),
        (["--nodes", "out.csv"], "two outputs"),
    ],
)
def test_bad_flags_get_one_message_and_write_nothing(curvature, words, message):
    assert message in curvature(*words, "-o", "out.csv", status=2).stderr
    assert not Path("out.csv").exists()
