import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geomlens as gl
from model_spaces import ball_distances


@pytest.fixture
def embed(geomlens):
    Path("tree.csv").write_text("".join(f"n{node // 2},n{node}\n" for node in range(2, 16)))
    return lambda words, status=0: geomlens("embed", *words.split(), status=status)


def test_new_nodes_are_placed_in_a_saved_embedding(embed):
    embed("tree.csv --preserve balanced --coordinates poincare -o known.csv --save fit.json")
    Path("more.csv").write_text("source,target\nleaf,n9\n")
    summary = embed("more.csv --into fit.json --coordinates poincare -o new.csv --json").stdout
    assert json.loads(summary)["placed"] == 1
    ball = pd.concat([pd.read_csv(file, index_col=0) for file in ("known.csv", "new.csv")])
    saved = gl.load_embedding("fit.json")
    distances = ball_distances(ball.to_numpy(), *saved.curvatures)
    np.testing.assert_allclose(distances[:-1, :-1], saved.pairwise(), atol=1e-6)
    assert ball.index[distances[-1, :-1].argmin()] == "n9"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--coordinates latlon --space H2", "needs the space S2"),
        ("--coordinates poincare --space H2xS2", "needs one space"),
        ("--dim many", "or 'auto'"),
        ("--into missing.json", "cannot be read"),
        ("--into fit.json --space E2", "Leave out"),
        ("--saved --components largest", "Leave out --components"),
        ("--nearest 3 --coordinates tangent", "both be written to -o"),
        ("--recenter nobody", "No node is named"),
        ("--parents-first", "--preserve hierarchy"),
        ("--save tree.csv", "is an input"),
    ],
)
def test_bad_flags_are_refused_before_any_work(embed, words, message):
    assert message in embed(f"tree.csv -o out.csv {words}", status=2).stderr
    assert not Path("out.csv").exists()


def test_a_saved_embedding_gives_distances_neighbors_and_depths(embed):
    embed("tree.csv --preserve hierarchy --parents-first --space H3 --save fit.json")
    saved = gl.load_embedding("fit.json")
    assert saved.mean_average_precision == 1
    Path("asked.csv").write_text("source,target\nn9,n2\nn1,n9\n")
    embed("fit.json --saved --pairs asked.csv -o far.csv")
    np.testing.assert_allclose(pd.read_csv("far.csv")["distance"], saved.distances("asked.csv"))
    embed("fit.json --saved --nearest 2 -o near.csv")
    pd.testing.assert_frame_equal(pd.read_csv("near.csv"), saved.nearest(2))
    embed("fit.json --saved --recenter n9 --coordinates tangent -o flat.csv")
    radii = np.linalg.norm(pd.read_csv("flat.csv", index_col=0), axis=1)
    np.testing.assert_allclose(radii, saved.pairwise()[saved.names.index("n9")], atol=1e-6)


def test_every_node_is_written_and_a_tree_asks_for_the_largest_component(embed):
    Path("two.csv").write_text("source,target\na,b\nb,c\nx,y\n")
    embed("two.csv --space E2 -o all.csv")
    assert len(pd.read_csv("all.csv")) == 5
    assert "--components largest" in embed("two.csv --via tree", status=2).stderr
    embed("two.csv --via tree --components largest -o some.csv")
    assert len(pd.read_csv("some.csv")) == 3
