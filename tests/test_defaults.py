"""By default, each job answers about the data that was given, or asks."""

import dataclasses
import math
import os
import pty
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

RNG = np.random.default_rng(5)
STREETS = [(a, b, round(RNG.uniform(1, 9), 1)) for a, b in nx.grid_2d_graph(4, 4).edges]
STREETS = [("{}{}".format(*a), "{}{}".format(*b), length) for a, b, length in STREETS]
JOBS = [
    *("analyze", "diagnose", "embed", "fit_tree", "nearest_hyperbolic", "ollivier_ricci"),
    *("forman_ricci", "gromov_delta", "growth_score", "regularize"),
]


def listing(rows, *titles):
    return pd.DataFrame(rows, columns=["source", "target", *titles])


def lengths_of(graph):
    return {frozenset(row[:2]): row[2] for row in graph.to_frame().to_numpy().tolist()}


def clusters_of(result):
    return {frozenset(group.index) for _, group in result.labels.groupby(result.labels)}


@pytest.mark.parametrize(
    "title", ["km", "Miles", "minutes", "travel_time", "time (s)", "latency_ms", "range", "len_m"]
)
def test_a_unit_of_length_or_time_means_lengths(title):
    assert lengths_of(gl.read(listing(STREETS, title))) == {
        frozenset((a, b)): length for a, b, length in STREETS
    }


@pytest.mark.parametrize("title", ["count", "Strength", "n_passengers", "co-occurrences", "freq"])
def test_a_count_means_strengths(title):
    assert lengths_of(gl.read(listing(STREETS, title))) == {
        frozenset((a, b)): 1 / strength for a, b, strength in STREETS
    }


@pytest.mark.parametrize(
    "title", ["weight", "value", "score", "snp_count", "call_minutes", "km/h", "time", "similarity"]
)
def test_other_titles_say_nothing(title):
    with pytest.raises(gl.InputError, match=r'weights="length".*weights="ignore"'):
        gl.embed(listing(STREETS, title))


@pytest.mark.parametrize("job", JOBS)
def test_each_job_asks_and_takes_the_answer_itself(job):
    call = getattr(gl, job)
    with pytest.raises(gl.InputError, match="nothing says what the values titled 'weight' mean"):
        call(listing(STREETS, "weight"))
    answered, titled = (
        call(listing(STREETS, "weight"), weights="length"),
        call(listing(STREETS, "km")),
    )
    assert str(answered) == str(titled)


def test_values_that_cannot_matter_are_not_asked_about():
    plain = str(gl.forman_ricci(listing(STREETS, "weight"), weights="ignore"))
    assert str(gl.forman_ricci(listing(STREETS, "weight").assign(weight=1))) == plain
    assert str(gl.forman_ricci(listing(STREETS, "timestamp"))) == plain
    assert len(gl.predict_links(listing(STREETS, "weight"), top=3, space="E2").links) == 3
    assert gl.inspect(listing(STREETS, "weight")).is_metric is None


def test_a_pair_that_was_tested_and_is_not_linked_is_no_edge():
    ring = {frozenset((node, (node + step) % 30)) for node in range(30) for step in (1, 2)}
    tested = [(a, b, int({a, b} in ring)) for a in range(30) for b in range(a)]
    with pytest.raises(gl.InputError, match="0 is no link"):
        gl.predict_links(listing(tested, "weight"))
    links = gl.predict_links(listing(tested, "weight"), weights="similarity", space="E2").links
    assert len(links) == 100 and not any({a, b} in ring for a, b, _ in links.to_numpy())


def test_a_terminal_is_asked_and_the_command_goes_on(tmp_path):
    listing(STREETS, "weight").to_csv(tmp_path / "streets.csv", index=False)
    words = [sys.executable, "-m", "geomlens", "curvature", tmp_path / "streets.csv", "-q"]
    words += ["--method", "forman"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"perhaps\nlength\n")
    asked = subprocess.run(words, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE)
    assert os.read(keyboard, 4096).count(b"Which one") == 2
    assert asked.stdout == subprocess.check_output([*words, "--weights", "length"])
    assert subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True).returncode == 2


@pytest.mark.parametrize(
    ("title", "weights", "values", "length"),
    [
        ("length", None, [400, 10, 30], 10),
        ("weight", "similarity", [1000, 1, 9], 1 / 1010),
        ("identity", "complement", [72, 98, 70], 2),
        ("identity", "similarity", [50, 80, 80], 1 / 80),
    ],
)
def test_a_route_takes_the_shortest_row_the_summed_strength_or_the_best_hit(
    title, weights, values, length
):
    rows = [("a", "b", values[0]), ("b", "a", values[1]), ("a", "b", values[2])]
    table = listing([*rows, ("b", "c", 50), ("c", "d", 50)], title)
    for source in (
        table,
        gl.read(table),
        gl.read(gl.read(table, weights="length"), weights=weights),
    ):
        graph = gl.read(source, weights=weights)
        assert lengths_of(graph)[frozenset("ab")] == pytest.approx(length)
        assert graph.rows.values.tolist() == table[title].tolist()


