import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.curvature.growth import balls as growth_balls

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


@pytest.mark.parametrize(
    ("file", "score"),
    [
        ("distances/usca312.txt", 1.189642),
        ("graphs/phd.edges", -3.090382),
        ("graphs/power.edges", -1.913745),
        ("graphs/facebook.edges", -24.913191),
        ("graphs/CA-CondMat.txt.gz", -73.645364),
        ("graphs/diseasome.edges", -5.433926),
        ("graphs/yeast.edges", -7.019803),
    ],
)
def test_scores_of_public_data(shared, file, score):
    assert gl.growth_score(shared / "data" / file).score == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize(
    ("graph", "score", "geometry"),
    [
        (nx.cycle_graph(1000), 1.166667, "spherical"),
        (nx.grid_2d_graph(32, 32), 1.236260, "euclidean"),
        (nx.grid_2d_graph(32, 32, periodic=True), 0, "euclidean"),
        (nx.full_rary_tree(3, 1000), -0.495426, "hyperbolic"),
        (nx.full_rary_tree(2, 1000), 1.034154, "spherical"),
    ],
)
def test_scores_of_canonical_graphs(graph, score, geometry):
    result = gl.growth_score(graph)
    assert (result.score, result.geometry) == (pytest.approx(score, abs=1e-6), geometry)


@pytest.mark.parametrize("radius", [3, 4, 5])
def test_theorem_3_2_holds_at_interior_nodes(radius):
    """Trees grow exponentially, lattices linearly and cycles sublinearly."""
    for branching in (2, 3):
        tree = nx.balanced_tree(branching, radius + 3)
        interior = list(nx.ego_graph(tree, 0, 3))
        # Joined at their roots, two trees have no node with a missing branch.
        joined = nx.disjoint_union(tree, tree)
        joined.add_edge(0, len(tree))
        classes = gl.growth_score(joined, radius=radius).nodes["class"]
        assert set(classes[interior]) == {"exponential"}
    lattice = gl.growth_score(nx.grid_2d_graph(20, 20), radius=radius).nodes["class"]
    inner = [all(radius <= place < 20 - radius for place in node) for node in lattice.index]
    assert set(lattice[inner]) == {"linear"}
    assert set(gl.growth_score(nx.cycle_graph(50), radius=radius).nodes["class"]) == {"sublinear"}


@pytest.mark.parametrize("unit", [None, 1e-6, 1e6])
def test_ball_sizes_agree_with_networkx(unit):
    graph, rng = nx.connected_watts_strogatz_graph(200, 4, 0.2, seed=0), np.random.default_rng(0)
    lengths = rng.uniform(0.2, 2, graph.number_of_edges()) if unit else np.ones(400)
    for (*_, edge), length in zip(graph.edges(data=True), lengths / lengths.mean(), strict=True):
        edge["length"] = length * (unit or 1)
    balls = nx.all_pairs_dijkstra_path_length(graph, cutoff=4 * (unit or 1), weight="length")
    result = gl.growth_score(gl.read(graph, weights="length" if unit else "ignore"), radius=4)
    assert result.nodes.ball_size.to_dict() == {node: len(ball) for node, ball in balls}


def test_a_matrix_joins_each_point_to_its_nearest_twentieth():
    matrix = squareform(pdist(np.random.default_rng(0).random((130, 2))))
    nearest = np.argsort(matrix, axis=1)[:, 1:8]
    graph = nx.Graph((point, other) for point, row in enumerate(nearest) for other in row)
    assert gl.growth_score(matrix).score == gl.growth_score(graph).score


def test_isolated_nodes_are_left_out():
    graph = nx.cycle_graph(100)
    graph.add_node("alone")
    result = gl.growth_score(graph)
    assert result.left_out == ("alone",) and result.score == pytest.approx(7 / 6)


def test_balls_that_fill_the_graph_get_a_warning():
    with pytest.warns(gl.GeomlensWarning, match="means little"):
        gl.growth_score(nx.complete_graph(10))


def test_bad_input_is_refused():
    with pytest.raises(gl.InputError, match="radius"):
        gl.growth_score(nx.cycle_graph(9), radius=2)
    with pytest.raises(gl.InputError, match="no edges"):
        gl.growth_score(nx.empty_graph(9))
    for radius in ([], [3, 2], "3", 3.5):
        with pytest.raises(gl.InputError, match="radius"):
            gl.growth_score(nx.cycle_graph(9), radius=radius)


@pytest.mark.parametrize("lengths", [False, True])
def test_several_radii_agree_with_networkx_and_with_single_ones(lengths):
    graph, rng = nx.gnm_random_graph(300, 330, seed=0), np.random.default_rng(0)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    if lengths:
        drawn = rng.lognormal(size=330) * (rng.random(330) > 0.1)
        nx.set_edge_attributes(
            graph, dict(zip(graph.edges, drawn / drawn.mean(), strict=True)), "length"
        )
    distances = nx.floyd_warshall_numpy(graph, weight="length")
    result = gl.growth_score(graph, radius=[4, 10, 3, 10**6])
    assert (result.radius, result.score) == (4, result.radii.score[4])
    for radius, ending in ((4, ""), (10, "_10"), (3, "_3"), (10**6, "_1000000")):
        single = gl.growth_score(graph, radius=radius, threads=1)
        assert np.array_equal(result.nodes[f"ball_size{ending}"], (distances <= radius).sum(axis=1))
        assert result.nodes[f"class{ending}"].equals(single.nodes["class"])
        assert tuple(result.radii.loc[radius])[:2] == (single.score, single.geometry)


def test_a_time_limit_gives_an_estimate_from_some_nodes(monkeypatch):
    monkeypatch.setattr(growth_balls, "_LEAST_WORK", 1e4)
    with pytest.warns(gl.GeomlensWarning, match="estimated from"):
        result = gl.growth_score(nx.cycle_graph(5000), time_limit=0)
    assert result.stopped_by and len(result.names) + len(result.left_out) == 5000
    assert result.score == pytest.approx(7 / 6) and set(result.nodes.ball_size) == {7}
    assert result.to_dict()["left_out"] == list(result.left_out[:100])
