import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import cdist, pdist, squareform

import geomlens as gl
from geomlens.embedding import keep_order
from geomlens.report.errors import error_section, sample_errors
from model_spaces import sample

pytestmark = pytest.mark.filterwarnings("error::geomlens.GeomlensWarning")
BOX = np.random.default_rng(0).random((60, 3)) * [3, 2, 1]


def embed(data, **options):
    return gl.embed(data, preserve="order", **options)


def saturated(distances):
    return 1 - np.exp(-2 * distances / distances.mean())


def kruskal(given, fitted):
    known = np.triu(np.isfinite(given), 1)
    lengths = fitted[known][np.lexsort((fitted[known], given[known]))]
    return np.linalg.norm(lengths - isotonic_regression(lengths).x) / np.linalg.norm(lengths)


def mismatch(true, fitted):
    return np.abs(fitted / fitted.mean() - true / true.mean()).mean()


@pytest.mark.parametrize(
    ("space", "true"),
    [
        ("E2", sample(40, 0)),
        ("S2", sample(40, 1)),
        ("H2", sample(40, -1)),
        ("M3", cdist(BOX, BOX, "cityblock")),
        ("S2xE2", np.hypot(sample(60, 1), sample(60, 0))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_order_alone_gives_back_the_distances_and_the_space(space, true):
    fit = embed(saturated(true), space="single" if len(true) == 40 else space)
    assert fit.space == space and fit.stress < 0.005
    assert mismatch(true, fit.pairwise()) < 0.02


@pytest.mark.parametrize("kind", ["ratings", "ceiling", "gaps"])
def test_ties_and_unknown_entries_do_not_bend_the_layout(kind):
    true = cdist(BOX, BOX)
    unknown = squareform(np.random.default_rng(0).random(len(pdist(BOX))) < 0.5)
    given = {
        "ratings": np.ceil(7 * true / true.max()),
        "ceiling": np.minimum(true, 1.2),
        "gaps": np.where(unknown, np.nan, true**3),
    }[kind]
    assert mismatch(true, embed(given, space="E3").pairwise()) < 0.05


def test_the_stress_is_kruskals_and_depends_on_the_order_alone():
    given = cdist(BOX, BOX).round(1)
    fit, again = embed(given, space="E2"), embed(given**3, space="E2", threads=1)
    assert fit.stress == pytest.approx(kruskal(given, fit.pairwise())) and fit.stress > 0.02
    assert mismatch(fit.pairwise(), again.pairwise()) < 1e-6
    assert f"stress of {fit.stress:.3f}" in str(fit)
    shepard = error_section(fit, sample_errors(fit))
    assert shepard.title == "Shepard plot" and fit.disparities["embedded"].is_monotonic_increasing


@pytest.mark.parametrize("entries", [2**22, 200_000, 50_000])
def test_points_beyond_the_landmarks_keep_the_order(entries, monkeypatch):
    monkeypatch.setattr(keep_order, "ORDER_ENTRIES", entries)
    true = sample(520, 0)
    fit = embed(saturated(true), space="E2")
    assert fit.stress < 0.005 and mismatch(true, fit.pairwise()) < 0.01
    assert any("random points" in note for note in fit.notes) == (entries < 520**2)


def test_a_saved_fit_places_new_points_by_their_dissimilarities(tmp_path):
    true, path = cdist(BOX, BOX), tmp_path / "fit.json"
    given = saturated(true)
    fit = embed(given[:50, :50], space="E3")
    fit.save(path)
    loaded = gl.load_embedding(path)
    assert str(loaded) == str(fit)
    assert mismatch(true[50:, :50], loaded.pairwise(loaded.transform(given[50:, :50]))) < 0.01
    with pytest.warns(gl.GeomlensWarning, match="could not be placed well"):
        loaded.transform(100 * given[50:, :50])
    stored = json.loads(path.read_text())
    stored["disparities"]["given"].reverse()
    path.write_text(json.dumps(stored))
    with pytest.raises(gl.InputError, match="disparities are not valid"):
        gl.load_embedding(path)


def test_components_are_measured_together():
    graph = nx.disjoint_union(nx.grid_2d_graph(5, 6), nx.cycle_graph(20))
    fit = embed(graph, space="E2")
    assert fit.stress == pytest.approx(kruskal(nx.floyd_warshall_numpy(graph), fit.pairwise()))


NOISE = np.random.default_rng(0).random(780)


@pytest.mark.parametrize(
    ("given", "space"),
    [
        (NOISE, "E2"),
        (NOISE, "H2"),
        (np.minimum(10 * NOISE, 1), "E2"),
        (np.ones(66), "E2"),
        (pdist(BOX[:4]), "E2"),
    ],
)
def test_an_order_that_fixes_nothing_gets_a_warning(given, space):
    with pytest.warns(gl.GeomlensWarning, match="Shuffled values fit|shrunk to a dot"):
        embed(squareform(given), space=space)


def test_groups_that_shrink_to_dots_get_a_warning():
    points = BOX + 20 * (np.arange(60) < 30)[:, None]
    with pytest.warns(gl.GeomlensWarning, match="shrunk to a dot"):
        embed(cdist(points, points), space="E2")


def test_the_space_of_several_components_is_chosen_by_their_order():
    given = saturated(sample(40, 0))
    given[:20, 20:] = given[20:, :20] = np.nan
    assert embed(given, space="single").space == "E2"


@pytest.mark.parametrize("space", ["E2", "auto"])
def test_ekmans_colors_lie_around_a_circle(shared, space):
    fit = embed(shared / "data/distances/ekman.csv", space=space)
    x, y = fit.to_tangent().T
    turns = np.diff(np.unwrap(np.arctan2(y, x)))
    assert (turns * turns.sum() > 0).all() and 4.5 < abs(turns.sum()) < 2 * np.pi


@pytest.mark.parametrize("name", ["ekman", "GlobalPatterns_bray"])
def test_the_stress_is_no_higher_than_scikit_learns(shared, name):
    manifold = pytest.importorskip("sklearn.manifold")
    given = pd.read_csv(shared / f"data/distances/{name}.csv", index_col=0).to_numpy()
    points, _ = manifold.smacof(given, metric=False, n_init=4, random_state=0)
    assert embed(given, space="E2").stress <= kruskal(given, cdist(points, points)) + 1e-6


def test_several_components_choose_their_space_by_order_too():
    given = saturated(squareform(pdist(BOX[:40, :2])))
    given[:20, 20:] = given[20:, :20] = np.nan
    fit = embed(given)
    assert fit.space == "E2" and kruskal(given, fit.pairwise()) < 0.02
