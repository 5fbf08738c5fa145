import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
ROOT = Path(__file__).parents[2]
dirty = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/dirty.py")))


def places(result):
    return result.suspects["source"].to_numpy(int), result.suspects["target"].to_numpy(int)


def check(truth, given, precision, recall, within=None):
    """Hold the audit of `given` to these figures. `within` is an error and a share of estimates."""
    result = gl.audit(given)
    suspects, true = result.suspects, truth[places(result)]
    np.testing.assert_array_equal(suspects["given"], given[places(result)])
    found = np.count_nonzero(suspects["given"] != true)
    assert found >= precision * len(suspects)
    assert found >= recall * np.count_nonzero(np.abs(given - truth) > 1e-9) / 2
    assert np.mean((suspects["low"] <= true) & (true <= suspects["high"])) >= 0.95
    if within:
        assert np.mean(np.abs(suspects["estimate"] / true - 1) <= within[0]) >= within[1]
    return result


def test_the_example_lists_its_typos_and_changes_nothing_else():
    script = runpy.run_path(str(ROOT / "examples/make_cities.py"))
    result = gl.audit(ROOT / "examples/cities.csv")
    expected = pd.read_csv(ROOT / "examples/cities.csv", index_col=0).astype(float)
    assert list(result.suspects) == ["source", "target", "given", "estimate", "low", "high"]
    assert len(result.suspects) == len(script["TYPOS"])
    for source, target, _, estimate, _, _ in result.suspects.to_numpy(object):
        assert (source, target) in script["TYPOS"]
        assert estimate == pytest.approx(script["great_circle"](source, target), rel=1e-3)
        expected.loc[source, target] = expected.loc[target, source] = estimate
    np.testing.assert_array_equal(result.distances.matrix, expected)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["suspect_count"] == 6


@pytest.mark.parametrize("share", [0.01, 0.3])
@pytest.mark.parametrize("make", [dirty.globe, dirty.hyperbolic, dirty.tips])
def test_gross_errors_are_found_and_estimated(make, share, rng):
    truth = make(rng)
    result = check(truth, dirty.with_typos(truth, share, rng), 0.99, 0.97, (0.02, 0.97))
    assert make is dirty.globe or result.noise == pytest.approx(0.005, rel=0.3)


def test_slight_errors_are_found_on_precise_data(rng):
    truth = dirty.globe(rng)
    check(truth, dirty.with_typos(truth, 0.01, rng, slight=True), 0.99, 0.97, (0.01, 0.98))


def test_where_no_space_fits_the_triangles_lead(rng):
    truth = dirty.travel_times(rng)
    check(truth, dirty.with_typos(truth, 0.1, rng), 0.99, 0.95, (0.1, 0.9))


def test_public_tables(shared, rng):
    cities, roads = dirty.read_cities(shared / "data"), dirty.read_roads(shared / "data")
    check(cities, dirty.with_typos(cities, 0.15, rng), 0.99, 0.99, (0.01, 0.98))
    check(roads, dirty.with_typos(roads, 0.15, rng), 0.95, 0.9, (0.1, 0.82))
    assert gl.audit(cities).suspects.empty and len(gl.audit(roads).suspects) < 0.005 * 7140


RIGHT = {make.__name__: make for make in dirty.MODELLED + dirty.ROUGH} | dirty.AWKWARD
# On these, an entry is listed now and then: see the limits in docs/methods/audit.md.
del RIGHT["sparse cosines"], RIGHT["cosines"], RIGHT["far out"]


@pytest.mark.parametrize("kind", RIGHT)
def test_right_entries_and_mere_noise_are_not_accused(kind, rng):
    given = RIGHT[kind](rng, 70)
    result = gl.audit(gl.read(given, kind="distances"))
    assert result.suspects.empty and not result.suspect_points
    known = ~np.isnan(given)
    np.testing.assert_allclose(result.distances.matrix[known], given[known], rtol=1e-12)


def test_ranges_are_the_tightest_that_the_other_triangles_allow(rng):
    truth = squareform(pdist(rng.random((40, 3))))
    others = dirty.with_typos(truth, 0.05, rng)
    result = gl.audit(others)
    first, second = places(result)
    others[first, second] = others[second, first] = np.nan
    np.fill_diagonal(others, np.nan)
    low = np.nanmax(np.abs(others[first] - others[second]), axis=1)
    high = np.nanmin(others[first] + others[second], axis=1)
    assert len(first) >= 37
    np.testing.assert_allclose(result.suspects[["low", "high"]].T, [low, high], atol=1e-4)


