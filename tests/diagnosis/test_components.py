import networkx as nx
import pytest

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
TREE = nx.random_labeled_tree(40, seed=0)


@pytest.mark.parametrize(
    "others",
    [[nx.cycle_graph(30)] * 5, [nx.cycle_graph(16)] * 40, [nx.cycle_graph(3)] * 100],
    ids=["few large", "many small", "too small to tell"],
)
def test_the_largest_component_does_not_speak_for_most_of_the_nodes(others):
    found = gl.diagnose(nx.disjoint_union_all([TREE, *others]))
    assert (found.geometry, found.reason) == (None, "components")
    assert {"hyperbolic", "spherical"} <= set(found.compatible)


def test_components_that_agree_get_their_geometry():
    found = gl.diagnose(nx.disjoint_union_all([TREE, nx.random_labeled_tree(35, seed=1)]))
    assert (found.geometry, found.evidence, found.left_out) == ("hyperbolic", "strong", ())


def test_a_few_stray_nodes_do_not_cast_doubt():
    found = gl.diagnose(nx.disjoint_union_all([TREE, nx.cycle_graph(3), nx.empty_graph(2)]))
    assert (found.geometry, len(found.left_out)) == ("hyperbolic", 5)


def test_analyze_weighs_the_components_too():
    found = gl.analyze(nx.disjoint_union(TREE, nx.cycle_graph(30))).diagnosis
    assert found.evidence == "weak" and len(found.names) == 70
