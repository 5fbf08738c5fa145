import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

import geomlens as gl
from geomlens.embedding.packing import pack
from model_spaces import product_distances, sample, textbook

PARTS = [nx.grid_2d_graph(5, 6), nx.cycle_graph(12), nx.star_graph(4), *[nx.path_graph(2)] * 3]
GRAPH = nx.disjoint_union_all([nx.empty_graph(1), *PARTS, nx.empty_graph(2)])
HOPS = nx.floyd_warshall_numpy(GRAPH)
WITHIN = np.isfinite(HOPS) & (HOPS > 0)


def side_by_side(*matrices):
    known = block_diag(*map(np.ones_like, matrices))
    return gl.read(np.where(known, block_diag(*matrices), np.nan), kind="distances")


@pytest.mark.parametrize("space", ["E2", "S2", "H3", "E1", "S1", "S2xH2", "C3"])
def test_every_node_is_placed_and_the_distortion_is_that_within_components(space):
    fit = gl.embed(GRAPH, space=space)
    assert fit.names == tuple(GRAPH) and fit.left_out == ()
    if space == "C3":
        distances = cdist(fit.coordinates, fit.coordinates, "chebyshev")
    else:
        distances = product_distances(fit.coordinates, space, fit.curvatures)
    errors = np.abs(distances[WITHIN] / HOPS[WITHIN] - 1)
    assert fit.distortion == pytest.approx(errors.mean(), abs=1e-5)
    assert fit.distortion < (0.4 if space.endswith("1") else 0.15)
    if "may overlap" not in fit.notes[-1]:
        assert distances[np.isinf(HOPS)].min() > 1.999
    else:
        assert max(fit.curvatures) > 0


@pytest.mark.parametrize("preserve", ["distances", "balanced", "neighbors", "links"])
def test_strangers_are_infinitely_far_apart_and_never_nearest(preserve, tmp_path):
    gl.embed(GRAPH, space="H2", preserve=preserve).save(tmp_path / "fit.json")
    fit = gl.load_embedding(tmp_path / "fit.json").recentered(3)
    assert np.array_equal(np.isinf(fit.pairwise()), np.isinf(HOPS))
    assert np.isinf(fit.distances([(1, 31), (1, 2), (0, 0)])).tolist() == [True, False, False]
    nearest = fit.nearest(6)
    assert np.isfinite(HOPS[nearest["source"], nearest["target"]]).all()
    assert len(nearest) == np.minimum(WITHIN.sum(axis=1), 6).sum()
    placed = fit.transform([("x", 31), ("x", 32), ("y", 0)])
    assert np.array_equal(np.isinf(fit.pairwise(placed)), np.isinf(HOPS[[31, 0]]))
    with pytest.warns(gl.GeomlensWarning, match="z joins components"):
        fit.transform([("z", 31), ("z", 1)])


def test_small_components_do_not_change_the_fit_of_the_largest():
    graph = nx.disjoint_union_all([nx.cycle_graph(40), nx.path_graph(3), nx.empty_graph(1)])
    alone, together = gl.embed(graph, components="largest"), gl.embed(graph)
    assert alone.left_out == (40, 41, 42, 43)
    np.testing.assert_allclose(together.pairwise()[:40, :40], alone.pairwise(), atol=1e-6)
    assert len(together.plot().data) > 1
    for ask in (lambda: alone.transform([(40, 41), (41, 42)]), lambda: alone.distances([(1, 41)])):
        with pytest.raises(gl.InputError, match='components="all"'):
            ask()


def test_the_space_suits_all_large_components():
    graph = nx.disjoint_union_all([nx.balanced_tree(2, 4), *[nx.cycle_graph(24)] * 5])
    assert gl.embed(graph, components="largest").space == "H2"
    fit = gl.embed(graph, space="single")
    assert fit.space == "S2" and fit.distortion < gl.embed(graph, space="H2").distortion


def test_a_forest_is_fitted_about_as_well_as_its_trees_alone():
    trees = nx.balanced_tree(2, 5), nx.balanced_tree(3, 3)
    alone = max(gl.embed(tree, space="H2").distortion for tree in trees)
    assert gl.embed(nx.disjoint_union(*trees), space="H2").distortion < 2 * alone


