import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geomlens as gl
from independent import broken_by

CITIES = Path(__file__).parents[2] / "examples/cities.csv"


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "geomlens", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "analyze" in result.stdout and "typer" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "numba"}


def test_analyze_prints_a_summary_and_writes_a_folder(geomlens):
    result = geomlens("analyze", CITIES)
    assert result.stderr.startswith(f"Read {CITIES}: distances between 72 points.")
    assert "London - New York: 55,700" in result.stdout and "spherical" in result.stdout
    assert len(pd.read_csv("cities-geomlens/coordinates.csv")) == 72


@pytest.mark.parametrize(
    ("command", "field", "value"),
    [
        ("inspect", "is_metric", False),
        ("diagnose", "geometry", "spherical"),
        ("repair", "stopped_by", None),
        ("embed", "space", "S2"),
        ("analyze", "format_version", 2),
    ],
)
def test_json_is_all_that_is_printed(geomlens, command, field, value):
    result = geomlens(command, CITIES, "--json", "--quiet")
    assert json.loads(result.stdout)[field] == value and not result.stderr


def test_repair_writes_distances_and_changes(geomlens):
    Path("roads.txt").write_text("a b 1\nb c 1\nc d 1\na d 9\n")
    Path("trusted.csv").write_text("source,target\na,d\nb,c\n")
    geomlens("repair", "roads.txt", "--p", "2", "--fixed", "trusted.csv", "-o", "fixed.tsv")
    assert gl.read("fixed.tsv").lengths == pytest.approx([4, 9, 1, 4])
    geomlens("repair", "roads.txt", "--p", "inf", "--changes", "changes.csv")
    assert pd.read_csv("changes.csv").change.abs().tolist() == pytest.approx([1.5] * 4)


def test_a_solver_out_of_time_writes_a_metric_and_exits_with_3(geomlens):
    result = geomlens("repair", CITIES, "--time-limit", 0, "-o", "fixed.csv", status=3)
    assert result.stderr.count("time limit") == 1
    assert broken_by(np.asarray(gl.read("fixed.csv"))) <= 1e-9


def test_names_stay_text_in_coordinates(geomlens):
    Path("edges.csv").write_text("source,target\n007,NA\nNA,=1+1\n=1+1,C#\n")
    result = geomlens("embed", "edges.csv", "--space", "E1", "-o", "places.csv")
    table = pd.read_csv("places.csv", dtype={"name": str}, keep_default_na=False)
    assert table.name.tolist() == ["007", "NA", "'=1+1", "C#"] and "apostrophe" in result.stderr
    assert np.abs(np.diff(table.iloc[:, 1])) == pytest.approx([1, 1, 1], rel=1e-3)


def test_learn_metric_from_marked_pairs(geomlens):
    Path("pairs.csv").write_text("source,target,distance,label\na,b,1,+1\nb,c,1,1\nc,d,1,-1\n")
    geomlens("learn-metric", "pairs.csv", "-o", "learned.csv")
    learned = gl.read("learned.csv").to_frame()
    assert learned.loc["a", "c"] < learned.loc["a", "d"]
    Path("pairs.csv").write_text("source,target,mark\na,b,1\nb,c,0\n")
    assert "b and c is 0" in geomlens("learn-metric", "pairs.csv", status=2).stderr


def test_learn_metric_from_classes(geomlens):
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "y"])
    table.assign(grade=(table.x > 0.5).astype(int)).to_csv("points.csv", index=False)
    geomlens("learn-metric", "points.csv", "--classes", "grade", "-o", "new.csv")
    new = gl.read("new.csv")
    assert new.coordinates[:, 0].std() > 1.5 * new.coordinates[:, 1].std()
    assert list(new.attributes.columns) == ["grade"]


@pytest.mark.parametrize("command", ["analyze", "repair", "embed"])
@pytest.mark.parametrize(
    "content",
    ["", "0,1,2\n1,0\n2,1,0,4\n", ",a,b,c\na,0,1,2\nb,1,0,x\nc,2,1,0\n", None],
    ids=["empty", "ragged", "non-numeric", "missing"],
)
def test_a_bad_file_gets_one_message_and_spoils_no_output(geomlens, command, content):
    if content is not None:
        Path("bad.csv").write_text(content)
    Path("out").mkdir()
    earlier = Path("out/coordinates.csv")
    earlier.write_text("earlier")
    result = geomlens(
        command, "bad.csv", "-o", "out" if command == "analyze" else earlier, status=2
    )
    (message,) = result.stderr.splitlines()
    assert message.startswith("Error: ") and "bad.csv" in message and not result.stdout
    assert list(Path("out").iterdir()) == [earlier] and earlier.read_text() == "earlier"


def test_an_output_may_not_replace_the_input(geomlens):
    Path("mine.csv").write_bytes(CITIES.read_bytes())
    assert "is an input" in geomlens("repair", "mine.csv", "-o", "./mine.csv", status=2).stderr
    assert Path("mine.csv").read_bytes() == CITIES.read_bytes()