@pytest.mark.parametrize("factor", [1.609, 0.001])
@pytest.mark.parametrize("make", [dirty.globe, dirty.tips, dirty.travel_times])
def test_a_row_in_another_unit_is_one_suspect_point(make, factor, rng):
    truth = make(rng, 60)
    given = truth.copy()
    given[7] *= factor
    given[:, 7] *= factor
    result = gl.audit(given)
    assert result.suspect_points == (7,) and result.suspects.empty
    assert result.point_factors == pytest.approx((factor,), rel=0.03)
    np.testing.assert_allclose(result.distances.matrix, truth, rtol=0.03)
    assert "The distances of 7 are about" in str(result)


def test_a_row_in_another_unit_on_one_side_or_in_part(rng):
    truth = dirty.globe(rng, 40)
    one_side, in_part = truth.copy(), truth.copy()
    one_side[3] *= 1.609
    in_part[3, 4:] = in_part[4:, 3] = 1.609 * truth[3, 4:]
    for given in (one_side, in_part):
        result = gl.audit(given)
        assert result.suspect_points == (3,) and result.suspects.empty
        np.testing.assert_allclose(result.distances.matrix, truth, rtol=1e-3)


def test_a_row_that_could_pass_for_a_far_point_is_named(rng):
    given = dirty.communities(rng, 60)
    given[5] *= 10
    given[:, 5] *= 10
    result = gl.audit(given)
    assert result.suspect_points == (5,) and result.suspects.empty


@pytest.mark.parametrize("make", [dirty.globe, dirty.tips])
def test_a_random_row_is_named_and_kept(make, rng):
    given = dirty.with_random_row(make(rng, 60), 0, rng)
    result = gl.audit(given)
    assert result.suspect_points == (0,) and np.isnan(result.point_factors[0])
    assert result.suspects.empty
    np.testing.assert_array_equal(result.distances.matrix, given)


def test_a_point_with_many_suspects_is_named_once_and_others_are_still_corrected(rng):
    truth = dirty.globe(rng, 80)
    given = truth.copy()
    given[5, 20:35] = given[20:35, 5] = dirty.planted(truth[5, 20:35], 1, rng)
    expected = given.copy()
    given[1, 2] = given[2, 1] = 10 * truth[1, 2]
    result = gl.audit(given)
    assert result.suspect_points == (5,) and list(zip(*places(result), strict=True)) == [(1, 2)]
    np.testing.assert_allclose(result.distances.matrix, expected, atol=2)


def test_isolates_with_missing_bases_are_named_and_no_count_is_changed(shared):
    given = gl.read(shared / "data/distances/kleb_snp.csv.gz")
    result = gl.audit(given)
    assert {"PCMP_H2", "PCMP_H450"} <= set(result.suspect_points) and len(result.suspects) < 10
    np.testing.assert_array_equal(result.distances.matrix, given.matrix)


@pytest.mark.parametrize(("code", "share"), [(999999, 0.3), (0, 0.5)])
@pytest.mark.parametrize("make", [dirty.globe, dirty.hyperbolic, dirty.travel_times])
def test_a_code_for_all_far_pairs_is_found(make, code, share, rng):
    truth = make(rng, 60)
    is_far = truth > np.quantile(truth, 1 - share)
    result = gl.audit(np.where(is_far, code, truth))
    assert (result.suspects["given"] == code).sum() == is_far.sum() / 2
    assert len(result.suspects) < 1.02 * is_far.sum() / 2
    assert np.nanmedian(np.abs(result.suspects["estimate"] / truth[places(result)] - 1)) < 0.05


def test_a_table_too_small_for_a_model(rng):
    truth = dirty.globe(rng, 8)
    typo = truth.copy()
    typo[2, 5] = typo[5, 2] = 100_000
    result = check(truth, typo, 1, 1)
    assert result.method == "triangles" and result.suspects["estimate"].isna().all()
    assert "is inconsistent" in str(result) and "should be" not in str(result)
    np.testing.assert_array_equal(result.distances.matrix, typo)
    assert gl.audit(dirty.with_row_times(truth, 3, 0.001)).suspect_points == (3,)


