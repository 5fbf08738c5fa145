import re

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform

import geomlens as gl
from geomlens.distances.neighbors import as_graph, resolve_points
from geomlens.distances.search import searches
from geomlens.distances.view import view_distances
from geomlens.runtime.run import Run


@pytest.mark.parametrize(
    ("columns", "metric"), [(2, "euclidean"), (20, "euclidean"), (3, "cosine")]
)
def test_points_get_their_nearest_neighbors_and_the_links_of_a_spanning_tree(columns, metric):
    rng = np.random.default_rng(0)
    points = np.repeat(30 * rng.normal(size=(7, columns)), 9, axis=0) + rng.normal(
        size=(63, columns)
    )
    matrix = squareform(pdist(points, metric))
    nearest = nx.Graph((i, j) for i, row in enumerate(np.argsort(matrix)[:, 1:4]) for j in row)
    groups = nx.number_connected_components(nearest)
    costs = nx.Graph()
    for i, j in zip(*np.triu_indices(63, 1), strict=True):
        costs.add_edge(i, j, weight=0 if nearest.has_edge(i, j) else matrix[i, j])
    expected = nx.compose(nearest, nx.minimum_spanning_tree(costs))

    with Run() as run:
        graph = resolve_points(gl.read(points, neighbors=3, metric=metric), run)
    assert groups > 1
    assert set(zip(graph.sources, graph.targets, strict=True)) == {
        tuple(sorted(edge)) for edge in expected.edges
    }
    np.testing.assert_allclose(graph.lengths, matrix[graph.sources, graph.targets], atol=1e-12)


def test_no_neighbors_means_all_pairs():
    points = np.random.default_rng(0).random((30, 3))
    with Run() as run:
        distances = resolve_points(gl.read(points, neighbors=0), run)
    np.testing.assert_allclose(distances, squareform(pdist(points)))


def test_too_many_points_for_all_pairs_are_refused():
    with pytest.raises(gl.InputError, match="limit is 20,000"):
        gl.inspect(gl.read(np.random.default_rng(0).random((20_001, 2)), neighbors=0))


def graph_of(coordinates, *, threads=1, time_limit=None, **options):
    points = gl.Points(names=tuple(range(len(coordinates))), coordinates=coordinates, **options)
    with Run(threads=threads, time_limit=time_limit) as run:
        return resolve_points(points, run)


def lengths_to_nearest(graph, count, among=slice(None)):
    matrix = np.full((len(graph), len(graph)), np.inf)
    matrix[graph.sources, graph.targets] = matrix[graph.targets, graph.sources] = graph.lengths
    return np.sort(matrix[among][:, among])[:, :count]


def awkward_clouds():
    rng = np.random.default_rng(0)
    for columns in (9, 300):
        cloud = rng.normal(size=(500, columns))
        yield f"plain {columns}", cloud
        yield f"far groups {columns}", cloud + 1e7 * rng.integers(2, size=(500, 1))
        yield f"one far point {columns}", np.vstack([cloud * 1e-20, cloud[:1] * 1e20])
        yield f"duplicates {columns}", cloud[rng.integers(20, size=500)]
        yield f"ties {columns}", np.sign(cloud)


@pytest.mark.parametrize("cloud", [pytest.param(each, id=name) for name, each in awkward_clouds()])
def test_matrix_products_find_the_exact_neighbors(cloud, monkeypatch):
    monkeypatch.setattr(searches, "_LEAST_PRODUCT_WORK", 0)
    graph = graph_of(cloud, neighbors=7)
    firsts = np.unique(cloud, axis=0, return_index=True)[1]
    expected = np.sort(squareform(pdist(cloud[firsts])))[:, 1:8]
    np.testing.assert_allclose(lengths_to_nearest(graph, 7, firsts), expected, rtol=1e-12)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation", "braycurtis"])
@pytest.mark.parametrize("neighbors", [4, 150])
def test_other_metrics_agree_with_scipy(metric, neighbors, monkeypatch):
    monkeypatch.setattr(searches, "_LEAST_PRODUCT_WORK", 0)
    cloud = np.random.default_rng(0).random((300, 20))
    found = lengths_to_nearest(graph_of(cloud, metric=metric, neighbors=neighbors), neighbors)
    np.testing.assert_allclose(
        found, np.sort(squareform(pdist(cloud, metric)))[:, 1 : neighbors + 1]
    )


