import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import spearmanr

import geomlens as gl
from geomlens.embedding import maps
from geomlens.fitting.losses import tsne
from geomlens.spaces.layouts import Shape
from model_spaces import ball_distances


@pytest.mark.parametrize("sign", [0.0, 1.0, -1.0])
def test_cells_give_nearly_the_forces_of_all_pairs(sign):
    rng, radius = np.random.default_rng(0), 12.0
    points = rng.normal(size=(1000, 3)) * [sign > 0, 20, 20] * [20, 1, 1]
    if sign > 0:
        points *= radius / np.linalg.norm(points, axis=1, keepdims=True)
    elif sign < 0:
        points[:, 0] = np.sqrt(radius**2 + (points**2).sum(axis=1))
    cells, found = tsne.cells_of(points / radius, Shape((2,), (sign,))), np.empty((1000, 4))
    tsne.summarize(points, sign, cells)
    tsne.repel(points, sign, cells, len(cells.firsts) // 2, len(cells.firsts), found)
    gaps = points[:, None] - points
    affinities = 1 / (1 + (gaps**2 * [sign, 1, 1]).sum(axis=2))
    pushes = (affinities[:, :, None] ** 2 * gaps).sum(axis=1)
    np.testing.assert_allclose(found[:, 3], affinities.sum(axis=1) - 1, rtol=0.1)
    assert np.linalg.norm(found[:, :3] - pushes) < 0.02 * np.linalg.norm(pushes)


def recall(given, fitted):
    true, found = (np.argsort(each)[:, 1:16] for each in (given, fitted))
    return np.mean([np.isin(*pair).mean() for pair in zip(true, found, strict=True)])


@pytest.fixture(scope="module")
def groups():
    manifold = pytest.importorskip("sklearn.manifold")
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1100, 7)) + 2 * rng.normal(size=(6, 7))[rng.integers(6, size=1100)]
    with pytest.importorskip("threadpoolctl").threadpool_limits(1):
        peer = manifold.TSNE(max_iter=500, n_jobs=1, random_state=0).fit_transform(points)
    return points, squareform(pdist(peer))


@pytest.mark.parametrize("space", ["E2", "S2", "H2"])
def test_a_map_keeps_as_many_neighbors_and_as_much_of_the_whole_as_tsne(space, groups):
    points, peer = groups
    given, fitted = (
        cdist(points, points),
        gl.embed(points, space=space, preserve="neighbors").pairwise(),
    )
    assert recall(given, fitted) > recall(given, peer) - 0.02
    ours, theirs = (spearmanr(given[:40].ravel(), each[:40].ravel())[0] for each in (fitted, peer))
    assert ours > theirs - 0.02


def test_threads_do_not_change_a_map(monkeypatch):
    monkeypatch.setattr(maps, "_STEPS", 150)
    monkeypatch.setattr(tsne, "_LEAVES_PER_TASK", 16)
    points = np.random.default_rng(0).normal(size=(1100, 5))
    one, three = (gl.embed(points, space="H2", preserve="neighbors", threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.coordinates, three.coordinates)


def test_data_that_fits_the_plane_is_not_torn_into_clumps():
    points = np.random.default_rng(0).random((300, 2))
    result = gl.embed(cdist(points, points), space="E2", preserve="neighbors")
    assert result.mean_average_precision > 0.999 and result.distortion < 0.01


def test_the_map_of_moignards_cells_beats_the_published_one(shared):
    cells = pd.read_csv(shared / "data/points/moignard.csv.gz").iloc[:, :-1].to_numpy(float)
    published = np.loadtxt(shared / "data/points/moignard_poincare_maps.csv.gz", delimiter=",")
    disk = gl.embed(cells, space="H2", preserve="neighbors").to_poincare()
    some = np.random.default_rng(0).permutation(len(cells))[:1500]
    ours, theirs = (ball_distances(each[some], -1) for each in (disk, published))
    given = pdist(cells[some])
    assert spearmanr(given, squareform(ours))[0] > spearmanr(given, squareform(theirs))[0]
    ranks = np.argsort(np.argsort(squareform(given)))

    def intrusions(distances):
        return np.maximum(
            np.take_along_axis(ranks, np.argsort(distances)[:, 1:16], 1) - 15, 0
        ).sum()

    assert intrusions(ours) < intrusions(theirs)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("space", ["E2", "H3"])
def test_a_near_duplicate_does_not_shrink_the_map(space):
    points = np.random.default_rng(0).normal(size=(120, 3))
    plain, twinned = (
        np.median(gl.embed(each, space=space, preserve="neighbors").pairwise())
        for each in (points, np.vstack([points, points[:1] + 1e-9]))
    )
    assert twinned == pytest.approx(plain, rel=0.2)


@pytest.mark.parametrize(("space", "seed"), [("H2", 0), ("H2", 1), ("H3", 2), ("E2", 3)])
def test_a_network_with_hubs_keeps_more_neighbors_than_its_fit_to_links(space, seed):
    network = nx.powerlaw_cluster_graph(400, 3, 0.6, seed=seed)
    neighbors, links = (
        gl.embed(network, space=space, preserve=preserve, seed=seed).mean_average_precision
        for preserve in ("neighbors", "links")
    )
    assert neighbors > links
