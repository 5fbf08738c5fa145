"""One set of distances gives one answer, in whichever form it comes."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

POINTS = 40
NAMES = [f"p{point}" for point in range(POINTS)]


def in_a_plane(rng):
    points = pd.DataFrame(100 * rng.random((POINTS, 2)), NAMES, ["x", "y"])
    return points, cdist(points, points), "euclidean", "E2"


def on_the_earth(rng):
    north, east = np.arcsin(rng.uniform(-1, 1, POINTS)), rng.uniform(-np.pi, np.pi, POINTS)
    rays = np.transpose([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    points = pd.DataFrame({"lat": np.degrees(north), "lon": np.degrees(east)}, NAMES)
    return points, 2 * 6371.0088 * np.arcsin(cdist(rays, rays) / 2), "spherical", "S2"


def forms_of(matrix, wrong, rng):
    """Each form with its rows. The `wrong` pairs are in all of them, and once."""
    pairs = rng.permutation(np.transpose(np.triu_indices(POINTS, 1)))
    ends = np.array(NAMES)[pairs]
    rows = pd.DataFrame(ends, columns=["source", "target"]).assign(km=matrix[tuple(pairs.T)])
    right = rows[[frozenset(pair) not in wrong for pair in ends.tolist()]]
    again = right.tail(30).rename(columns={"source": "target", "target": "source"})
    lists = {
        "full list": rows,
        "less a few rows": rows.drop(right.index[:7]),
        "with repeats": pd.concat([rows, right.tail(50), again], ignore_index=True),
    }
    return {"matrix": (pd.DataFrame(matrix, NAMES, NAMES), rows)} | {
        name: (table, table) for name, table in lists.items()
    }


def error_of(embedding, rows, wrong=()):
    """The mean relative error over the pairs that were given, less the wrong ones."""
    fitted = pd.DataFrame(embedding.pairwise(), embedding.names, embedding.names)
    given = {frozenset((a, b)): km for a, b, km in rows[["source", "target", "km"]].to_numpy()}
    errors = [abs(fitted.at[*pair] / km - 1) for pair, km in given.items() if pair not in wrong]
    return np.mean(errors)


@pytest.mark.parametrize("typos", [0, 3])
@pytest.mark.parametrize(("make", "seed"), [(in_a_plane, 1), (on_the_earth, 2)])
def test_suspects_verdict_and_error_agree_among_the_forms(make, seed, typos):
    rng = np.random.default_rng([seed, typos])
    points, matrix, geometry, space = make(rng)
    wrong = set()
    for a, b in rng.permutation(POINTS)[: 2 * typos].reshape(-1, 2):
        matrix[a, b] = matrix[b, a] = matrix[a, b] * rng.choice([0.1, 10])
        wrong.add(frozenset((NAMES[a], NAMES[b])))
    forms = forms_of(matrix, wrong, rng)
    if not typos:
        forms["points"] = points, forms["matrix"][1]
    errors = {}
    for name, (data, rows) in forms.items():
        if name != "points":
            suspects = gl.audit(data).suspects[["source", "target"]].to_numpy().tolist()
            assert set(map(frozenset, suspects)) == wrong, name
        verdict = gl.diagnose(data)
        assert (verdict.geometry, verdict.space) == (geometry, space), name
        # A line cannot hold these distances, so there is an error to report.
        line, tree = gl.embed(data, space="E1"), gl.fit_tree(data, method="nj")
        assert line.measured_against == tree.measured_against == "direct", name
        assert line.distortion == pytest.approx(error_of(line, rows, wrong), rel=1e-6), name
        assert tree.distortion == pytest.approx(error_of(tree.tree, rows, wrong), rel=1e-6), name
        assert gl.embed(data, space=space).distortion < 1e-3, name
        errors[name] = line.distortion
    assert max(errors.values()) < 1.25 * min(errors.values()), errors


def test_the_error_is_measured_against_both_directions_and_not_their_mean():
    _, matrix, *_ = in_a_plane(np.random.default_rng(3))
    matrix *= np.where(np.tri(POINTS), 0.9, 1.1)
    apart = ~np.eye(POINTS, dtype=bool)
    rows = pd.DataFrame(np.argwhere(apart), columns=["source", "target"]).assign(km=matrix[apart])
    for data in (matrix, rows):
        fit = gl.embed(data, space="E2")
        assert fit.distortion == pytest.approx(np.abs(fit.pairwise()[apart] / rows.km - 1).mean())
        assert fit.distortion > 0.09
