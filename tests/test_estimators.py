import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import pdist, squareform

import geomlens as gl

pytest.importorskip("sklearn")

from sklearn.manifold import Isomap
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
    with pytest.warns(gl.GeomlensWarning, match="largest of 2 components"):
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
