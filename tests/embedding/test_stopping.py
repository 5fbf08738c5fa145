"""Wherever the time ends, each kind of fit gives a sound result that says why it stopped."""

import itertools
import time

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.runtime import interruption
from model_spaces import product_distances

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

POINTS = np.random.default_rng(0).normal(size=(520, 8))
NETWORK = nx.barabasi_albert_graph(520, 2, seed=0)
GAPS = squareform(np.where(np.arange(520 * 519 // 2) % 3, pdist(POINTS), np.nan))
PARTS = nx.disjoint_union_all([nx.path_graph(size) for size in (60, 40, 20, 3, 3, 1)])
CASES = {
    **{
        f"{name}, {preserve}": (data, {"preserve": preserve, "space": "H2"})
        for name, data in (("points", POINTS), ("network", NETWORK), ("parts", PARTS))
        for preserve in ("distances", "order", "balanced", "neighbors", "links")
    },
    "gaps": (GAPS, {}),
    "search": (NETWORK, {"dim": "auto"}),
    "search by links": (NETWORK, {"preserve": "links"}),
    "hierarchy": ([(node, node // 3) for node in range(1, 520)], {"preserve": "hierarchy"}),
}


def assert_sound(result, size):
    assert len(result.names) == size and np.isfinite(result.coordinates).all()
    assert np.isfinite(result.distortion)
    radii = np.abs(result.coordinates).max(axis=1)
    some = np.argsort(radii, kind="stable")[:10]
    expected = product_distances(result.coordinates[some], result.space, result.curvatures)
    found = result.pairwise()[np.ix_(some, some)]
    linked = np.isfinite(found)
    np.testing.assert_allclose(found[linked], expected[linked], atol=0.01 * expected.max() + 1e-6)


@pytest.mark.parametrize("limit", [0, 4])
@pytest.mark.parametrize("case", CASES)
def test_a_fit_that_is_out_of_time_is_sound_and_says_so(case, limit, monkeypatch):
    # Each look at the clock takes long, so that the time ends in the midst of the work.
    ticks = itertools.count(step=0.04 if limit else 1.0)
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    monkeypatch.setattr("geomlens.distances.view._QUICK_ENTRIES", 0)
    data, options = CASES[case]
    result = gl.embed(data, time_limit=limit, threads=1, **options)
    assert_sound(result, len(data) + (case == "hierarchy"))
    assert result.stopped_by == "time"
    assert any("cut short by the time limit" in note for note in result.notes)


@pytest.mark.parametrize("case", ["points, neighbors", "network, links", "hierarchy"])
def test_ctrl_c_is_not_blamed_on_the_time_limit(case, monkeypatch, no_grace):
    looks = itertools.count()
    monkeypatch.setattr(interruption.pressed, "is_set", lambda: next(looks) > 40)
    data, options = CASES[case]
    result = gl.embed(data, **options)
    notes = " ".join(result.notes)
    assert result.stopped_by == "interrupt" and "Ctrl-C" in notes and "time limit" not in notes
