import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from model_spaces import ball_distances


@pytest.fixture
def embed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tree.csv").write_text("".join(f"n{node // 2},n{node}\n" for node in range(2, 16)))

    def run(words, status=0):
        result = CliRunner().invoke(app, ["embed", *words.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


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
