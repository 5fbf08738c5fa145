import numpy as np
import pytest
from numba import njit
from scipy.spatial.distance import cdist

from geomlens.fitting.eigen import leading_eigenpairs
from geomlens.fitting.losses.stress import Stress, descend_stress, minimize_stress
from geomlens.fitting.refine import refine
from geomlens.fitting.spectral import spectral_layout
from geomlens.runtime.run import Run
from geomlens.spaces.elementary import circular_angle, hyperbolic_angle
from geomlens.spaces.isometries import centered
from geomlens.spaces.layouts import Layout, Shape, from_model, layout_distances, to_model

CURVATURES = [-9.0, -0.5, -1e-5, 0.0, 1e-5, 0.5, 2.0]


def law_of_cosines(normal, curvature):
    if curvature == 0:
        return cdist(normal, normal)
    reach = np.linalg.norm(normal, axis=1)
    cosines = normal @ normal.T / np.outer(reach, reach)
    root = np.sqrt(complex(curvature))
    cos, sin = np.cos(root * reach), np.sin(root * reach)
    distances = np.abs(np.arccos(np.outer(cos, cos) + np.outer(sin, sin) * cosines) / root)
    return distances * (1 - np.eye(len(normal)))


def random_normal(size=12, dim=3):
    return np.random.default_rng(0).normal(scale=0.5, size=(size, dim))


def single(normal, curvature):
    return Layout(normal, Shape((normal.shape[1],), (curvature,)))


def value_and_gradient(stress, dims, unknowns):
    """What L-BFGS is told at these unknowns."""
    gradients, count = [], len(dims)

    def take_turns(search, sums):
        descend_stress(stress, 1, search, sums)
        gradients.append(search.gradient)

    start = Layout(unknowns[:-count].reshape(12, -1), Shape(dims, tuple(unknowns[-count:])))
    with Run() as run:
        return refine(take_turns, start, [(-99, 99)] * count, run, 0, 0.0)[1], gradients[0]


@njit
def angle_of(sign, sine, cosine):
    return circular_angle(sine, cosine) if sign > 0 else hyperbolic_angle(sine, cosine)


@pytest.mark.parametrize(
    ("sign", "sine", "cosine", "largest"),
    [(1, np.sin, np.cos, np.pi / 2), (-1, np.sinh, np.cosh, 40)],
)
def test_angles_match_the_library(sign, sine, cosine, largest):
    angles = np.append(np.geomspace(1e-12, largest, 999), np.linspace(0, largest, 999))
    found = [angle_of(sign, sine(angle), cosine(angle)) for angle in angles]
    np.testing.assert_allclose(found, angles, rtol=1e-14)


@pytest.mark.parametrize("curvatures", [*zip(CURVATURES), (2.0, -9.0), (-0.5, 0.0, 0.5)])
@pytest.mark.parametrize("knee", [np.inf, 0.1])
def test_stress_and_gradient_match_the_law_of_cosines_and_finite_differences(curvatures, knee):
    normal, dims = random_normal(dim=3 * len(curvatures)), (3,) * len(curvatures)
    factors = map(law_of_cosines, np.split(normal, len(curvatures), axis=1), curvatures)
    targets, weights = np.random.default_rng(1).random((2, 12, 12))
    stress, unknowns = Stress(targets, weights, knee), np.append(normal, curvatures)
    value, gradient = value_and_gradient(stress, dims, unknowns)

    errors = np.tril(weights * (np.linalg.norm(list(factors), axis=0) - targets), -1)
    losses = errors**2 if knee == np.inf else 2 * knee * (np.hypot(errors, knee) - knee)
    assert value == pytest.approx(losses.sum(), rel=1e-7)
    slopes = [
        value_and_gradient(stress, dims, unknowns + step)[0]
        - value_and_gradient(stress, dims, unknowns - step)[0]
        for step in 1e-6 * np.eye(len(unknowns))
    ]
    np.testing.assert_allclose(gradient, np.array(slopes) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("curvature", [-2.0, 1.5])
def test_a_flat_start_finds_the_curvature(curvature):
    distances = law_of_cosines(random_normal(30, 2), curvature)
    start, stress = spectral_layout(distances, 2, 0.0), Stress(distances, np.ones((30, 30)))
    with Run() as run:
        layout, _ = minimize_stress(stress, start, [(-9.0, 9.0)], run, steps=500)
        bounded, _ = minimize_stress(stress, start, [(-1.0, 1.0)], run, steps=500)
    assert layout.curvature == pytest.approx(curvature, rel=1e-5)
    assert bounded.curvature == np.sign(curvature)


@pytest.mark.parametrize("curvature", [-9.0, 0.0, 2.0])
def test_spectral_layouts_and_changes_of_coordinates_keep_exact_distances(curvature):
    layout = single(random_normal(), curvature)
    distances = law_of_cosines(layout.normal, curvature)
    moved = from_model(centered(to_model(layout), layout.shape), layout.shape)
    for same in (layout, moved, spectral_layout(distances, 3, curvature)):
        np.testing.assert_allclose(layout_distances(same), distances, atol=1e-7)


def test_close_points_far_out_in_hyperbolic_space_keep_their_distance():
    normal = np.array([[12.0, 0.0], [12.000001, 0.0]])
    assert layout_distances(single(normal, -1.0))[0, 1] == pytest.approx(1e-6, rel=1e-3)


@pytest.mark.parametrize("size", [2, 3, 40, 150])
@pytest.mark.parametrize("kind", ["random", "low rank", "repeated", "diagonal"])
def test_leading_eigenpairs_match_lapack(size, kind):
    square = np.random.default_rng(0).normal(size=(size, size))
    matrix = {
        "random": square + square.T,
        "low rank": np.outer(square[0], square[0]),
        "repeated": np.eye(size) - 1 / size,
        "diagonal": np.diag(square[0]),
    }[kind]
    values, vectors = leading_eigenpairs(matrix, 30)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1][:30], atol=1e-10)
    np.testing.assert_allclose(vectors @ matrix, values[:, None] * vectors, atol=1e-10)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(values)), atol=1e-10)
