import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform

from geomlens.diagnosis.groups import fit_groups, ward_groups


@pytest.mark.parametrize("size", [2, 5, 11, 60])
def test_the_groups_are_those_of_scipys_linkage(size):
    points = np.random.default_rng(size).normal(size=(size, 3))
    nested = ward_groups(squareform(pdist(points, "sqeuclidean")) - 7.0, 10)
    tree = linkage(points, "ward")
    for count, groups in enumerate(nested, 1):
        expected = cut_tree(tree, min(count, size)).ravel()
        assert set(groups) == set(range(min(count, size)))
        assert ((groups[:, None] == groups) == (expected[:, None] == expected)).all()


def test_values_that_follow_the_model_are_predicted_where_they_are_hidden():
    rng = np.random.default_rng(0)
    groups, reach, levels = np.arange(60) % 3, rng.normal(size=60), rng.normal(size=(3, 3))
    truth = (levels + levels.T)[np.ix_(groups, groups)] + reach[:, None] + reach
    known = squareform(rng.random(60 * 59 // 2) < 0.8)
    fitted = fit_groups(np.where(known, truth, 99.0), known, groups, 3, 30)
    np.testing.assert_allclose(fitted, truth, atol=1e-6)