def test_strengths_that_are_listed_both_ways_count_once():
    mirrored = listing([*STREETS, *((b, a, value) for a, b, value in STREETS)], "count")
    assert lengths_of(gl.read(mirrored)) == lengths_of(gl.read(listing(STREETS, "count")))


@pytest.mark.parametrize("missing", [0, 1, 12])
@pytest.mark.parametrize("title", ["distance", "weight", "third"])
def test_a_few_missing_rows_leave_the_kind_of_data_alone(title, missing):
    rng = np.random.default_rng(missing)
    matrix = squareform(pdist(rng.random((20, 3))))
    pairs = rng.permutation(np.transpose(np.triu_indices(20, 1)))[missing:]
    table = listing([(a, b, matrix[a, b]) for a, b in pairs], title)
    found = gl.read(table)
    assert np.isnan(found.matrix).sum() == 2 * missing
    assert np.nanmax(np.abs(found.matrix - matrix[np.ix_(found.names, found.names)])) == 0
    if title != "distance":
        with pytest.raises(gl.InputError, match="nothing says"):
            gl.embed(table.assign(**{title: 0.5 + np.exp(-table[title]) / 2}))


def test_what_is_written_keeps_each_row_and_each_direction(tmp_path):
    table = listing([("b", "a", 4.0), ("a", "b", 5.0), ("a", "c", 3.0), ("c", "d", 1.0)], "length")
    gl.write(gl.read(table), tmp_path / "list.csv")
    assert pd.read_csv(tmp_path / "list.csv").equals(table)
    matrix = np.array([[0, 2, 3], [2.5, 0, 4], [3, 4, 0]])
    gl.write(gl.read(matrix), tmp_path / "matrix.csv")
    assert np.array_equal(pd.read_csv(tmp_path / "matrix.csv", index_col=0), matrix)


@pytest.mark.parametrize("metric", ["dice", "yule", "russellrao", "rogerstanimoto", "sokalsneath"])
def test_a_metric_of_presence_takes_counts_as_present(metric):
    counts = np.array([[9, 0, 3, 0, 1], [0, 4, 7, 0, 2], [5, 5, 0, 2, 0], [0, 0, 8, 3, 0]])
    points = gl.read(counts, kind="points", metric=metric, neighbors=0)
    found = gl.repair(points, direction="lower").distances.matrix
    wanted = gl.repair(squareform(pdist(counts > 0, metric)), direction="lower").distances.matrix
    assert found == pytest.approx(wanted)


@pytest.mark.parametrize("threshold", [None, 0.4])
@pytest.mark.parametrize("pairs", [12, 28, 60])
def test_clustering_what_was_read_equals_clustering_the_file(tmp_path, pairs, threshold):
    rng = np.random.default_rng(pairs)
    every = np.transpose(np.triu_indices(8, 1))
    table = listing(every[np.arange(pairs) % 28]).astype(str)
    table = table.assign(score=rng.normal(size=pairs), probability=rng.random(pairs))
    table.to_csv(tmp_path / "pairs.csv", index=False)
    direct = gl.cluster(tmp_path / "pairs.csv", threshold=threshold)
    again = gl.cluster(gl.read(tmp_path / "pairs.csv"), threshold=threshold)
    assert direct.labels.equals(again.labels) and direct.cost == again.cost > 0


def test_a_probability_counts_once_and_votes_add_up():
    rows = [("a", "b", 0.9), ("a", "c", 0.7), ("b", "c", 0.2), ("c", "a", 0.7)]
    assert clusters_of(gl.cluster(rows, threshold=0.5)) == {frozenset("ab"), frozenset("c")}
    votes = [(a, b, math.log(chance / (1 - chance))) for a, b, chance in rows]
    assert clusters_of(gl.cluster(votes)) == {frozenset("abc")}