@pytest.mark.parametrize("call", [gl.audit, lambda data: gl.analyze(data).audit])
def test_both_sides_of_an_asymmetric_matrix_are_judged(call, rng):
    truth = dirty.globe(rng, 40)
    given = truth.copy()
    given[3, 9] *= 10
    given[20, 4] /= 10
    given[5, 6], given[6, 5] = 3 * truth[5, 6], 7 * truth[5, 6]
    with pytest.warns(gl.GeomlensWarning, match="not symmetric"):
        result = call(given)
    assert sorted(zip(*places(result), strict=True)) == [(3, 9), (5, 6), (6, 5), (20, 4)]
    np.testing.assert_array_equal(result.suspects["given"], given[places(result)])
    np.testing.assert_allclose(result.distances.matrix, truth, atol=1)
    assert result.distances.matrix[3, 9] == truth[3, 9] and result.checked == 780


def test_directions_that_are_far_apart_are_never_averaged_in_silence(rng):
    spots = rng.random((60, 2))
    windy = squareform(pdist(spots)) * (1 + 0.15 * np.sign(spots[:, :1] - spots[:, 0]))
    windy[2, 7] *= 10
    result = gl.audit(windy)
    assert list(zip(*places(result), strict=True)) == [(2, 7)] and result.noise < 0.01
    undecided = gl.audit([[0, 10, 50], [90, 0, 55], [50, 55, 0]]).suspects
    assert sorted(undecided["given"]) == [10, 90] and undecided["estimate"].isna().all()


@pytest.mark.parametrize("make", [dirty.globe, dirty.tips])
def test_gaps_are_filled_from_the_model(make, rng):
    truth = make(rng, 80)
    given = dirty.with_gaps(dirty.with_typos(truth, 0.05, rng), 0.3, rng)
    result, gaps = check(truth, given, 0.99, 0.95), np.isnan(given)
    errors = np.abs(result.distances.matrix[gaps] / truth[gaps] - 1)
    # Nothing else fixes the distance between two sibling tips.
    assert 2 * result.filled == np.isfinite(errors).sum() > 0.93 * gaps.sum()
    assert np.mean(errors[np.isfinite(errors)] < 0.02) > 0.95


def test_gaps_that_no_model_predicts_stay_gaps(rng):
    unrelated = dirty.with_gaps(squareform(rng.uniform(1, 2, 780)), 0.2, rng)
    hinged = squareform(pdist(rng.random((61, 2))))
    hinged[:30, 31:] = hinged[31:, :30] = np.nan
    for given in (unrelated, hinged):
        result = gl.audit(gl.read(given, kind="distances"))
        assert not result.filled
        np.testing.assert_array_equal(result.distances.matrix, given)


@pytest.mark.parametrize("value", [0, -3000, 100_000, 999999, 1e200])
def test_codes_and_absurd_entries_are_suspects(value, rng):
    truth = dirty.globe(rng, 30)
    given = truth.copy()
    given[1, 2] = given[2, 1] = value
    check(truth, given, 1, 1, (0.001, 1))


def test_each_component_gets_its_own_model(rng):
    truth = np.full((60, 60), np.nan)
    truth[:40, :40], truth[40:, 40:] = dirty.between(rng.random((40, 2))), dirty.globe(rng, 20)
    given = truth.copy()
    slight = int(truth[2, :40].argmax())
    given[2, slight] = given[slight, 2] = 0.8 * truth[2, slight]
    given[45, 50] = given[50, 45] = 90_000
    result = check(truth, given, 1, 1, (0.01, 1))
    assert result.noise < 0.001 and not result.filled


def test_zeros_between_two_batches_are_codes(rng):
    given = dirty.between(rng.random((40, 2)))
    given[:20, 20:] = given[20:, :20] = 0
    suspects = gl.audit(gl.read(given, kind="distances")).suspects
    assert len(suspects) == 400 and suspects["estimate"].isna().all()


def edge_list(ends, lengths):
    return pd.DataFrame({"source": ends[0], "target": ends[1], "length": lengths})


