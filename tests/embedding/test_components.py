import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import geomlens as gl
from geomlens.embedding.packing import pack
from model_spaces import product_distances, sample, textbook

pytestmark = pytest.mark.filterwarnings("ignore:To make room")
PARTS = [nx.grid_2d_graph(5, 6), nx.cycle_graph(12), nx.star_graph(4), *[nx.path_graph(2)] * 3]
GRAPH = nx.disjoint_union_all([nx.empty_graph(1), *PARTS, nx.empty_graph(2)])
HOPS = nx.floyd_warshall_numpy(GRAPH)
WITHIN = np.isfinite(HOPS) & (HOPS > 0)


@pytest.mark.parametrize("space", ["E2", "S2", "H3", "E1", "S1", "S2xH2", "C3"])
def test_every_node_is_placed_and_the_distortion_is_that_within_components(space):
    fit = gl.embed(GRAPH, space=space, components="all")
    assert fit.names == tuple(GRAPH) and fit.left_out == ()
    if space == "C3":
        distances = cdist(fit.coordinates, fit.coordinates, "chebyshev")
    else:
        distances = product_distances(fit.coordinates, space, fit.curvatures)
    assert fit.distortion == pytest.approx(
        np.abs(distances[WITHIN] / HOPS[WITHIN] - 1).mean(), abs=1e-5
    )
    assert fit.distortion < (0.4 if space.endswith("1") else 0.15)
    assert distances[np.isinf(HOPS)].min() > max(distances[HOPS == 1].max(), 1.999)


def test_the_largest_component_is_embedded_as_it_would_be_alone():
    with pytest.warns(gl.GeomlensWarning, match='components="all"'):
        alone = gl.embed(GRAPH, space="E2")
    together = gl.embed(GRAPH, space="E2", components="all")
    np.testing.assert_allclose(together.pairwise()[1:31, 1:31], alone.pairwise(), atol=1e-9)
    assert len(together.plot().data) > 1
    for ask in (lambda: alone.transform([(31, 32), (32, 33)]), lambda: alone.distances([(1, 31)])):
        with pytest.raises(gl.InputError, match='components="all"'):
            ask()


def test_a_full_sphere_grows_unless_a_line_is_added():
    matrix = np.full((46, 46), np.nan)
    matrix[:40, :40], matrix[40:45, 40:45], matrix[45, 45] = sample(40, 1), sample(5, 1) / 9, 0
    data = gl.read(matrix, kind="distances")
    with pytest.warns(gl.GeomlensWarning, match="radius of S2 grew .*S2xE1"):
        grown = gl.embed(data, space="S2", components="all")
    assert grown.pairwise()[np.isnan(matrix)].min() > np.nanmax(matrix)
    assert gl.embed(data, space="S2xE1", components="all").distortion < 0.01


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
