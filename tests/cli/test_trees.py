import json
from pathlib import Path

import pytest

import geomlens as gl

KITE = "source,target\na,b\nb,c\nc,a\nc,d\n"


def test_tree_writes_newick_with_points_inside_or_as_tips(geomlens):
    Path("kite.csv").write_text(KITE)
    assert "less than 0.001%" in geomlens("tree", "kite.csv", "-o", "kite.nwk").stdout
    geomlens("tree", "kite.csv", "-o", "tips.nwk", "--tips", "--method", "nj", "--no-refit")
    assert ")'c'" in Path("kite.nwk").read_text() and "c:0.0" in Path("tips.nwk").read_text()
    assert gl.read("kite.nwk").distance("a", "d") == gl.read("tips.nwk").distance("a", "d") == 2
    assert json.loads(geomlens("inspect", "kite.nwk", "--json").stdout)["kind"] == "tree"
    assert "Newick" in geomlens("tree", "kite.csv", "-o", "tree.csv", status=2).stderr


def test_nearest_hyperbolic_writes_distances_and_their_tree(geomlens):
    Path("ring.txt").write_text("a b\nb c\nc d\nd a\n")
    geomlens("nearest-hyperbolic", "ring.txt", "-o", "near.csv", "--tree", "near.nwk")
    near = gl.read("near.csv").to_frame()
    assert near.loc["a", "c"] == pytest.approx(gl.read("near.nwk").distance("a", "c"))
    result = geomlens("nearest-hyperbolic", "ring.txt", "--delta", 0.5, "--json")
    assert json.loads(result.stdout)["objective_value"] == pytest.approx(0.5, rel=0.1)
    refused = geomlens("nearest-hyperbolic", "ring.txt", "--delta", 1, "--tree", "t.nwk", status=2)
    assert "--delta 0" in refused.stderr
