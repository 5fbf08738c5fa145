import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist, pdist, squareform

import geomlens as gl

pytest.importorskip("sklearn")

from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import Isomap
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from geomlens.estimators import ITML, CorrelationClustering, GeometricEmbedding, MetricRepair

POINTS = np.random.default_rng(0).uniform(size=(30, 2))
CLEAN = squareform(pdist(POINTS))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [MetricRepair(), GeometricEmbedding(space="E2"), CorrelationClustering(), ITML()],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_checks_of_scikit_learn_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed == {} and len(results) > 30


def test_repair_before_isomap_undoes_a_typo():
    spoiled = CLEAN.copy()
    spoiled[0, 1] = spoiled[1, 0] = 50
    isomap = Isomap(metric="precomputed", n_neighbors=29)
    pipeline = make_pipeline(MetricRepair(), isomap)
    coordinates = pipeline.fit_transform(spoiled)
    assert np.abs(pdist(coordinates) - pdist(POINTS)).max() < 0.02
    assert np.allclose(pipeline.transform(spoiled[:5]), coordinates[:5])
    new = np.linalg.norm(POINTS - 0.5, axis=1)[None]
    assert np.array_equal(pipeline[0].transform(new), new)


def test_the_embedding_is_that_of_the_function_with_a_row_for_every_input():
    estimator = GeometricEmbedding(space="H", dim=3, metric="precomputed", random_state=4)
    expected = gl.embed(CLEAN, space="H", dim=3, seed=4).coordinates
    assert np.array_equal(estimator.fit_transform(CLEAN), expected)
    apart = scipy.sparse.block_diag([[[0.0]], CLEAN], "csr")
    assert np.isfinite(estimator.fit_transform(apart)).all()
    estimator.set_params(components="largest")
    assert np.isnan(estimator.fit_transform(apart)).any(axis=1).nonzero()[0].tolist() == [0]


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_precomputed_scores_are_clustered(form):
    scores = form([[1, 3, -2], [3, 5, 1], [-2, 1, 0]])
    estimator = CorrelationClustering(metric="precomputed")
    assert estimator.fit_predict(scores).tolist() == [0, 0, 1] and estimator.result_.cost == 1


def test_itml_distances_are_those_of_its_matrix():
    estimator = ITML().fit(POINTS, POINTS[:, 0] > 0.5)
    expected = pdist(POINTS, "mahalanobis", VI=estimator.matrix_)
    assert np.allclose(pdist(estimator.transform(POINTS)), expected)
    assert estimator.matrix_[0, 0] > 2 * estimator.matrix_[1, 1]


def test_a_frame_with_shuffled_columns_is_refused():
    frame = pd.DataFrame([[0, 1, 2], [1, 0, 2], [2, 2, 0]], list("abc"), list("abc"))
    with pytest.raises(ValueError, match="another order"):
        MetricRepair().fit(frame[list("bac")])


@pytest.mark.parametrize("form", ["neighbors", "direct", "dense", "sparse"])
def test_new_points_are_placed_where_they_belong(form):
    points = np.random.default_rng(1).uniform(size=(130, 2))
    truth = squareform(pdist(points))
    given = {"dense": truth, "sparse": scipy.sparse.csr_array(truth * (truth < 0.35))}.get(form)
    if given is None:
        estimator = GeometricEmbedding(space="E2", neighbors=0 if form == "direct" else 15)
        known, mixed = points[:120], points[115:]
    else:
        estimator = GeometricEmbedding(space="E2", metric="precomputed")
        known, mixed = given[:120, :120], given[115:, :120]
    fitted = estimator.fit_transform(known)
    placed = estimator.transform(mixed)
    assert np.array_equal(placed[:5], fitted[115:])
    assert np.abs(cdist(placed[5:], fitted) - truth[120:, :120]).mean() < 0.03


@pytest.mark.parametrize("preserve", ["distances", "neighbors", "links"])
def test_an_embedding_stands_before_a_classifier(preserve):
    points, classes = make_blobs(150, 6, centers=3, random_state=0)
    step = GeometricEmbedding(space="H3", preserve=preserve, coordinates="tangent")
    pipeline = make_pipeline(step, LogisticRegression()).fit(points[:100], classes[:100])
    assert pipeline.score(points[100:], classes[100:]) > 0.95 and step.embedding_.shape == (100, 3)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0), np.random.default_rng(0)])
def test_transform_repeats_under_any_random_state(state):
    estimator = GeometricEmbedding(space="E2", random_state=state).fit(POINTS)
    assert np.array_equal(estimator.transform(POINTS / 2), estimator.transform(POINTS / 2))


@pytest.mark.parametrize("metric", ["manhattan", "l1", "l2"])
def test_metrics_have_the_names_that_scikit_learn_gives_them(metric):
    distances = pairwise_distances(POINTS, metric=metric)
    space = "E2" if metric == "l2" else "M2"
    fit = GeometricEmbedding(space=space, metric=metric, neighbors=0).fit(POINTS).result_
    assert fit.pairwise() == pytest.approx(distances, abs=0.05)
    labels = CorrelationClustering(metric=metric, cutoff=0.4).fit_predict(POINTS)
    scored = CorrelationClustering(metric="precomputed").fit_predict(0.4 - distances)
    assert np.array_equal(labels, scored)