@pytest.mark.parametrize(("sign", "space"), [(0, "E2"), (1, "S2"), (-1, "H2")])
def test_groups_of_a_matrix_are_fitted_exactly(sign, space):
    fit = gl.embed(side_by_side(sample(40, sign), sample(25, sign), sample(5, sign), [[0.0]]))
    assert fit.space == space and fit.distortion < 1e-3
    assert np.bincount(fit.components).tolist() == [40, 25, 5, 1]


def test_many_small_components_of_any_scale_keep_their_lengths():
    rng, edges = np.random.default_rng(0), []
    for group in range(400):
        points = rng.random((rng.integers(2, 6), 2)) * rng.lognormal()
        pairs = zip(*np.triu_indices(len(points), 1), strict=True)
        edges += [
            (f"{group}.{a}n", f"{group}.{b}n", np.hypot(*points[a] - points[b])) for a, b in pairs
        ]
    fit = gl.embed(edges, space="E2", weights="length")
    fitted = fit.distances([edge[:2] for edge in edges])
    assert np.abs(fitted / [edge[2] for edge in edges] - 1).mean() < 0.02


@pytest.mark.parametrize("pair", [(31, 37), (44, 45)])
def test_pair_weights_count_in_every_component(pair):
    fit = gl.embed(GRAPH, space="E2", pair_weights={pair: 1000})
    assert fit.distances([pair])[0] == pytest.approx(HOPS[pair], rel=0.02)


@pytest.mark.parametrize(
    "job",
    [
        gl.fit_tree,
        gl.nearest_hyperbolic,
        lambda data, **options: gl.embed(data, via="tree", **options),
        lambda data, **options: gl.learn_metric([(1, 2)], [(1, 3)], prior=data, **options),
    ],
)
@pytest.mark.filterwarnings("ignore:The coordinates need")
def test_a_job_that_holds_one_component_asks(job):
    with pytest.raises(gl.InputError, match='components="largest"'):
        job(GRAPH)
    result = job(GRAPH, components="largest")
    assert result.names == tuple(range(1, 31)) and len(result.left_out) == len(GRAPH) - 30


@pytest.mark.parametrize("job", [gl.embed, gl.fit_tree])
@pytest.mark.parametrize("basis", ["direct", "paths", "hops"])
def test_an_error_says_what_it_was_measured_against(job, basis):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4))
    if basis != "hops":
        nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 3 for edge in graph.edges}, "length")
    given = nx.floyd_warshall_numpy(graph, weight="length")
    fit = job(given if basis == "direct" else graph)
    errors = np.abs(fit.pairwise()[given > 0] / given[given > 0] - 1)
    assert fit.distortion == pytest.approx(errors.mean())
    assert fit.to_dict()["measured_against"] == basis and basis[:3] in str(fit).splitlines()[0]
    assert ("apart in the data" in str(fit)) == (basis == "direct")


@pytest.mark.parametrize("curvature", [0, 1e-3, -0.01, -2])
@pytest.mark.parametrize("equal", [False, True])
def test_packed_balls_keep_their_gap(curvature, equal):
    radii = np.full(5, 2.0) if equal else np.random.default_rng(0).pareto(2, 300).clip(0, 3)
    lengths, angles, _ = pack(radii, 0.5, 2, curvature)
    centers = np.column_stack([np.cos(angles), np.sin(angles)])
    if curvature:
        cosine, sine = (np.cos, np.sin) if curvature > 0 else (np.cosh, np.sinh)
        reach = lengths[:, None] * abs(curvature) ** 0.5
        centers = np.hstack([cosine(reach), sine(reach) * centers])
    else:
        centers *= lengths[:, None]
    gaps = textbook(centers, curvature) - radii - radii[:, None]
    assert gaps[~np.eye(len(radii), dtype=bool)].min() > 0.5 - 1e-4


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("preserve", ["distances", "neighbors"])
def test_a_component_that_is_too_long_for_the_curvature_shrinks_and_keeps_its_order(preserve):
    graph = nx.disjoint_union(nx.barabasi_albert_graph(400, 1, seed=0), nx.path_graph(70))
    result = gl.embed(graph, space="H2", preserve=preserve)
    assert np.abs(result.coordinates).max() < 1e11
    from_one_end = result.pairwise()[400, 400:]
    assert np.corrcoef(from_one_end, np.arange(70))[0, 1] > 0.95