@pytest.mark.filterwarnings("ignore:The neighbors are approximate")
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_the_index_reports_its_recall_and_repeats_on_any_threads(metric, monkeypatch):
    for name, value in ("MOST_EXACT", 0), ("_LEAST_PRODUCT_WORK", 0), ("_MOST_SCANNED", 500):
        monkeypatch.setattr(searches, name, value)
    cloud = np.random.default_rng(0).normal(size=(1500, 12))
    one, three = (graph_of(cloud, metric=metric, threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.lengths, three.lengths)
    true = np.sort(squareform(pdist(cloud, metric)))[:, 1:16]
    # The graph is symmetric, so it also holds what the other end of a pair found.
    in_graph = (lengths_to_nearest(one, 15) <= true[:, -1:] + 1e-9).mean()
    stated = float(re.search(r"found ([\d.]+)%", one.notes[-1])[1]) / 100
    assert 0.6 < stated < in_graph < min(stated + 0.15, 1)
    exact = graph_of(cloud, metric=metric, exact_neighbors=True)
    np.testing.assert_allclose(lengths_to_nearest(exact, 15), true)
    assert "approximate" not in exact.notes[-1]


@pytest.mark.parametrize(("size", "columns"), [(600, 30), (2000, 30), (5000, 3)])
def test_no_time_gives_a_connected_graph_and_says_so(size, columns):
    cloud = np.random.default_rng(0).normal(size=(size, columns))
    with pytest.warns(gl.GeomlensWarning, match="cut short by the time limit"):
        graph = graph_of(cloud, time_limit=0)
    assert nx.is_connected(nx.Graph(zip(graph.sources, graph.targets, strict=True)))
    gaps = cloud[graph.sources] - cloud[graph.targets]
    np.testing.assert_allclose(graph.lengths, np.linalg.norm(gaps, axis=1))


@pytest.mark.parametrize(("metric", "value"), [("cosine", 0), ("correlation", 0.1)])
def test_a_point_without_a_direction_is_named(metric, value):
    cloud = np.random.default_rng(0).random((30, 20))
    cloud[7] = value
    with pytest.raises(gl.InputError, match=f"{metric} distance between 7 and 0 is undefined"):
        graph_of(cloud, metric=metric)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_cosine_distances_hold_in_any_unit(unit):
    cloud = np.random.default_rng(0).random((30, 20))
    plain, scaled = (graph_of(each, metric="cosine") for each in (cloud, cloud * unit))
    np.testing.assert_allclose(scaled.lengths, plain.lengths)


@pytest.mark.parametrize(
    ("columns", "metric"), [(3, "euclidean"), (30, "cosine"), (30, "canberra")]
)
def test_an_overdue_search_leaves_true_lengths_and_direct_distances(columns, metric, no_grace):
    cloud = np.random.default_rng(0).normal(size=(300, columns))[np.arange(320) % 300]
    points = gl.read(cloud, metric=metric, neighbors=5)
    with Run(time_limit=0) as run, pytest.warns(gl.GeomlensWarning, match="cut short"):
        view = view_distances(points, run)
    graph = view.data
    assert nx.is_connected(nx.Graph(zip(graph.sources, graph.targets, strict=True)))
    true = squareform(pdist(cloud, metric))
    np.testing.assert_allclose(graph.lengths, true[graph.sources, graph.targets], atol=1e-12)
    np.testing.assert_allclose(view.rows(np.arange(3, dtype=np.int32), run), true[:3], atol=1e-12)


@pytest.mark.filterwarnings("ignore:The search for neighbors")
def test_without_time_for_all_pairs_distances_are_still_direct(no_grace):
    cloud = np.random.default_rng(0).normal(size=(4000, 3))
    points = gl.read(cloud, neighbors=0)
    with Run(time_limit=0) as run, pytest.warns(gl.GeomlensWarning, match="all pairs of 4,000"):
        rows = view_distances(points, run).rows(np.arange(3, dtype=np.int32), run)
    assert run.stopped_by == "time"
    np.testing.assert_allclose(rows, cdist(cloud[:3], cloud))


def test_a_matrix_joins_each_point_to_its_nearest_known_ones_with_ties_by_order():
    rng = np.random.default_rng(0)
    matrix = squareform(np.where(rng.random(4950) < 0.9, np.nan, rng.integers(1, 4, 4950)))
    with Run() as run:
        graph = as_graph(gl.Distances(names=tuple(range(100)), matrix=matrix), run)
    nearest = np.argsort(matrix, kind="stable")[:, 1:6]
    expected = {(min(i, j), max(i, j)) for i in range(100) for j in nearest[i] if matrix[i, j] > 0}
    assert list(zip(graph.sources, graph.targets, strict=True)) == sorted(expected)


@pytest.mark.parametrize("job", [gl.repair, gl.forman_ricci, gl.growth_score])
def test_a_job_about_the_pairs_takes_no_others_for_lack_of_time(job, no_grace):
    points = gl.read(np.random.default_rng(0).normal(size=(4000, 3)), neighbors=0)
    with pytest.raises(gl.InputError, match="Allow more time"):
        job(points, time_limit=0)
