import networkx as nx
import numpy as np
import pytest
import skbio
from scipy.optimize import linprog, nnls
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.core.data import adjacency
from geomlens.distances.tree_paths import tree_rows, walk_of
from geomlens.distances.view import view_distances
from geomlens.io import load
from geomlens.paths.frontier import new_search
from geomlens.runtime.run import Run
from geomlens.trees.effort import TreeEffort
from geomlens.trees.fit import fit_view
from geomlens.trees.hops import hops_to
from geomlens.trees.joining import neighbor_joining
from geomlens.trees.losses import SQUARED, Targets
from geomlens.trees.refit import least_squares_bound, refitted
from geomlens.trees.regraft import regrafted
from geomlens.trees.treerep import treerep

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


def cloud(points, seed=0):
    return squareform(pdist(np.random.default_rng(seed).normal(size=(points, 4))))


def distances(matrix):
    return gl.read(matrix, kind="distances")


def matrix_of(branches, points):
    return tree_rows(walk_of(branches), np.arange(points), points)


def incidence(branches, points):
    """For each pair, which edges lie on its path."""
    below = np.eye(len(branches.parents), dtype=bool)[:points]
    for point in range(points):
        node = point
        while node >= 0:
            below[point, node], node = True, branches.parents[node]
    first, second = np.triu_indices(points, 1)
    return (below[first] != below[second]).astype(float)


@pytest.mark.parametrize("seed", range(30))
def test_tree_metrics_are_recovered(tree_metric, paths, seed):
    matrix = tree_metric(seed)
    plain = [(method, False) for method in ("treerep", "nj", "bme", "auto")]
    for method, refit in (*plain, ("treerep", True), ("best", True), ("auto", True)):
        tree = gl.fit_tree(distances(matrix), method=method, refit=refit, seed=seed).tree
        assert tree.lengths.min() >= 0
        np.testing.assert_allclose(tree.pairwise(), matrix, rtol=1e-9, atol=1e-12 * matrix.max())
    np.testing.assert_allclose(paths(tree), matrix, rtol=1e-9, atol=1e-12 * matrix.max())
    assert all(degree > 2 for node, degree in tree.to_networkx().degree if node not in tree.names)


def test_points_at_inner_nodes_need_no_branch_points():
    graph = nx.random_labeled_tree(40, seed=1)
    tree = gl.fit_tree(nx.floyd_warshall_numpy(graph)).tree
    assert nx.utils.edges_equal(tree.to_networkx().edges, graph.edges)


def test_a_graph_that_is_a_tree_is_returned_as_it_is():
    fit = gl.fit_tree(nx.balanced_tree(3, 3))
    assert (fit.method, fit.distortion, fit.mean_average_precision) == ("given", 0, 1)


@pytest.mark.parametrize("points", [3, 4, 5, 70, 200])
def test_neighbor_joining_gives_the_tree_of_scikit_bio(points):
    matrix = cloud(points, points)
    names = list(map(str, range(points)))
    expected = skbio.tree.nj(skbio.DistanceMatrix(matrix, names)).cophenet(names).data
    found = gl.fit_tree(matrix, method="nj", refit=False).pairwise()
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_treerep_grows_the_same_tree_from_a_graph_as_from_its_matrix(weighted):
    graph = nx.connected_watts_strogatz_graph(150, 4, 0.2, seed=0)
    lengths = np.random.default_rng(0).integers(1, 9, len(graph.edges)).tolist()
    if weighted:
        nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths, strict=True)), "length")
    with Run() as run:
        lazy, full = (
            treerep(source, np.random.default_rng(1), run)[0]
            for source in (gl.read(graph), nx.floyd_warshall_numpy(graph, weight="length"))
        )
    np.testing.assert_array_equal(lazy.parents, full.parents)
    np.testing.assert_array_equal(lazy.lengths, full.lengths)


@pytest.mark.parametrize("seed", range(3))
def test_refits_reach_the_optima_of_scipy(seed):
    matrix, points = cloud(16, seed), 16
    given, targets = squareform(matrix), Targets(np.arange(points, dtype=np.int32), matrix)
    with Run() as run:
        tree = neighbor_joining(matrix, run)
        squared = refitted(tree, targets, SQUARED, 500, run)
        relative = refitted(tree, targets, 1e-3, 2000, run)
        bounds = [
            least_squares_bound(each, matrix_of(each, points), matrix, targets, run)
            for each in (tree, squared)
        ]
    rows = incidence(tree, points)
    least = nnls(rows, given)[1]
    assert np.linalg.norm(rows @ squared.lengths - given) == pytest.approx(least, rel=1e-8)
    assert bounds[0] < least and bounds[1] == pytest.approx(least, rel=1e-4)
    slack = np.eye(len(given))
    costs = np.r_[np.zeros(rows.shape[1]), 1 / given, 1 / given]
    least = linprog(costs, A_eq=np.hstack([rows, slack, -slack]), b_eq=given).fun
    assert np.abs(rows @ relative.lengths / given - 1).sum() == pytest.approx(least, rel=2e-3)


def test_regrafting_never_raises_the_loss_and_mends_a_wrong_tree(tree_metric):
    matrix = tree_metric(3)
    points, rng = len(matrix), np.random.default_rng(0)
    with Run() as run:
        tree = neighbor_joining(cloud(points) * matrix.mean(), run)
        errors = []
        for _ in range(20):
            errors.append(np.linalg.norm(matrix_of(tree, points) - matrix))
            tree = regrafted(tree, matrix, SQUARED, 1.0, rng, run)
    assert (np.diff(errors) <= 1e-9 * errors[0]).all() and errors[-1] < 0.05 * errors[0]


