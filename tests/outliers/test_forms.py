"""The form in which distances are given changes neither the suspects nor the fits, and is kept."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
dirty = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/dirty.py")))


def as_list(matrix):
    first, second = np.triu_indices(len(matrix), 1)
    return pd.DataFrame({"source": first, "target": second, "km": matrix[first, second]})


def reversed_rows(table):
    return table.assign(source=table["target"], target=table["source"])


def forms(truth, given, rng):
    table = as_list(given)
    sound = np.flatnonzero(table["km"] == as_list(truth)["km"])
    return {
        "matrix": given,
        "list": table,
        "less a few rows": table.drop(rng.choice(sound, 5, replace=False)),
        "both directions": pd.concat([table, reversed_rows(table)]).sample(frac=1, random_state=1),
        "some repeats": pd.concat([table, table.sample(frac=0.3, random_state=1)]),
    }


def pairs(table):
    return sorted(tuple(sorted(map(int, row))) for row in table[["source", "target"]].to_numpy())


def with_extra_zeros(truth, count, rng):
    """Each on two points of its own."""
    given = truth.copy()
    first, second = rng.permutation(len(truth))[: 2 * count].reshape(2, -1)
    given[first, second] = given[second, first] = 10 * truth[first, second] + truth.mean()
    return given, sorted(zip(np.minimum(first, second), np.maximum(first, second), strict=True))


@pytest.mark.parametrize("make", [dirty.globe, dirty.tips, dirty.travel_times])
def test_every_form_gives_the_same_suspects(make, rng):
    truth = make(rng, 50)
    given, typos = with_extra_zeros(truth, 6, rng)
    for form, data in forms(truth, given, rng).items():
        assert pairs(gl.audit(data).suspects) == typos, form


def test_fits_set_typos_aside_in_every_form(rng):
    truth = dirty.globe(rng, 40)
    given = dirty.with_typos(truth, 0.02, rng)
    for form, data in forms(truth, given, rng).items():
        assert gl.embed(data, space="S2").distortion < 0.002, form
    assert gl.diagnose(as_list(given).iloc[1:]).radius == pytest.approx(6371, rel=0.002)
    truth = dirty.tips(rng, 40)
    assert gl.fit_tree(as_list(with_extra_zeros(truth, 6, rng)[0]).iloc[1:]).distortion < 0.02


def test_a_random_row_gets_a_place_and_a_mark_and_moves_no_other_point(rng):
    truth = dirty.globe(rng, 60)
    result = gl.embed(dirty.with_random_row(truth, 0, rng), space="S2")
    assert result.suspect_points == (0,) and len(result.names) == 60
    assert np.isfinite(result.coordinates).all()
    np.testing.assert_allclose(result.pairwise()[1:, 1:], truth[1:, 1:], atol=30)


def test_a_list_keeps_its_rows_and_only_the_wrong_repeat_changes(rng, tmp_path):
    table = as_list(dirty.globe(rng, 30)).iloc[3:]
    again = reversed_rows(table.iloc[::4]).assign(km=lambda rows: rows["km"] + 1)
    table = pd.concat([again, table], ignore_index=True).astype({"km": float})
    given = table.copy()
    given.loc[7, "km"] += 50_000
    given.loc[len(again) + 1, "km"] = np.nan
    result = gl.audit(given)
    assert result.suspects.iloc[:, :3].to_numpy(float).tolist() == [given.loc[7].tolist()]
    assert result.filled == 1
    gl.write(result.distances, tmp_path / "clean.csv")
    clean = pd.read_csv(tmp_path / "clean.csv").to_numpy()
    np.testing.assert_allclose(clean, table, atol=3)
    np.testing.assert_array_equal(
        *(np.delete(each, [7, len(again) + 1], 0) for each in (clean, table))
    )


def test_an_asymmetric_table_with_no_suspect_is_written_as_it_was(rng, tmp_path):
    names = [f"p{point}" for point in range(30)]
    matrix = (dirty.globe(rng, 30) * rng.normal(1, 0.02, (30, 30))).round()
    result = gl.audit(pd.DataFrame(matrix, names, names))
    gl.write(result.distances, tmp_path / "clean.csv")
    assert result.suspects.empty
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "clean.csv", index_col=0), matrix)


def test_in_a_sparse_graph_repeats_outvote_a_length_that_is_too_short(rng):
    ends, lengths = dirty.mesh(rng, 150)
    table = pd.DataFrame({"source": ends[0], "target": ends[1], "length": lengths})
    given = pd.concat([table, reversed_rows(table), table], ignore_index=True)
    wrong = int(np.argsort(lengths)[-60])
    given.loc[wrong, "length"] /= 100
    suspects = gl.audit(given).suspects
    assert suspects["estimate"].tolist() == pytest.approx([lengths[wrong]])
    fits = [gl.embed(each, space="E2").distortion for each in (given, table)]
    assert fits[0] == pytest.approx(fits[1], abs=1e-6)


def test_the_cities_less_one_row_lie_on_the_earth(shared):
    path = shared / "data/defaults/cities_less_one_row.csv"
    assert len(gl.audit(path).suspects) == 6
    assert gl.embed(path, space="S2").distortion < 1e-3
