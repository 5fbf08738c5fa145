"""The other jobs tell ranges from routes without being told."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.ranges.straight import straight_fit
from geomlens.runtime.run import Run
from range_cases import jittered, measured, rms

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    return measured(jittered((6, 6, 6), rng), 2.0, rng, relative=0.02, wrong=0.04)


@pytest.mark.parametrize("form", ["list", "matrix"])
def test_embed_and_audit_fit_the_ranges_and_not_their_paths(case, form):
    data = gl.read(case.table if form == "list" else case.gaps())
    embedding = gl.embed(data, space="E3")
    assert rms(case.errors(embedding)) < 0.04 and embedding.measured_against == "direct"
    assert 0.01 < embedding.distortion < 0.02 and "score" not in str(embedding)
    audit = gl.audit(data)
    named = set(zip(audit.suspects["source"], audit.suspects["target"], strict=True))
    assert named == set(map(tuple, case.table[case.wrong][["source", "target"]].to_numpy()))
    assert audit.method == "ranges" and audit.noise == pytest.approx(0.02, rel=0.2)


def test_a_stray_pair_does_not_turn_ranges_into_routes(case):
    stray = pd.DataFrame({"source": [900], "target": [901], "distance": [1.0]})
    embedding = gl.embed(pd.concat([case.table, stray]), space="E3")
    assert embedding.distortion < 0.02 and embedding.measured_against == "direct"


def test_analyze_says_flat_with_the_errors_of_the_measured_ranges(case, tmp_path):
    analysis = gl.analyze(case.table)
    diagnosis = analysis.diagnosis
    assert (diagnosis.geometry, diagnosis.dimension) == ("euclidean", 3)
    assert 0.015 < diagnosis.held_out_distortion < 0.025 and diagnosis.flat_dimension is None
    assert len(analysis.audit.suspects) == case.wrong.sum() and "nan" not in str(analysis)
    analysis.save(tmp_path / "out")
    assert "Neighbors kept" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def roads(rng):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(15, 15))
    points = jittered((15, 15), rng)
    return [(a, b, np.linalg.norm(points[a] - points[b])) for a, b in grid.edges]


def winding_roads(rng):
    """Enough of them to hold a plane, and a length that is the shortest way between its ends."""
    table = measured(jittered((14, 14), rng), 2.3, rng).table
    streets = nx.Graph()
    short = table[table["distance"] < 1.3]
    streets.add_weighted_edges_from((a, b, d * rng.uniform(1, 3)) for a, b, d in short.to_numpy())
    paths = dict(nx.all_pairs_dijkstra_path_length(streets))
    pairs = table[["source", "target"]].to_numpy()
    return [(a, b, paths[a][b]) for a, b in pairs if b in paths.get(a, ())]


def random_weights(rng):
    graph = nx.powerlaw_cluster_graph(200, 5, 0.5, seed=0)
    return [(a, b, rng.uniform(1, 3)) for a, b in graph.edges]


def arcs_on_a_cap(rng):
    points = rng.normal(size=(900, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    points = points[points[:, 2] > 0.2]
    table = measured(points, 0.33, rng).table
    arcs = 2 * np.arcsin(table["distance"] / 2) * np.exp(0.03 * rng.normal(size=len(table)))
    return table.assign(distance=arcs)


def neighbors_in_many_dimensions(rng):
    points = rng.normal(size=(200, 8))
    lengths, near = cKDTree(points).query(points, 11)
    return list(
        zip(near[:, 0].repeat(10), near[:, 1:].ravel(), lengths[:, 1:].ravel(), strict=True)
    )


@pytest.mark.parametrize(
    "make", [roads, winding_roads, random_weights, arcs_on_a_cap, neighbors_in_many_dimensions]
)
def test_other_lengths_stay_routes(make):
    table = pd.DataFrame(make(np.random.default_rng(0)), columns=["source", "target", "distance"])
    with Run() as run:
        assert straight_fit(gl.read(table.astype({"source": int, "target": int})), run) is None


def test_no_neighbor_score_is_given_where_it_cannot_fail(tmp_path):
    matrix = squareform(pdist(np.random.default_rng(0).normal(size=(80, 6))))
    near = matrix <= np.sort(matrix, axis=1)[:, 4:5]
    embedding = gl.embed(np.where(near | near.T, matrix, np.nan), space="E2")
    embedding.save(tmp_path / "saved.json")
    for each in embedding, gl.load_embedding(tmp_path / "saved.json"):
        assert np.isnan(each.mean_average_precision) and "score" not in str(each)
    assert gl.embed(matrix, space="E2").mean_average_precision < 0.9
