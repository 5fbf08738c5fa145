"""Advice is in the caller's own words, and works when it is followed."""

import random

import pandas as pd
import pytest
from typer.testing import CliRunner

import geomlens as gl
from following_advice import follow, offers_in
from geomlens.cli import app
from geomlens.io import load


def test_places_count_as_the_caller_does(saved):
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"]})
    with pytest.raises(gl.InputError, match="`target_column` a title, or a number from 0 to 1"):
        gl.read(frame, source_column=1, target_column=2)
    words = ["inspect", str(saved("a,b\nb,c\n")), "--source", "2", "--target", "3"]
    assert "--target a title, or a number from 1 to 2" in CliRunner().invoke(app, words).output


def test_other_functions_send_the_caller_to_read(saved):
    path = saved("0,1,1\n1,0,0\n1,0,0\n")
    with pytest.raises(gl.InputError, match='Give kind="graph"'):
        gl.read(path)
    with pytest.raises(gl.InputError, match=r'Give read\(\.\.\., kind="graph"\)'):
        gl.inspect(path)


def test_what_a_job_offers_for_unexplained_values_works(saved):
    """conftest.py follows the advice of every other refusal of the reader, in every test."""
    followed = 0
    for seed in range(40):
        rng = random.Random(seed)
        values = rng.sample(["0", "-2", "0.5", "0.9", "85", "250", "NA"], 3)
        rows = [f"n{rng.randrange(6)},n{rng.randrange(6)},{rng.choice(values)}\n" for _ in range(9)]
        path = saved(f"from,to,{rng.choice(['weight', 'identity', 'jaccard'])}\n" + "".join(rows))
        try:
            load(path)
        except gl.InputError as error:
            follow(str(error), load, path, {})
            followed += len(list(offers_in(str(error))))
    assert followed > 60
