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
        ("--save tree.csv", "is an input"),
    ],
)
def test_bad_flags_are_refused_before_any_work(embed, words, message):
    assert message in embed(f"tree.csv -o out.csv {words}", status=2).stderr
    assert not Path("out.csv").exists()
