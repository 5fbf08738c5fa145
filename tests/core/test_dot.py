import math

import numpy as np
import pytest

from geomlens.core.dot import dot, dot_to, sum_to


def in_eight_lanes(terms):
    whole = len(terms) - len(terms) % 8
    lanes = sum(terms[:whole].reshape(-1, 8), np.zeros(8))
    while len(lanes) > 1:
        lanes = np.add(*np.split(lanes, 2))
    return np.cumsum([*lanes, *terms[whole:]])[-1]


def test_sums_of_any_length_are_right_and_keep_their_order():
    left, right = np.random.default_rng(0).lognormal(0, 3, (2, 1003))
    for count in [*range(35), 1003]:
        products = (left * right)[:count]
        assert dot_to(count, left, right) == in_eight_lanes(products)
        assert dot(left[:count], right[:count]) == pytest.approx(math.fsum(products), rel=1e-14)
        assert sum_to(count, left) == in_eight_lanes(left[:count])


def test_strides_and_whole_numbers_change_nothing():
    left, right = np.random.default_rng(0).random(90), np.arange(30)
    assert dot(left[::-3], right) == in_eight_lanes(left[::-3] * right)
