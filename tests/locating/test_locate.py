import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from range_cases import Case, jittered, measured, rms

POSTS = {"A": (0, 0), "B": (10, 0), "C": (0, 10), "D": (10, 10)}


def tag_ranges(tags, posts, noise, rng):
    distances = cdist(tags, list(posts.values())) + noise * rng.normal(size=(len(tags), len(posts)))
    rows = [
        (f"t{tag}", post, abs(distances[tag, at]))
        for tag in range(len(tags))
        for at, post in enumerate(posts)
    ]
    return pd.DataFrame(rows, columns=["source", "target", "distance"])


def is_firm(found):
    return ~pd.Index(found.names).isin(found.ambiguous)


def horseshoe(rng):
    points = jittered((24, 24), rng)
    return points[(points[:, 0] < 6) | (abs(points[:, 1] - 11.5) > 6)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", [(60,), (6, 6, 5), "horseshoe"])
def test_exact_ranges_give_the_shape_and_its_dimension(shape, seed):
    rng = np.random.default_rng(seed)
    case = measured(
        horseshoe(rng) if shape == "horseshoe" else jittered(shape, rng),
        4 if shape == (60,) else 2.6,
        rng,
    )
    found = gl.locate(case.table, seed=seed)
    assert found.space == f"E{case.truth.shape[1]}" and is_firm(found).mean() > 0.9
    assert case.errors(found, is_firm(found))[is_firm(found)].max() < 1e-4
    assert found.suspects.empty and not found.folded and found.fits


def test_the_fit_is_as_good_as_least_squares_from_the_truth():
    rng = np.random.default_rng(0)
    case = measured(jittered((9, 9), rng), 2.5, rng, relative=0.03)
    source, target, given = (case.table[title].to_numpy() for title in case.table)

    def misses(flat):
        points = flat.reshape(-1, 2)
        return np.log(np.linalg.norm(points[source] - points[target], axis=1) / given)

    best = least_squares(misses, case.truth.ravel(), max_nfev=5).x.reshape(-1, 2)
    found = gl.locate(case.table)
    assert rms(case._replace(truth=best).errors(found)) < 0.25 * rms(case.errors(found))


@pytest.mark.parametrize("kind", ["absolute", "relative"])
def test_the_noise_is_found_and_the_regions_hold_the_truth(kind):
    inside = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        case = measured(jittered((7, 6, 6), rng), 2.0, rng, **{kind: 0.03})
        found = gl.locate(case.table, 3)
        noise = {"absolute": found.absolute_noise, "relative": found.relative_noise}
        assert noise.pop(kind) == pytest.approx(0.03, rel=0.15) and list(noise.values()) == [0]
        assert rms(found.standard_errors) == pytest.approx(rms(case.errors(found)), rel=0.25)
        inside.append(np.mean(case.errors(found) < found.radii))
    assert 0.9 < np.mean(inside) < 0.99


@pytest.mark.parametrize("seed", range(2))
def test_wrong_ranges_are_named_and_estimated(seed):
    rng = np.random.default_rng(seed)
    case = measured(horseshoe(rng), 2.8, rng, relative=0.02, wrong=0.1)
    suspects = gl.locate(case.table).suspects
    named = set(zip(suspects["source"], suspects["target"], strict=True))
    wrong = set(map(tuple, case.table[case.wrong][["source", "target"]].to_numpy()))
    assert len(named ^ wrong) <= 0.02 * len(wrong)
    true = np.linalg.norm(case.truth[suspects["source"]] - case.truth[suspects["target"]], axis=1)
    assert np.mean((suspects["low"] < true) & (true < suspects["high"])) > 0.95


def test_each_row_of_a_repeated_pair_is_judged_alone():
    rng = np.random.default_rng(0)
    tags = rng.uniform(1, 9, (5, 2))
    table = pd.concat([tag_ranges(tags, POSTS, 0.02, rng) for _ in range(4)], ignore_index=True)
    table.loc[7, "distance"] /= 2
    found = gl.locate(table, anchors=POSTS)
    assert found.suspects["given"].tolist() == [table["distance"][7]] and found.checked == 80


def test_anchors_hold_still_and_give_the_frame_at_map_coordinates():
    rng = np.random.default_rng(0)
    case = measured(horseshoe(rng) + np.array([5e5, 4e6]), 2.8, rng, absolute=0.02)
    anchors = pd.DataFrame(case.truth, columns=["x", "y"]).iloc[::40]
    found = gl.locate(case.table, anchors=anchors)
    assert (found.to_frame().loc[anchors.index].to_numpy() == anchors.to_numpy()).all()
    errors = np.linalg.norm(found.coordinates - case.truth[list(found.names)], axis=1)
    assert rms(errors) < 2 * rms(found.standard_errors) < 0.1
    assert (found.standard_errors[anchors.index] == 0).all()


def test_a_misplaced_anchor_is_named_and_moves_nothing():
    rng = np.random.default_rng(0)
    case = measured(jittered((10, 10), rng), 2.4, rng, relative=0.02)
    anchors = {point: case.truth[point] for point in (0, 9, 90, 99)} | {55: (20, 3)}
    found = gl.locate(case.table, anchors=anchors)
    errors = np.linalg.norm(found.to_frame().sort_index() - case.truth, axis=1)
    assert found.suspect_points == (55,) and np.delete(errors, 55).max() < 0.15


def test_a_grid_without_diagonals_is_not_folded_onto_a_line():
    case = measured(np.indices((8, 8)).reshape(2, -1).T, 1.1, np.random.default_rng(0))
    assert len(gl.locate(case.table).ambiguous) == 64


def test_stated_deviations_weigh_the_rows():
    rng = np.random.default_rng(0)
    tags = rng.uniform(1, 9, (40, 2))
    table = pd.concat([tag_ranges(tags, POSTS, sd, rng).assign(sd=sd) for sd in (0.01, 0.3, 0.3)])
    names = [f"t{tag}" for tag in range(40)]
    weighed, alike = (gl.locate(table, anchors=POSTS, deviations=title) for title in (None, "none"))
    assert (
        rms(weighed.to_frame().loc[names] - tags) < 0.012 < rms(alike.to_frame().loc[names] - tags)
    )
    assert weighed.suspects.empty


@pytest.mark.parametrize("edges", [[(k, k + 1) for k in range(20)], [(0, k) for k in range(1, 20)]])
@pytest.mark.parametrize("dim", [None, 1, 2])
def test_a_path_and_a_star_are_ambiguous(edges, dim):
    table = pd.DataFrame(edges, columns=["source", "target"])
    found = gl.locate(table.assign(distance=np.linspace(1, 2, len(edges))), dim)
    assert set(found.ambiguous) == set(found.names) and np.isinf(found.standard_errors).all()


@pytest.mark.parametrize("shared", [0, 1, 2])
def test_a_patch_that_hangs_on_too_few_points_is_ambiguous(shared):
    rng = np.random.default_rng(0)
    points = rng.random((40, 2)) + np.where(np.arange(40) < 25, 0, [[1], [0]]).T
    table = measured(points, 9, rng, relative=0.01).table
    table = table[(table["target"] < 25) | (table["source"] >= 25 - shared)]
    found = gl.locate(table)
    assert set(found.ambiguous) == set(range(25, 40)) and found.space == "E2"
    assert found.standard_errors[list(range(25))].max() < 0.02
    assert (found.components is None) == (shared > 0)


def test_anchors_in_a_line_leave_a_mirror_image():
    rng = np.random.default_rng(0)
    posts = {"A": (0, 0), "B": (5, 0.005), "C": (10, 0), "D": (15, 0.005)}
    found = gl.locate(tag_ranges(rng.uniform(3, 9, (10, 2)), posts, 0.05, rng), anchors=posts)
    assert len(found.ambiguous) == 10 and (found.radii[list(found.ambiguous)] > 5).all()


def test_random_numbers_fit_no_space():
    rng = np.random.default_rng(0)
    table = measured(jittered((12, 12), rng), 2.3, rng).table
    found = gl.locate(table.assign(distance=rng.uniform(0.5, 2.5, len(table))))
    assert not found.fits and "fit no space" in str(found) and found.suspects.empty
    assert len(found.ambiguous) == 144


def test_a_social_network_with_random_lengths_is_given_up_before_the_full_fit(monkeypatch):
    monkeypatch.delattr("geomlens.ranges.fit.best_layout")
    source, target = np.array(nx.barabasi_albert_graph(300, 8, seed=0).edges).T
    lengths = np.random.default_rng(0).lognormal(0, 0.3, len(source))
    found = gl.locate(pd.DataFrame({"source": source, "target": target, "distance": lengths}))
    assert not found.fits and not found.rough and found.stopped_by is None
    assert np.isinf(found.standard_errors).all() and "fit no space" in str(found)


def test_a_region_whose_ranges_contradict_each_other_is_said_to_be_folded():
    rng = np.random.default_rng(0)
    case = measured(jittered((16, 16), rng), 2.5, rng, relative=0.01)
    near = np.linalg.norm(case.truth - 8, axis=1) < 2
    inside = near[case.table["source"]] | near[case.table["target"]]
    case.table.loc[inside, "distance"] *= rng.uniform(0.8, 1.2, inside.sum())
    found = gl.locate(case.table, 2)
    assert set(np.flatnonzero(near)) <= set(found.folded) and "folded" in str(found)
    assert np.linalg.norm(case.truth[list(found.folded)] - 8, axis=1).max() < 5


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    return measured(jittered((11, 11), rng), 2.6, rng, relative=0.02, wrong=0.02)


def test_the_result_is_the_same_on_any_threads_and_for_a_matrix(small: Case):
    one, two = (gl.locate(small.table, threads=threads) for threads in (1, 2))
    assert (one.coordinates == two.coordinates).all()
    assert rms(small.errors(gl.locate(small.gaps()))) == pytest.approx(rms(small.errors(one)), 0.1)


def test_the_result_is_an_embedding_that_can_be_stored(small, tmp_path):
    found = gl.locate(small.table)
    found.save(tmp_path / "found.json")
    loaded = gl.load_embedding(tmp_path / "found.json")
    assert (loaded.pairwise() == found.pairwise()).all() and "score" not in str(loaded)
    assert pickle.loads(pickle.dumps(found)).to_table().equals(found.to_table())
    assert json.loads(json.dumps(found.to_dict()))["suspect_count"] == small.wrong.sum()


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_a_time_limit_and_a_memory_limit_hold(small):
    assert gl.locate(small.table, time_limit=0).stopped_by == "time"
    with gl.memory_limit("1MB"), pytest.raises(gl.InputError, match="memory"):
        gl.locate(pd.concat([small.table] * 10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchors": {"X": (0, 0)}}, "None of the anchors"),
        ({"anchors": POSTS | {"A": (0, 0, 0)}}, "same number"),
        ({"anchors": POSTS | {"A": (0, np.nan)}}, "one whole position"),
        ({"anchors": POSTS, "dim": 3}, "2 coordinates"),
        ({"anchors": [1, 2]}, "mapping"),
        ({"deviations": "sigma"}, "no column"),
        ({"dim": 0}, "whole number"),
    ],
)
def test_bad_options_are_refused(options, message):
    table = tag_ranges(np.ones((3, 2)), POSTS, 0.0, np.random.default_rng(0))
    with pytest.raises(gl.InputError, match=message):
        gl.locate(table, **options)


def test_the_command_writes_positions_suspects_and_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    tags = rng.uniform(1, 9, (12, 2))
    table = pd.concat([tag_ranges(tags, POSTS, 0.02, rng)] * 2, ignore_index=True)
    table.loc[0, "distance"] += 3
    table.to_csv("ranges.csv", index=False)
    pd.DataFrame(POSTS, ["x", "y"]).T.to_csv("posts.csv", index_label="name")
    flags = "--anchors posts.csv -o found.csv --suspects wrong.csv --plot page.html"
    done = CliRunner().invoke(app, ["locate", "ranges.csv", *flags.split()])
    assert done.exit_code == 0 and "Located 12 points in 2 dimensions" in done.output
    found = pd.read_csv("found.csv", index_col="name").query("status != 'anchor'")
    assert found[["x1", "x2"]].to_numpy() == pytest.approx(tags, abs=0.1)
    assert pd.read_csv("wrong.csv")[["source", "target"]].to_numpy().tolist() == [["t0", "A"]]
    assert "suspect range" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_robot_among_four_beacons(shared):
    truth = pd.read_csv(shared / "data/ranges/plaza2_truth.csv", index_col=0)
    found = gl.locate(shared / "data/ranges/plaza2_ranges.csv", anchors=truth[:4])
    errors = found.to_frame().loc[truth.index[4:]].to_numpy() - truth[4:].to_numpy()
    assert rms(np.linalg.norm(errors, axis=1)) < 0.75


def test_a_tag_is_not_driven_off_by_the_tags_that_it_has_no_range_to():
    rng = np.random.default_rng(0)
    tags = np.vstack([[0.2, 9.85], 10 * rng.random((60, 2))])
    rows = tag_ranges(tags, POSTS, 0.02, rng)
    rows.loc[0, "distance"] += 2.5
    found = gl.locate(rows, anchors=POSTS)
    assert found.suspects[["source", "target"]].to_numpy().tolist() == [["t0", "A"]]
    assert found.to_frame().loc["t0"].tolist() == pytest.approx(tags[0], abs=0.2)


def test_anchors_in_one_line_pin_down_no_point():
    rng = np.random.default_rng(1)
    posts = {name: (4 * at, 0) for at, name in enumerate("ABCD")}
    tags = rng.random((20, 2)) * [12, 3]
    found = gl.locate(tag_ranges(tags, posts, 0.05, rng), anchors=posts)
    assert len(found.ambiguous) == 20 and "Add an anchor" in " ".join(found.notes)


def test_numbered_tags_and_rows_that_are_listed_both_ways_change_nothing():
    rng = np.random.default_rng(2)
    rows = tag_ranges(10 * rng.random((20, 2)), POSTS, 0.05, rng)
    errors = gl.locate(rows, anchors=POSTS).standard_errors.to_numpy()
    both = pd.concat([rows, rows.rename(columns={"source": "target", "target": "source"})])
    numbered = rows.assign(source=rows.source.str[1:].astype(int))
    for other in (both, numbered.set_axis(["tag", "anchor", "range"], axis=1)):
        assert gl.locate(other, anchors=POSTS).standard_errors.to_numpy() == pytest.approx(errors)


def test_audit_weighs_ranges_by_their_stated_deviations():
    rng = np.random.default_rng(3)
    places = jittered((10, 10), rng)
    first, second = np.nonzero(np.triu(cdist(places, places) < 2.4, 1))
    deviations = np.where(rng.random(len(first)) < 0.15, 0.15, 0.005)
    lengths = cdist(places, places)[first, second] + deviations * rng.normal(size=len(first))
    rows = pd.DataFrame(
        {"source": first, "target": second, "range": abs(lengths), "sd": deviations}
    )
    found = gl.audit(rows)
    assert found.method == "ranges" and len(found.suspects) <= 1
