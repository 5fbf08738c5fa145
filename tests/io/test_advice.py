"""Advice is in the caller's own words, and works when it is followed."""

import pandas as pd
import pytest
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli import app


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
