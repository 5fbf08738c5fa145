import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

import geomlens as gl
from geomlens.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("[be]*/README.md")),
]


def network_holds(diagnosis, curvature, prediction, **_):
    assert diagnosis.evidence != "none" and len(prediction.links) == 10
    assert set(curvature.lowest.iloc[0][["source", "target"]]) == {"Valjean", "Myriel"}


def distances_holds(audit, diagnosis, metric, **_):
    assert len(audit.suspects) == 6 and diagnosis.radius == pytest.approx(6371, abs=2)
    assert not gl.inspect(audit.distances).is_metric and gl.inspect(metric).is_metric


def cells_holds(diagnosis, pseudotime, true_time, **_):
    assert (diagnosis.geometry, diagnosis.evidence) == ("hyperbolic", "strong")
    assert np.corrcoef(pseudotime, true_time)[0, 1] > 0.95


def records_holds(result, merged, **_):
    assert result.optimal and not merged.duplicated(["cluster", "shop"]).any()
    assert (merged.groupby("cluster")["product"].nunique() == 1).mean() > 0.9


# What each tutorial tells its reader to expect.
CLAIMS = {
    "network.md": network_holds,
    "distances.md": distances_holds,
    "cells.md": cells_holds,
    "records.md": records_holds,
}


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_code_runs_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    text, names = page.read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    if page.parent.name == "tutorials":
        CLAIMS[page.name](**names)
    links = re.findall(r"\]\(([^)#:]+)[)#]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_and_their_flags_exist(page):
    commands = typer.main.get_command(app).commands
    text = page.read_text(encoding="utf-8")
    for block in re.findall(r"^```\w*\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        for line in re.findall(r"^(?:\$ )?geomlens (.*)", block.replace("\\\n", ""), re.MULTILINE):
            name, *words = shlex.split(line, comments=True)
            commands[name].make_context(name, words)
    if page.is_relative_to(ROOT / "docs/guide"):
        options = [option for command in commands.values() for option in command.params]
        flags = {flag for option in options for flag in option.opts + option.secondary_opts}
        cells = re.findall(r"^\|.*", text, re.MULTILINE)
        assert set(re.findall(r"`(--[\w-]+)", "".join(cells))) <= flags


def test_the_guide_stays_short():
    pages = [ROOT / "docs/index.md", *ROOT.glob("docs/guide/**/*.md")]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= 15_000


@pytest.mark.parametrize("name", gl.__all__)
def test_public_names_have_docstrings_whose_examples_hold(name):
    public = getattr(gl, name)
    assert public.__doc__
    for test in doctest.DocTestFinder(recurse=False).find(public):
        assert not doctest.DocTestRunner().run(test).failed


def test_repair_rescues_the_swiss_roll(tmp_path):
    options = ["--points", "1000", "--neighbors", "12", "--picture", tmp_path / "roll.png"]
    command = [sys.executable, ROOT / "examples/swiss_roll.py", *options]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    clean, noisy, *repaired = map(float, re.findall(r"disparity (\S+)", printed))
    assert max(clean, *repaired) < 0.05 < noisy and len(repaired) == 2
    assert (tmp_path / "roll.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", [n for n in gl.__all__ if inspect.isfunction(getattr(gl, n))])
def test_a_public_function_documents_each_parameter(name):
    function = getattr(gl, name)
    section = inspect.getdoc(function).split("Parameters\n----------\n")[1].split("\n---")[0]
    listed = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", section, re.MULTILINE)))
    assert [each for each in inspect.signature(function).parameters if each not in listed] == []
