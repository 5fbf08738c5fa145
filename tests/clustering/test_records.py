import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import logit
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app

PAIRS = [(1, 2, 3.0), (1, 3, 2.0), (3, 4, -1.0)]
SHOPS = pd.DataFrame({"shop": list("baabb"), "record": [5, 4, 1, 2, 3]})
LINKED = {5: 1, 4: 2, 1: 0, 2: 0, 3: 3}


def partition(labels):
    return {frozenset(map(str, part)) for part in labels.groupby(labels).groups.values()}


def pair_f1(labels, truth):
    def pairs(*keys):
        sizes = pd.Series(1, range(len(truth))).groupby([np.asarray(key) for key in keys]).size()
        return (sizes * (sizes - 1) // 2).sum()

    return 2 * pairs(labels, truth) / (pairs(labels) + pairs(truth))


@pytest.mark.parametrize(
    "records",
    [
        [5, 4, 1, 2, 3],
        np.array([5, 4, 1, 2, 3]),
        SHOPS,
        SHOPS["record"],
        SHOPS.set_index("record"),
        SHOPS.set_index("record").index,
        SHOPS.set_index("record").rename_axis(None),
        SHOPS.set_axis([1, 2, 3, 4, 9]),
    ],
)
def test_every_record_gets_a_cluster_in_the_order_given(records):
    result = gl.cluster(PAIRS, records=records)
    assert list(result.labels.items()) == [(5, 1), (4, 2), (1, 0), (2, 0), (3, 0)]
    assert result.margins.tolist() == [np.inf, 1, 5, 3, 2]


@pytest.mark.parametrize(
    "one_per",
    ["shop", SHOPS.set_index("record")["shop"], dict(zip("54123", "baabb", strict=True))],
)
def test_groups_come_from_a_column_or_a_mapping(one_per):
    result = gl.cluster(PAIRS, records=SHOPS, one_per=one_per)
    assert partition(result.labels) == partition(pd.Series(LINKED)) and result.cost == 2


@pytest.mark.parametrize(
    "text",
    [
        "5\n4\n1\n2\n3\n",
        "record\n5\n4\n1\n2\n3\n",
        ",id\n1,5\n2,4\n3,1\n4,2\n5,3\n",
        "a;b\nx;5\nx;4\nx;1\nx;2\nx;3\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_file_of_records_loses_none_to_its_header(text, tmp_path):
    (tmp_path / "records.csv").write_text(text)
    assert gl.cluster(PAIRS, records=tmp_path / "records.csv").names == tuple("54123")


def test_a_first_line_that_may_be_a_record_is_asked_about(tmp_path):
    pairs, path = [("a1", "b1", 1), ("b1", "c1", -1)], tmp_path / "records.txt"
    path.write_text("d1\na1\nb1\nc1\n")
    with pytest.raises(gl.InputError, match="a title or a record"):
        gl.cluster(pairs, records=path)
    path.write_text("sku\na1\nb1\nc1\n")
    assert gl.cluster(pairs, records=path).names == ("a1", "b1", "c1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"records": [1, 2, 3]}, "lacks .?4"),
        ({"records": [1, 2, 3, 4, 2]}, "row 4.*twice"),
        ({"records": [1, 2, 3, 4, None]}, "has no name"),
        ({"records": pd.DataFrame({"id": [1, 2, 3, 4, 1]})}, "twice"),
        ({"records": pd.DataFrame({"id": [4, 1, 2, 9, 7]})}, "lacks .?3"),
        ({"records": {"sku": [4, 3, 1, 2, 2]}}, "twice"),
        ({"records": {"rank": [4, 3, 2, 1], "sku": [1, 2, 3, 4]}}, "could hold the names"),
        ({"records": ["1.0", "2.0", "3.0", "4.0"]}, "has names such as .?1.0"),
        (
            {"apart": pd.DataFrame({"source": [1, 1], "target": [2, 3], "match": [0, 1]})},
            "verdicts",
        ),
        ({"records": 4}, "takes a list of names"),
        ({"records": SHOPS, "one_per": "store"}, "no column .?store"),
        ({"one_per": "shop"}, "Give `records` too"),
        ({"one_per": ["a", "b"]}, "takes a mapping"),
        ({"one_per": {"x": "a"}}, "no record a group"),
        ({"one_per": pd.Series(["a", "b"], [1, 1])}, "twice"),
    ],
)
def test_records_and_groups_that_do_not_fit_are_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.cluster(PAIRS, **options)


def test_records_without_a_group_are_free_and_reported():
    with pytest.warns(gl.GeomlensWarning, match="no group for 2 records"):
        assert gl.cluster(PAIRS, one_per={1: "a", 2: None, 3: np.nan, 4: "a"}).cost == 0


def test_columns_are_chosen_by_keyword_and_a_series_is_indexed_by_pairs():
    table = pd.DataFrame(PAIRS, columns=["x", "y", "fit"]).assign(score=-1)[
        ["score", "fit", "y", "x"]
    ]
    expected = partition(gl.cluster(PAIRS).labels)
    chosen = gl.cluster(table, source_column="x", target_column="y", value_column="fit")
    assert partition(chosen.labels) == expected
    series = table.set_index(["x", "y"])["fit"]
    for given in (series, series.rename(None), series.set_axis(series.index.to_flat_index())):
        assert partition(gl.cluster(given).labels) == expected
    with pytest.raises(gl.InputError, match="indexed by pairs"):
        gl.cluster(table["fit"])


def test_the_command_writes_clusters_review_and_margins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(PAIRS, columns=["source", "target", "score"]).to_csv("pairs.csv", index=False)
    SHOPS.to_csv("records.csv", index=False)
    (tmp_path / "together.csv").write_text("source,target\n4,5\n")
    (tmp_path / "apart.csv").write_text("source,target\n1,2\n")
    command = "cluster pairs.csv --records records.csv --one-per shop --together together.csv"
    outputs = " --apart apart.csv -o out.csv --review review.csv --margins margins.csv"
    assert CliRunner().invoke(app, command + outputs).exit_code == 0
    labels = pd.read_csv("out.csv", index_col="name")["cluster"]
    assert partition(labels) == set(map(frozenset, ["45", "13", "2"]))
    assert pd.read_csv("review.csv").iloc[:, :3].to_numpy().tolist() == [[1, 2, 3]]
    assert pd.read_csv("margins.csv")["margin"].tolist() == [2, 2, np.inf, np.inf, np.inf]
    refused = CliRunner().invoke(app, command + " --review records.csv")
    assert refused.exit_code == 2 and "is an input" in refused.stderr


@pytest.mark.parametrize(("threshold", "f1"), [(0.02, 0.93), (0.5, 0.72)])
def test_abt_buy_is_solved_as_an_assignment(shared, threshold, f1):
    pairs, records = (shared / f"data/records/abt_buy_{name}.csv" for name in ("pairs", "records"))
    result = gl.cluster(pairs, threshold=threshold, records=records, one_per="shop")
    table, gains = pd.read_csv(pairs), np.zeros((1081, 1092))
    scores = logit(table["probability"].clip(1e-6, 1 - 1e-6)) - logit(threshold)
    gains[table["source"], table["target"] - 1081] = scores.clip(lower=0)
    optimum = gains.sum() - gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert result.optimal and result.cost == pytest.approx(optimum)
    assert pair_f1(result.labels, pd.read_csv(records)["entity"]) > f1


def test_two_tables_with_the_same_ids_are_linked():
    pairs = pd.DataFrame({"source": [1, 1, 2], "target": [1, 2, 1], "score": [3, 2, 2]})
    records = pd.DataFrame({"id": [1, 2, 1, 2, 3], "side": 2 * ["left"] + 3 * ["right"]})
    result = gl.cluster(pairs, bipartite=True, records=records, one_per="side")
    expected = [{"left:1", "right:2"}, {"left:2", "right:1"}, {"right:3"}]
    assert partition(result.labels) == set(map(frozenset, expected))
    splink = pairs.set_axis(["unique_id_l", "unique_id_r", "score"], axis=1)
    splink = splink.assign(source_dataset_l="left", source_dataset_r="right")
    assert gl.cluster(splink, records=records, one_per="side").labels.equals(result.labels)


def test_a_column_titled_as_ids_wins_over_ranks():
    records = pd.DataFrame({"rank": [3, 1, 2, 4], "id": [1, 2, 3, 4], "shop": list("xxyy")})
    result = gl.cluster(PAIRS, records=records, one_per="shop")
    assert result.labels[1] == result.labels[3] != result.labels[2]


def test_no_pairs_leave_every_record_alone(tmp_path):
    (tmp_path / "none.csv").write_text("source,target\n")
    for none in ([], tmp_path / "none.csv"):
        result = gl.cluster(none, records=SHOPS[["record", "shop"]], one_per="shop", together=none)
        assert result.labels.to_dict() == {5: 0, 4: 1, 1: 2, 2: 3, 3: 4} and result.optimal


def test_probabilities_need_a_threshold_even_with_constraints():
    pairs = pd.DataFrame({"source": [1, 2], "target": [2, 3], "probability": [0.01, 0.02]})
    with pytest.raises(gl.InputError, match="threshold"):
        gl.cluster(pairs, apart=[(1, 3)])


def test_the_review_gives_back_the_probabilities_that_were_given():
    given = {("a", "b"): 0.99, ("b", "c"): 1.0, ("a", "c"): 0.3, ("c", "d"): 0.8, ("b", "d"): 0.0}
    review = gl.cluster(pd.Series(given), threshold=0.6, records=list("dcba")).disagreements
    found = {(b, a): p for a, b, p in review[["source", "target", "probability"]].to_numpy()}
    assert found == {("a", "c"): 0.3, ("c", "d"): 0.8}
