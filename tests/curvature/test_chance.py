import json
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chisquare
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from geomlens.curvature.chance.nulls import null_of, underlying_graph
from geomlens.curvature.chance.rewiring import rewired
from geomlens.curvature.chance.table import control_table
from geomlens.runtime.run import Run

CAVES = nx.connected_caveman_graph(8, 5)


def as_networkx(graph):
    return nx.from_pandas_edgelist(graph.to_frame())


@pytest.mark.parametrize(
    "graph", [CAVES, nx.grid_2d_graph(7, 9), nx.barabasi_albert_graph(80, 3, 0)]
)
def test_rewiring_keeps_degrees_sides_and_lengths_but_few_edges(graph):
    graph, rng = graph.copy(), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.random() + 1 for edge in graph.edges}, "length")
    given = gl.read(graph)
    with Run() as run:
        control = rewired(given, rng, run)
    mixed = as_networkx(control)
    assert dict(mixed.degree) == dict(graph.degree) and not nx.number_of_selfloops(mixed)
    assert nx.is_bipartite(mixed) == nx.is_bipartite(graph)
    assert sorted(control.lengths) == sorted(given.lengths)
    assert len(nx.intersection(graph, mixed).edges) < 0.3 * len(graph.edges)


def test_rewiring_draws_every_graph_equally_often():
    # There are 12 cycles through five nodes, and no other graph of their degrees.
    given, rng = gl.read(nx.cycle_graph(5)), np.random.default_rng(0)
    with Run() as run:
        drawn = [rewired(rewired(given, rng, run), rng, run) for _ in range(360)]
    tally = Counter(frozenset(zip(g.sources, g.targets, strict=True)) for g in drawn)
    assert len(tally) == 12 and chisquare(list(tally.values())).pvalue > 0.01


def test_a_matrix_of_shortest_paths_gives_its_graph_back():
    graph = nx.barabasi_albert_graph(60, 2, seed=0)
    cloud = squareform(pdist(np.random.default_rng(0).random((60, 2))))
    with Run() as run:
        found = underlying_graph(gl.read(nx.floyd_warshall_numpy(graph)), run)
        assert underlying_graph(gl.read(cloud), run) is None
    assert nx.utils.edges_equal(as_networkx(found).edges, graph.edges)


def test_a_gaussian_control_has_the_spectrum_of_the_points():
    rng = np.random.default_rng(0)
    points = gl.read(rng.random((3000, 3)) * [9, 3, 1] @ np.linalg.qr(rng.random((3, 3)))[0])
    with Run() as run:
        control = null_of(points, run).draw(rng, run)
    own, drawn = (np.linalg.eigvalsh(np.cov(each.coordinates.T)) for each in (points, control))
    assert drawn == pytest.approx(own)


def test_z_counts_standard_deviations_and_knows_constants():
    drawn = [{"a": a, "same": 0.1, "other": 2.0} for a in (1, 2, 3)]
    table = control_table({"a": 5, "same": 0.1, "other": 1.0}, drawn)
    assert table["z"].tolist() == [3, 0, -np.inf]


def test_caves_are_more_curved_than_chance_and_a_random_graph_is_not():
    caves = gl.ollivier_ricci(CAVES, controls=10)
    assert caves.controls["z"]["mean"] > 10 and caves.controls["data"]["mean"] == caves.mean
    assert "Beside 10 random graphs with the same degrees" in str(caves)
    assert gl.ollivier_ricci(CAVES, controls=10, threads=1).controls.equals(caves.controls)
    random = gl.ollivier_ricci(nx.random_regular_graph(4, 60, seed=0), controls=10)
    assert abs(random.controls["z"]["mean"]) < 3
    assert gl.ollivier_ricci(CAVES).controls is None


def test_degrees_alone_fix_the_mean_of_forman_curvature():
    assert gl.forman_ricci(CAVES, controls=3).controls["z"]["mean"] == 0
    assert gl.forman_ricci(CAVES, triangles=True, controls=5).controls["z"]["mean"] > 10


def test_delta_is_compared_with_chance_for_each_kind_of_data():
    rng = np.random.default_rng(0)
    cliques = nx.line_graph(nx.balanced_tree(3, 3))
    strip = squareform(pdist(rng.random((30, 2)) * [20, 1]))
    for data in (cliques, nx.floyd_warshall_numpy(cliques), strip):
        row = gl.gromov_delta(data, controls=6).controls.loc["relative"]
        assert row["data"] < row["controls"] / 3 and row["z"] < -3
    assert abs(gl.gromov_delta(rng.normal(size=(60, 5)), controls=8).controls["z"]["delta"]) < 3.5


def test_controls_that_time_cuts_off_are_left_out():
    with pytest.warns(gl.GeomlensWarning) as caught:
        result = gl.ollivier_ricci(CAVES, controls=5, time_limit=0)
    assert "Only 0 of 5 controls" in str(caught[-1].message) and result.stopped_by == "time"
    assert "Beside" not in str(result)


@pytest.mark.parametrize("controls", [1, -1, 2.5])
def test_a_count_that_gives_no_spread_is_refused(controls):
    with pytest.raises(gl.InputError, match="controls"):
        gl.forman_ricci(CAVES, controls=controls)


def test_the_command_compares_with_controls(tmp_path):
    gl.write(gl.read(CAVES), path := tmp_path / "caves.csv")
    words = ["curvature", str(path), "--controls", "4", "--json", "--method"]
    for method in ("ollivier", "forman", "delta"):
        rows = json.loads(CliRunner().invoke(app, [*words, method]).stdout)["controls"]
        assert [row["count"] for row in rows] == [4] * len(rows) != []
    refused = CliRunner().invoke(app, [*words, "growth"])
    assert refused.exit_code and "--controls goes with" in refused.stdout + refused.stderr
