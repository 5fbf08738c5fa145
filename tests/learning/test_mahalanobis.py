import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

import geomlens as gl
from geomlens.learning.mahalanobis import _limits


def hidden_classes(count, seed=0):
    """Three classes apart along one direction, which seven noisy ones hide."""
    rng = np.random.default_rng(seed)
    classes, points = rng.integers(3, size=count), 5 * rng.normal(size=(count, 8))
    points[:, 0] = classes + 0.1 * rng.normal(size=count)
    return points @ np.linalg.qr(rng.normal(size=(8, 8)))[0], classes


def nearest_neighbor_accuracy(points, classes):
    return np.mean(classes[KDTree(points).query(points, [2])[1][:, 0]] == classes)


def test_classes_come_apart_also_for_new_points():
    points, classes = hidden_classes(600)
    result = gl.learn_mahalanobis(points[:300], classes=classes[:300])
    assert result.stopped_by is None
    assert nearest_neighbor_accuracy(points[300:], classes[300:]) < 0.6
    assert nearest_neighbor_accuracy(result.transform(points[300:]), classes[300:]) > 0.95
    expected = pdist(points[:9], "mahalanobis", VI=result.matrix)
    np.testing.assert_allclose(pdist(result.transform(points[:9])), expected)


def test_pairs_reach_the_minimum_that_a_general_optimizer_finds():
    rng = np.random.default_rng(0)
    points, pairs = rng.normal(size=(30, 3)), rng.permutation(30).reshape(-1, 2)
    result = gl.learn_mahalanobis(
        points, similar=pairs[:7], dissimilar=pairs[7:], prior=np.eye(3), slack=2, tol=1e-10
    )
    near, far = _limits(points - points.mean(axis=0), np.random.default_rng(0))
    assert [near, far] == pytest.approx(np.percentile(pdist(points) ** 2, [5, 95]), rel=0.1)

    def cost(entries):
        root = entries.reshape(3, 3)
        lengths = np.sum(((points[pairs[:, 0]] - points[pairs[:, 1]]) @ root) ** 2, axis=1)
        ratios = np.r_[np.maximum(lengths[:7] / near, 1), np.minimum(lengths[7:] / far, 1)]
        divergence = np.sum(root**2) - 2 * np.linalg.slogdet(root)[1] - 3
        return divergence + 2 * np.sum(ratios - np.log(ratios) - 1)

    best = minimize(cost, np.eye(3).ravel())
    root = best.x.reshape(3, 3)
    np.testing.assert_allclose(result.matrix, root @ root.T, atol=1e-4)
    assert result.history.lower_bound.iloc[-1] == pytest.approx(best.fun)


def test_the_units_of_the_columns_do_not_matter():
    points, classes = hidden_classes(100)
    scaled = points * 10.0 ** np.linspace(-6, 6, 8)
    plain, other = (gl.learn_mahalanobis(x, classes=classes).transform(x) for x in (points, scaled))
    np.testing.assert_allclose(pdist(other), pdist(plain), rtol=1e-6)


def test_identical_points_and_constant_columns_do_no_harm():
    points, classes = hidden_classes(60)
    points = np.column_stack([np.tile(points, (2, 1)), np.ones(120)])
    for evidence in (
        {"classes": np.r_[classes, (classes + 1) % 3]},
        {"similar": [(0, 60), (1, 2)], "dissimilar": [(1, 61), (3, 4)]},
    ):
        result = gl.learn_mahalanobis(points, **evidence)
        assert result.stopped_by is None and np.linalg.eigvalsh(result.matrix).min() > 0


def test_a_column_of_numbers_can_hold_the_classes():
    points, classes = hidden_classes(80)
    table = pd.DataFrame(points, columns=list("abcdefgh"))
    table.insert(0, "grade", classes)
    result = gl.learn_mahalanobis(table, classes="grade")
    expected = gl.learn_mahalanobis(points, classes=classes).transform(points)
    np.testing.assert_allclose(result.transform(table), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either classes"),
        ({"classes": [0, 1]}, "one label for each of the 20"),
        ({"classes": [0] * 20}, "two or more classes"),
        ({"classes": "kind"}, "no column of labels named kind"),
        ({"similar": [(0, 20)]}, "20, which is not in the data"),
        ({"similar": [(0, 1)], "prior": -np.eye(8)}, "positive definite"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.learn_mahalanobis(hidden_classes(20)[0], **options)


def test_pandas_labels_are_matched_by_name():
    points, classes = hidden_classes(80)
    table = pd.DataFrame(points, columns=list("abcdefgh"))
    result = gl.learn_mahalanobis(table, classes=pd.Series(classes)[::-1])
    expected = gl.learn_mahalanobis(points, classes=classes).transform(points)
    np.testing.assert_allclose(result.transform(table[list("hgfedcba")]), expected)


def test_the_share_of_ordered_pairs_is_the_area_under_the_roc_curve():
    points = np.random.default_rng(0).normal(size=(40, 4))
    pairs = np.transpose(np.triu_indices(40, 1))
    differ = np.diff(points[pairs, 0] > 0).ravel()
    model = gl.learn_mahalanobis(points, similar=pairs[~differ], dissimilar=pairs[differ])
    for share, placed in [
        (model.ordered, model.transform(points)),
        (model.ordered_before, points / np.ptp(points, axis=0)),
    ]:
        lengths = np.linalg.norm(np.diff(placed[pairs], axis=1), axis=2).ravel()
        assert share == pytest.approx(roc_auc_score(differ, lengths))
    assert model.ordered > model.ordered_before
