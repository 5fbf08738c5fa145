import json
import runpy
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from independent import broken_by

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def cities():
    return gl.analyze(EXAMPLES / "cities.csv")


def test_the_example_is_what_its_script_writes(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "make_cities.py", tmp_path / "c.csv"], check=True)
    assert (tmp_path / "c.csv").read_bytes() == (EXAMPLES / "cities.csv").read_bytes()


def test_the_example_gives_its_typos_and_the_earth(cities):
    typos = runpy.run_path(str(EXAMPLES / "make_cities.py"))["TYPOS"]
    for first in (cities.audit.suspects, cities.repair.changes.head(len(typos))):
        assert set(zip(first.source, first.target, strict=True)) == set(typos)
    assert str(cities).startswith("6 of the 2,556 distances look wrong")
    assert (cities.diagnosis.geometry, cities.embedding.space) == ("spherical", "S2")
    assert cities.diagnosis.radius == pytest.approx(6371, rel=0.01)
    assert cities.embedding.curvatures[0] ** -0.5 == pytest.approx(6371, rel=0.01)


def test_the_saved_files_bear_out_the_summary(cities, tmp_path):
    cities.save(tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text(encoding="utf-8"))
    assert summary["format_version"] == 2
    assert sorted(summary["files"]) == sorted(path.name for path in (tmp_path / "out").iterdir())
    repaired = pd.read_csv(tmp_path / "out/repaired.csv", index_col=0)
    given = pd.read_csv(EXAMPLES / "cities.csv", index_col=0)
    assert broken_by(repaired.to_numpy()) <= 1e-9
    change = (repaired - given).abs().to_numpy().sum() / 2
    assert summary["repair"]["objective_value"] == pytest.approx(change)
    assert pd.read_csv(tmp_path / "out/changes.csv").change.abs().sum() == pytest.approx(change)
    points = pd.read_csv(tmp_path / "out/coordinates.csv", index_col=0).loc[repaired.index]
    embedded = np.arccos(1 - pdist(points, "cosine")) / summary["embedding"]["curvatures"][0] ** 0.5
    for suspect in pd.read_csv(tmp_path / "out/suspects.csv").itertuples():
        assert given.loc[suspect.source, suspect.target] == suspect.given
        given.loc[suspect.source, suspect.target] = given.loc[suspect.target, suspect.source] = 0
    lengths = squareform(given)
    fitted = lengths > 0
    assert (~fitted).sum() == 6 and any("6 distances" in note for note in summary["notes"])
    distortion = np.abs(embedded[fitted] / lengths[fitted] - 1).mean()
    assert summary["embedding"]["distortion"] == pytest.approx(distortion)


def test_files_of_an_earlier_run_are_kept_and_pointed_out(cities, tmp_path):
    cities.save(tmp_path)
    tree = gl.analyze(nx.balanced_tree(3, 3))
    assert tree.repair is None
    with pytest.warns(gl.GeomlensWarning, match="repaired.csv and changes.csv from an earlier"):
        tree.save(tmp_path)
    assert (tmp_path / "repaired.csv").exists()


def test_only_hyperbolic_data_gets_a_tree(cities, tmp_path):
    graph = nx.balanced_tree(3, 4)
    graph.add_edge(40, 41)
    result = gl.analyze(graph)
    result.save(tmp_path)
    names, tree = [str(node) for node in graph], gl.read(tmp_path / "tree.nwk")
    paths = [[tree.distance(first, second) for first in names] for second in names]
    errors = squareform(paths, checks=False) / squareform(nx.floyd_warshall_numpy(graph)) - 1
    assert result.to_dict()["tree"]["distortion"] == pytest.approx(np.abs(errors).mean())
    assert result.tree.distortion < 0.01 and cities.tree is None


def test_unknown_entries_and_a_typo():
    matrix = squareform(pdist(np.random.default_rng(0).random((60, 2))))
    matrix[squareform(np.random.default_rng(1).random(1770) < 0.3)] = np.nan
    matrix[3, 4] = matrix[4, 3] = 9
    result = gl.analyze(matrix)
    assert result.repair.changes.iloc[0][["source", "target"]].tolist() == [3, 4]
    assert result.embedding.space == "E2" and result.embedding.distortion < 0.005


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_every_node_gets_coordinates_and_the_tree_says_what_it_covers(tmp_path):
    result = gl.analyze(nx.disjoint_union(nx.balanced_tree(2, 6), nx.cycle_graph(5)))
    assert result.left_out == () and result.embedding.names == tuple(range(132))
    assert result.tree.left_out == tuple(range(127, 132))
    assert str(result).count("the largest component, without 5 nodes") == 2
    result.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "coordinates.csv")) == 132


def test_a_repair_that_is_too_large_is_skipped_with_a_warning(monkeypatch):
    monkeypatch.setattr("geomlens.analysis.analyze._MOST_REPAIRED_POINTS", 50)
    with pytest.warns(gl.GeomlensWarning, match="repair was skipped"):
        result = gl.analyze(EXAMPLES / "cities.csv")
    assert result.repair is None and len(result.audit.suspects) == 6


def test_north_american_cities_lie_on_the_earth(shared):
    result = gl.analyze(shared / "data/distances/usca312.txt")
    assert result.repair.stopped_by is None and result.diagnosis.geometry == "spherical"
    assert result.diagnosis.radius == pytest.approx(3959, rel=0.02)


def test_noise_opens_with_the_verdict_and_gets_no_radius():
    result = gl.analyze(squareform(np.random.default_rng(0).random(1770)))
    assert str(result).startswith(str(result.diagnosis)) and result.audit.suspects.empty
    assert "radius" not in str(result) and "tree" not in str(result)