@pytest.mark.parametrize("kind", ["mesh", "grid"])
def test_the_overlong_edges_of_a_graph_are_listed_and_kept(kind, rng):
    ends, truth = dirty.mesh(rng, 600)
    if kind == "grid":
        ends = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(25, 25)).edges).T
        truth = rng.uniform(0.8, 1.2, ends.shape[1])
    given = truth.copy()
    wrong = rng.choice(len(truth), 12, replace=False)
    given[wrong] *= 20
    assert gl.audit(edge_list(ends, truth)).suspects.empty
    result = gl.audit(edge_list(ends, given))
    listed = set(map(frozenset, zip(*places(result), strict=True)))
    assert len(listed) >= 10 and listed <= set(map(frozenset, ends.T[wrong].tolist()))
    np.testing.assert_array_equal(result.distances.rows.values, given)


def test_analyze_fits_a_graph_without_its_suspect_edges(rng):
    ends, lengths = dirty.mesh(rng, 80)
    lengths[np.argsort(lengths)[100]] *= 30
    result = gl.analyze(edge_list(ends, lengths))
    assert result.audit.suspects["given"].tolist() == [lengths.max()]
    assert any("without 1 distance" in note for note in result.notes) and not result.left_out


def test_lengths_that_need_not_be_a_metric_are_not_accused(rng):
    ends, lengths = dirty.mesh(rng, 600)
    count = len(lengths)
    times, noisy = (
        lengths / rng.choice([30, 50, 100], count),
        lengths * rng.lognormal(0, 0.3, count),
    )
    for given in (rng.random(count), times, noisy):
        assert gl.audit(edge_list(ends, given)).suspects.empty


def test_points_beyond_the_core_and_any_number_of_threads(rng):
    truth = dirty.globe(rng, 400)
    given = dirty.with_typos(truth, 0.02, rng)
    result = check(truth, given, 0.999, 0.99, (0.01, 0.99))
    pd.testing.assert_frame_equal(result.suspects, gl.audit(given, threads=1).suspects)


def test_no_time_accuses_nothing_and_says_so(rng):
    with pytest.warns(gl.GeomlensWarning, match="ended by the time limit"):
        result = gl.audit(dirty.with_typos(dirty.globe(rng), 0.1, rng), time_limit=0)
    assert result.stopped_by == "time" and result.suspects.empty and "time limit" in str(result)


@pytest.mark.parametrize(
    "matrix",
    [[[0, 1], [1, 0]], [[0, 1, 9], [1, 0, 1], [9, 1, 0]], np.zeros((12, 12)), 1 - np.eye(12)],
)
def test_too_little_to_tell(matrix):
    assert gl.audit(matrix).suspects.empty


def test_what_has_no_lengths_is_refused(rng):
    with pytest.raises(gl.InputError, match="no edge lengths"):
        gl.audit(nx.path_graph(5))
    with pytest.raises(gl.InputError, match="cannot contradict"):
        gl.audit(rng.random((30, 4)))


def test_diagnose_finds_the_sphere_among_many_typos(rng):
    given = dirty.with_typos(dirty.globe(rng), 0.15, rng)
    with pytest.warns(gl.GeomlensWarning, match="without 1,0[67]. distances"):
        result = gl.diagnose(given)
    assert result.geometry == "spherical" and result.radius == pytest.approx(6371, rel=0.002)


def test_analyze_fits_its_tree_to_the_noise_as_given(rng):
    given = dirty.sequences(rng, 80)
    result = gl.analyze(given)
    errors = squareform(result.tree.pairwise() - given)[squareform(given) > 0]
    assert result.audit.suspects.empty and len(result.repair.changes)
    assert result.tree.distortion == pytest.approx(
        np.abs(errors / squareform(given)[squareform(given) > 0]).mean()
    )


def test_a_few_errors_of_all_sizes_do_not_hide_the_glaring_ones(shared):
    roads = gl.read(shared / "data/distances/gr120.tsp").matrix.copy()
    roads[4] = roads[:, 4] = np.round(roads[4] / 1.609)
    typos = {(97, 113): 5920, (56, 61): 1030, (4, 113): 5, (37, 104): 16, (48, 77): 139}
    for pair, value in typos.items():
        roads[pair] = roads[pair[::-1]] = value
    result = gl.audit(roads)
    assert result.suspect_points == (4,)
    assert {5920, 1030} <= set(result.suspects["given"])