def test_the_figures_are_those_of_the_returned_tree(paths):
    matrix = cloud(40)
    fits = {loss: gl.fit_tree(matrix, loss=loss) for loss in ("relative", "squared")}
    errors = {
        loss: squareform(paths(fit.tree) - matrix, checks=False) for loss, fit in fits.items()
    }
    for loss, fit in fits.items():
        assert fit.distortion == pytest.approx(np.abs(errors[loss] / squareform(matrix)).mean())
    plain = gl.fit_tree(matrix, method="nj", refit=False)
    assert fits["relative"].distortion < fits["squared"].distortion < plain.distortion
    assert np.linalg.norm(errors["squared"]) < np.linalg.norm(errors["relative"])


@pytest.mark.parametrize("method", ["bme", "best"])
def test_the_tree_depends_on_neither_threads_nor_unit(method):
    matrix = cloud(150)
    one, three = (gl.fit_tree(matrix, method=method, threads=threads) for threads in (1, 3))
    assert one.to_newick() == three.to_newick()
    assert gl.fit_tree(matrix * 2**-20, method=method).distortion == pytest.approx(
        one.distortion, rel=1e-3
    )


@pytest.mark.parametrize("apart", [0, 1e-15, 1e-12])
def test_duplicates_stay_together_and_spoil_nothing(apart):
    twice = np.repeat(np.arange(20), 2)
    same = twice[:, None] == twice
    fit = gl.fit_tree(cloud(20)[np.ix_(twice, twice)] + apart * (same - np.eye(40)))
    assert fit.pairwise()[same].max() == apart
    assert fit.distortion < 1.01 * gl.fit_tree(cloud(20)).distortion


def test_unknown_entries_are_not_fitted():
    tree = gl.fit_tree(cloud(20), loss="squared").pairwise()
    unknown = squareform(np.random.default_rng(0).random(190) < 0.3)
    assert gl.fit_tree(np.where(unknown, np.nan, tree)).distortion < 1e-3


def test_a_fit_has_no_slivers_of_edges():
    lengths = gl.fit_tree(list(nx.les_miserables_graph().edges)).tree.lengths
    assert lengths[lengths > 0].min() > 0.02


@pytest.mark.parametrize("method", ["best", "treerep", "nj", "bme"])
def test_no_time_still_gives_a_tree_and_says_so(method):
    fit = gl.fit_tree(cloud(50), method=method, time_limit=0)
    assert nx.is_tree(fit.tree.to_networkx()) and "time limit" in " ".join(fit.notes)


def test_a_large_graph_is_fitted_from_some_rows(monkeypatch):
    monkeypatch.setattr("geomlens.runtime.limits.MOST_MATRIX_POINTS", 100)
    graph = gl.read(nx.barabasi_albert_graph(400, 2, seed=0))
    with Run() as run:
        view = view_distances(graph, run)
        plain, fit = (
            fit_view(view, run, seed=0, refit=refit, effort=TreeEffort(100, 2**15, 1e9))
            for refit in (False, True)
        )
    assert fit.distortion < 0.75 * plain.distortion and "random points" in " ".join(fit.notes)


def test_treerep_out_of_work_hangs_the_rest_from_their_zones(monkeypatch):
    monkeypatch.setattr("geomlens.trees.treerep._WORK_PER_CALL", 300)
    with Run() as run:
        tree, hasty = treerep(cloud(100), np.random.default_rng(0), run, budget=1)
    assert 0 < hasty < 100 and np.isfinite(matrix_of(tree, 100)).all() and tree.lengths.min() >= 0


def test_two_points_and_bad_options():
    assert gl.fit_tree(distances([[0, 2], [2, 0]])).tree.distance(0, 1) == 2
    for option in ("method", "loss", "seed"):
        with pytest.raises(gl.InputError, match=option):
            gl.fit_tree(cloud(5), **{option: "other"})


@pytest.mark.parametrize(
    ("file", "most"), [("distances/sarich.csv", 0.0245), ("graphs/diseasome.edges", 0.072)]
)
def test_public_data_is_fitted_well(shared, file, most):
    assert gl.fit_tree(shared / "data" / file).distortion <= most


@pytest.mark.parametrize("file", ["celegans.edges", "phd.edges", "bible.csv"])
def test_no_seed_gives_a_negative_edge(shared, file):
    with Run() as run:
        graph = view_distances(load(shared / "data/graphs" / file), run).data
        for seed in range(5):
            assert treerep(graph, np.random.default_rng(seed), run)[0].lengths.min() >= 0


def test_hops_to_a_few_targets_are_those_of_networkx():
    graph = nx.barabasi_albert_graph(3000, 3, seed=0)
    nx.add_path(graph, range(2999, 3020))
    links = adjacency(gl.read(graph))
    search = new_search(links)
    rng = np.random.default_rng(0)
    for count in (1, 2, 5, 40, 1000) * 6:
        source, *targets = rng.choice(len(graph), count + 1, replace=False).astype(np.int32)
        targets = np.array([*targets, 3019], np.int32)
        found = np.empty(len(targets))
        hops_to(links, source, targets, search, found)
        expected = nx.shortest_path_length(graph, source)
        assert found.tolist() == [expected[target] for target in targets]


@pytest.mark.parametrize("method", ["best", "treerep", "nj", "bme"])
def test_no_matrix_is_made_without_the_time_for_it(method, no_grace):
    gaps = np.where(squareform(np.random.default_rng(0).random(1225) < 0.2), np.nan, cloud(50))
    for data in gaps, nx.barabasi_albert_graph(2000, 2, seed=0):
        fit = gl.fit_tree(data, method=method, time_limit=0)
        assert (fit.method, fit.stopped_by) == ("treerep", "time") and fit.distortion < 2