@pytest.mark.parametrize("bits", [(45, 24, -33), (90, 60, -75)])
def test_probabilities_next_to_certainty_keep_their_order(bits):
    table = listing(zip("aba", "bcc", bits, strict=True), "match_weight")
    table["match_probability"] = 1 / (1 + 2.0**-table.match_weight)
    table = table if max(bits) > 52 else table.drop(columns="match_weight")
    assert clusters_of(gl.cluster(table, threshold=0.5)) == {frozenset("ab"), frozenset("c")}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "verdicts", [(1, -1), (1, 0), ("same", "different"), (0.9, 0.1), ("ja", "nein"), ("no", "no")]
)
def test_constraints_with_a_column_of_verdicts_are_refused(tmp_path, verdicts, header):
    table = listing(zip("ab", "bc", verdicts, strict=True), "label")
    table.to_csv(tmp_path / "together.csv", index=False, header=header)
    for together in (table, tmp_path / "together.csv"):
        with pytest.raises(gl.InputError, match="verdicts"):
            gl.cluster([("a", "b", 1), ("b", "c", -1)], together=together)


def test_constraints_may_have_remarks_or_come_from_the_review():
    scores = [("a", "b", 3), ("b", "c", 1), ("a", "c", -2), ("c", "d", 2), ("b", "d", -1)]
    remarked = listing([("a", "c", "same phone", 1), ("b", "d", "twin", 1)], "reason", "label")
    assert len(clusters_of(gl.cluster(scores, together=remarked))) == 1
    assert gl.cluster(scores, together=gl.cluster(scores).disagreements).labels["b"] == 0


@pytest.mark.parametrize("shops", [("North", "north "), ("1", "1.0"), ("\u00e9", "e\u0301")])
def test_one_group_in_two_spellings_is_asked_about(shops):
    with pytest.raises(gl.InputError, match="which may be one"):
        gl.cluster([("a", "b", 1)], one_per=dict(zip("ab", shops, strict=True)))


@pytest.mark.parametrize("other", ["passengers", "weight"])
def test_strengths_come_from_their_own_column_also_after_reading(other):
    table = listing([(a, b, km, 1 + km**2) for a, b, km in STREETS], "km", other)
    for source in (table, gl.read(table)):
        graph = gl.read(source, weights="similarity")
        assert graph.column_roles["values"] == (other,)
        assert lengths_of(graph) == {frozenset((a, b)): 1 / (1 + km**2) for a, b, km in STREETS}


@pytest.mark.parametrize(
    ("title", "answers"), [("label", (1, 0)), ("linked", (True, False)), ("is_edge", ("yes", "no"))]
)
def test_a_verdict_on_each_tested_pair_is_asked_about(title, answers):
    rows = [(a, b, km, answers[km < 3]) for a, b, km in STREETS]
    table = listing(rows, "km", title)
    for source in (table, table.drop(columns="km"), gl.read(table)):
        with pytest.raises(gl.InputError, match="0 is no link"):
            gl.predict_links(source)
    assert gl.read(listing(rows, "km", "oneway")).lengths is not None


def test_verdicts_are_found_under_any_title_and_in_a_graph():
    table = listing([("a", "b", "same"), ("b", "c", "different")], "same_id")
    for together in (table, gl.read(table), nx.from_pandas_edgelist(table, edge_attr=True)):
        with pytest.raises(gl.InputError, match="verdicts"):
            gl.cluster([("a", "b", 1), ("b", "c", -1)], together=together)


def test_changes_to_data_that_was_read_are_not_undone_by_its_rows(tmp_path):
    graph = gl.read(listing(STREETS, "km"))
    gl.write(dataclasses.replace(graph, lengths=1000 * graph.lengths), tmp_path / "meters.csv")
    assert sorted(gl.read(tmp_path / "meters.csv").lengths) == sorted(1000 * graph.lengths)
    matrix = gl.read(np.array([[0, 2, 3], [90, 0, 4], [3, 4, 0]]))
    matrix.matrix[0, 1] = matrix.matrix[1, 0] = 2
    assert gl.repair(matrix).changes.empty


def test_strengths_and_places_on_the_earth_are_written_as_such(tmp_path):
    counts = listing([("a", "b", 10.0), ("b", "a", 3.0), ("b", "c", 0.0)], "count")
    gl.write(gl.read(counts), tmp_path / "counts.csv")
    assert pd.read_csv(tmp_path / "counts.csv").equals(counts)
    places = pd.DataFrame({"Longitude": [8.5, 139.7, -70.6], "Latitude": [47.4, 35.7, -33.4]})
    gl.write(gl.read(places), tmp_path / "places.csv")
    again = gl.read(tmp_path / "places.csv")
    assert again.metric == "great-circle" and again.coordinates[0].tolist() == [47.4, 8.5]


def test_a_vote_in_one_direction_of_a_matrix_counts_once_also_after_reading():
    votes = np.array([[0, 3, -2], [np.nan, 0, 4], [-2, 1, 0]])
    assert gl.cluster(votes).cost == gl.cluster(gl.read(votes)).cost == 3
