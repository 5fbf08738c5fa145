"""What holds for every public call and every module."""

import ast
import inspect
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import squareform
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from geomlens.runtime import interruption

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

PACKAGE = Path(gl.__file__).parent
GRAPH = nx.connected_watts_strogatz_graph(60, 4, 0.3, seed=0)
NOISE = squareform(np.random.default_rng(0).normal(size=40 * 39 // 2))
TIMED_CALLS = {
    "analyze": GRAPH,
    "cluster": NOISE,
    "diagnose": GRAPH,
    "embed": GRAPH,
    "fit_tree": GRAPH,
    "gromov_delta": GRAPH,
    "nearest_hyperbolic": np.abs(NOISE[:12, :12]),
    "ollivier_ricci": GRAPH,
    "repair": np.abs(NOISE),
}
# The report's next steps are commands to copy, whoever made the page.
MAY_NAME_FLAGS = ("cli", "core/options.py", "report/summary.py")


@pytest.mark.parametrize("name", TIMED_CALLS)
def test_a_result_says_that_the_time_limit_or_ctrl_c_stopped_it(name, monkeypatch):
    call, data = getattr(gl, name), TIMED_CALLS[name]
    assert call(data, time_limit=0).to_dict()["stopped_by"] == "time"
    monkeypatch.setattr(interruption.pressed, "is_set", lambda: True)
    assert call(data).stopped_by == "interrupt"


@pytest.mark.parametrize("name", [name for name in TIMED_CALLS if name != "cluster"])
def test_finished_work_was_stopped_by_nothing(name):
    assert getattr(gl, name)(TIMED_CALLS[name], time_limit=1000).stopped_by is None


@pytest.mark.parametrize(
    "command",
    [
        *("analyze", "audit", "cluster --jaccard", "curvature --method delta", "diagnose"),
        *("embed", "links", "nearest-hyperbolic", "repair", "tree"),
    ],
)
def test_a_command_that_a_limit_cuts_short_exits_with_3(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("noise.npy", np.abs(NOISE))
    nx.write_edgelist(GRAPH, "graph.txt", data=False)
    file = "noise.npy" if command in ("audit", "repair") else "graph.txt"
    assert CliRunner().invoke(app, [*command.split(), file, "--time-limit=0"]).exit_code == 3


@pytest.mark.parametrize(
    "words",
    [
        *("inspect --seed=1", "inspect --strict-phylip", "repair --seed=1", "tree --raw-names"),
        "embed --saved --seed 1",
    ],
)
def test_a_command_refuses_a_flag_that_it_does_not_use(words, tmp_path):
    nx.write_edgelist(GRAPH, tmp_path / "graph.txt", data=False)
    done = CliRunner().invoke(app, [*words.split(), str(tmp_path / "graph.txt")])
    assert done.exit_code == 2 and re.search("No such option|has no use", done.output)


def test_every_seed_may_be_a_generator():
    functions = [each for name in gl.__all__ if inspect.isfunction(each := getattr(gl, name))]
    seeds = [inspect.signature(each).parameters.get("seed") for each in functions]
    assert {seed.annotation for seed in seeds if seed} == {int | np.random.Generator}
    first, second = np.random.default_rng(5), np.random.default_rng(5)
    fits = [gl.embed(GRAPH, space="E2", seed=rng).distortion for rng in (first, second, first)]
    assert fits[0] == fits[1] != fits[2]


def test_only_the_command_line_names_flags():
    found = []
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).as_posix().startswith(MAY_NAME_FLAGS):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        found += [(path.name, t) for t in texts if re.search(r"(^|[ (`])--[a-z]", str(t))]
    assert found == []


def test_one_fault_names_a_keyword_in_python_and_a_flag_in_a_command(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\n")
    with pytest.raises(gl.InputError, match=r"^`?time_limit`? must"):
        gl.diagnose(tmp_path / "edges.csv", time_limit=-1)
    done = CliRunner().invoke(app, ["diagnose", str(tmp_path / "edges.csv"), "--time-limit=-1"])
    assert "Error: --time-limit must" in done.output
