import io
import re
import runpy
import sys
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.distances.tree_paths import edges_of, rooted
from geomlens.distances.view import view_distances
from geomlens.outliers.view import _checked
from geomlens.runtime import interruption
from geomlens.runtime.run import Run
from geomlens.trees.fit import fit_view
from geomlens.trees.joining import neighbor_joining
from geomlens.trees.minimum_evolution import minimum_evolution
from geomlens.trees.shapes import unrooted

skbio = pytest.importorskip("skbio")
dirty = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/dirty.py"))
pytestmark = pytest.mark.filterwarnings("ignore:The distances are not a metric")


def parsed(fit):
    return skbio.TreeNode.read(io.StringIO(fit.to_newick(tips=True)))


@pytest.fixture(scope="module")
def distances():
    return dirty["sequences"](np.random.default_rng(0), 60)


@pytest.mark.parametrize("points", [4, 5, 12, 150])
@pytest.mark.parametrize("kind", ["sequences", "cube", "surveyed"])
def test_scikit_bio_can_neither_shorten_our_tree_nor_finds_other_lengths(points, kind):
    matrix = dirty[kind](np.random.default_rng(points), points)
    with Run() as run:
        shortest = minimum_evolution(neighbor_joining(matrix, run), matrix, run)
    parents, lengths = rooted(*edges_of(unrooted(shortest)), shortest.parents[1])
    ours = gl.Tree(names=tuple(map(str, range(points))), parents=parents, lengths=lengths)
    theirs = skbio.tree.nni(parsed(ours), skbio.DistanceMatrix(matrix))
    np.testing.assert_allclose(ours.pairwise(), theirs.cophenet(ours.names).data, atol=1e-12)


def test_the_default_tree_of_a_matrix_is_as_near_the_truth_as_that_of_scikit_bio():
    errors = []
    for seed in range(6):
        matrix, ends = dirty["jukes_cantor"](np.random.default_rng(seed), 200)
        nodes = [skbio.TreeNode(str(node) if node < 200 else None) for node in range(399)]
        for child, parent in ends.T:
            nodes[parent].append(nodes[child])
        given = skbio.DistanceMatrix(matrix)
        peer = skbio.tree.nni(skbio.tree.bme(given, parallel=False), given)
        with Run() as run:
            fit = fit_view(view_distances(gl.read(matrix), run), run, seed=0)
        errors.append([tree.compare_rfd(nodes[-1], rooted=False) for tree in (parsed(fit), peer)])
    ours, theirs = np.sum(errors, axis=0)
    assert ours <= 1.1 * theirs


def test_the_default_follows_the_kind_of_input_and_says_so(distances, monkeypatch):
    monkeypatch.setitem(sys.modules, "skbio", None)
    fit = gl.fit_tree(distances)
    assert fit.method == "bme" and "by minimum evolution" in str(fit)
    assert fit.to_newick() == gl.fit_tree(distances, method="bme").to_newick()
    assert fit.distortion < 1.05 * gl.fit_tree(distances, method="best").distortion
    points = gl.read(np.random.default_rng(0).random((12, 3)), kind="points", neighbors=0)
    for data in nx.petersen_graph(), points:
        assert gl.fit_tree(data).to_newick() == gl.fit_tree(data, method="best").to_newick()


def test_bme_is_binary_and_keeps_identical_sequences_together(distances):
    repeated = np.r_[np.arange(60), 0, 0, 7]
    fit = gl.fit_tree(distances[np.ix_(repeated, repeated)], method="bme")
    degrees = np.array([degree for _, degree in fit.tree.to_networkx().degree])
    assert (degrees[:63] == 1).all() and (degrees[63:] == 3).all()
    assert fit.tree.distance(0, 60) == fit.tree.distance(0, 61) == fit.tree.distance(7, 62) == 0


@pytest.mark.parametrize("points", [2, 3, 4, 9])
def test_bme_recovers_a_tree_metric(points):
    matrix = nx.floyd_warshall_numpy(nx.random_labeled_tree(points, seed=0)) * 1.5
    fit = gl.fit_tree(gl.read(matrix, kind="distances"), method="bme", root="midpoint")
    np.testing.assert_allclose(fit.pairwise(), matrix, atol=1e-12)


def test_bme_with_no_time_falls_back(distances):
    with pytest.warns(gl.GeomlensWarning, match="TreeRep was used"):
        assert gl.fit_tree(distances, method="bme", time_limit=0).stopped_by == "time"


def test_ctrl_c_is_not_called_a_time_limit(distances, monkeypatch):
    monkeypatch.setattr(interruption.pressed, "is_set", lambda: True)
    with pytest.warns(gl.GeomlensWarning, match="Ctrl-C"):
        fit = gl.fit_tree(distances, method="bme")
    assert fit.stopped_by == "interrupt" and "time limit" not in " ".join(fit.notes)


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


@pytest.mark.parametrize("factor", [1, 10, 0.1])
def test_a_large_matrix_is_searched_for_a_typo_but_not_for_noise(factor, monkeypatch):
    searched = []
    monkeypatch.setattr("geomlens.outliers.view._corrections", lambda *_: searched.append(True))
    matrix = dirty["sequences"](np.random.default_rng(0), 400)
    other = np.argsort(matrix[5])[200]
    matrix[5, other] = matrix[other, 5] = factor * matrix[5, other]
    assert "not a metric" in " ".join(gl.fit_tree(matrix).notes)
    assert bool(searched) == (factor != 1)


def test_a_large_matrix_is_measured_on_a_sample_and_says_so(monkeypatch):
    matrix = dirty["sequences"](np.random.default_rng(0), 250)
    whole = gl.fit_tree(matrix)
    monkeypatch.setattr("geomlens.distances.quality._SAMPLED_POINTS", 100)
    fit = gl.fit_tree(matrix)
    assert fit.to_newick() == whole.to_newick() and whole.sampled_points is None
    assert fit.sampled_points == 100 and "in a sample of 100 points" in str(fit)
    error = float(re.search(r"error is (\S+) for the distortion", " ".join(fit.notes))[1])
    assert abs(fit.distortion - whole.distortion) < 4 * error < 0.3 * whole.distortion
    source, target, given, path, _ = fit.worst_pairs.iloc[0]
    assert (given, path) == pytest.approx(
        (matrix[int(source), int(target)], fit.tree.distance(source, target))
    )


@pytest.mark.parametrize("typo", [False, True])
def test_heavy_noise_with_gaps_starts_no_search_but_a_typo_in_it_does(typo):
    rng = np.random.default_rng(0)
    matrix = dirty["with_noise"](dirty["tips"](rng, 400), 0.15, rng)
    matrix[0, 1:40] = matrix[1:40, 0] = np.nan
    if typo:
        matrix[5, 9] = matrix[9, 5] = 10 * matrix[5, 9]
    with Run() as run:
        assert _checked(gl.read(matrix), run)[1] == typo


@pytest.mark.parametrize(("rows", "entries"), [(1, 0), (8, 0), (0, 30), (0, 1500)])
@pytest.mark.parametrize("factor", [1.609, 0.6])
def test_slight_faults_in_many_rows_are_not_taken_for_noise(rows, entries, factor):
    rng = np.random.default_rng(0)
    lengths = pdist(rng.random((320, 2))) * rng.lognormal(0, 0.01, 160 * 319)
    lengths[rng.choice(len(lengths), entries, replace=False)] *= factor
    scales = np.where(rng.permutation(320) < rows, factor, 1)
    with Run() as run:
        assert _checked(gl.read(squareform(lengths) * np.outer(scales, scales)), run)[1]
