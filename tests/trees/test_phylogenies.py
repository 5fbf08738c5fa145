import io
import runpy
import sys
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import geomlens as gl

skbio = pytest.importorskip("skbio")
sequences = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/dirty.py"))["sequences"]
pytestmark = pytest.mark.filterwarnings("ignore:The distances are not a metric")


def parsed(fit):
    return skbio.TreeNode.read(io.StringIO(fit.to_newick(tips=True)))


@pytest.fixture(scope="module")
def distances():
    return sequences(np.random.default_rng(0), 60)


@pytest.mark.parametrize("refit", [False, True])
def test_bme_has_the_topology_of_scikit_bio(distances, refit):
    given = skbio.DistanceMatrix(distances)
    expected = skbio.tree.nni(skbio.tree.bme(given), given)
    fit = gl.fit_tree(distances, method="bme", refit=refit)
    assert fit.method == "bme" and len(fit.tree.parents) == 2 * 60 - 2
    assert fit.to_newick() == fit.to_newick(tips=True) and parsed(fit).compare_rfd(expected) == 0
    if not refit:
        np.testing.assert_allclose(fit.pairwise(), expected.cophenet(given.ids).data)


@pytest.mark.parametrize("points", [2, 3, 4, 9])
def test_bme_recovers_a_tree_metric(points):
    matrix = nx.floyd_warshall_numpy(nx.random_labeled_tree(points, seed=0)) * 1.5
    fit = gl.fit_tree(gl.read(matrix, kind="distances"), method="bme", root="midpoint")
    np.testing.assert_allclose(fit.pairwise(), matrix, atol=1e-12)


def test_bme_names_its_extra(monkeypatch, distances):
    monkeypatch.setitem(sys.modules, "skbio", None)
    with pytest.raises(gl.InputError, match=r"geomlens\[phylo\]"):
        gl.fit_tree(distances, method="bme")


def test_bme_with_no_time_falls_back(distances):
    with pytest.warns(gl.GeomlensWarning, match="TreeRep was used"):
        assert gl.fit_tree(distances, method="bme", time_limit=0).stopped_by == "time"


@pytest.mark.parametrize("method", ["bme", "nj"])
def test_roots_keep_the_paths_and_lie_where_they_should(distances, method):
    fit_tree = partial(gl.fit_tree, distances, method=method, refit=False)
    plain = fit_tree()
    middle, outgroup = fit_tree(root="midpoint"), fit_tree(root="7")
    for fit in (middle, outgroup):
        np.testing.assert_allclose(fit.pairwise(), plain.pairwise(), atol=1e-12)
    root = parsed(middle)
    heights = [max(map(root.distance, side.tips(include_self=True))) for side in root.children]
    assert heights == pytest.approx([plain.pairwise().max() / 2] * 2)
    sides = parsed(outgroup).children
    assert len(sides) == 2 and "7" in [side.name for side in sides]


def test_a_root_may_be_a_point():
    assert gl.fit_tree(nx.path_graph(5), root="midpoint").tree.parents[2] == -1
    assert gl.fit_tree(nx.path_graph(5), root=1).tree.parents[1] == -1
    with pytest.raises(gl.InputError, match="is named 'x'"):
        gl.fit_tree(nx.path_graph(5), root="x")


@pytest.mark.parametrize("root", [None, "midpoint"])
def test_each_point_of_a_matrix_is_a_tip_in_the_file(root, tmp_path):
    places = np.array([0.0, 0, 1, 2, 2, 5])
    gl.write(gl.fit_tree(np.abs(places[:, None] - places), root=root).tree, tmp_path / "line.nwk")
    tips = skbio.TreeNode.read(str(tmp_path / "line.nwk")).tips()
    assert sorted(tip.name for tip in tips) == list("012345")


def test_typos_are_set_aside_before_a_tree_is_fitted():
    tree = nx.random_labeled_tree(40, seed=0)
    true = nx.floyd_warshall_numpy(tree)
    given = true.copy()
    given[3, 20] = given[20, 3] = 100 * true[3, 20]
    with pytest.warns(gl.GeomlensWarning, match="without 1 distance"):
        fit = gl.fit_tree(given, loss="squared")
    np.testing.assert_allclose(fit.pairwise(), true, atol=1e-3)
