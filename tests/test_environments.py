"""A read-only install, several Python threads at once, and the spawn start method."""

import dataclasses
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.core.result import Result

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

BROKEN_TRIANGLE = ",a,b,c\na,0,1,5\nb,1,0,1\nc,5,1,0\n"
FIRST_USE_IN_THREADS = """
import faulthandler, sys, threading
from concurrent.futures import ThreadPoolExecutor
import geomlens as gl

faulthandler.dump_traceback_later(200, exit=True)

def first_use(name):
    together.wait()
    getattr(gl, name)
    return gl.inspect("matrix.csv").worst_violation

names = gl.__all__[::3]
together = threading.Barrier(len(names))
sys.setswitchinterval(1e-4)
with ThreadPoolExecutor(len(names)) as pool:
    print(set(pool.map(first_use, names)))
"""


def run_installed(folder, home, *words):
    """Run Python on a copy of the package in which not even root can make a cache."""
    package = folder / "site/geomlens"
    shutil.copytree(Path(gl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (folder / "matrix.csv").write_text(BROKEN_TRIANGLE)
    installed = sorted(package.rglob("*"))
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(home))
    environment["PYTHONPATH"] = str(package.parent)
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert sorted(package.rglob("*")) == installed
    return done


@pytest.mark.skipif(sys.platform == "win32", reason="the cache folder does not follow HOME")
def test_with_nowhere_to_cache_the_command_works_and_names_the_cure(tmp_path):
    done = run_installed(
        tmp_path, tmp_path / "matrix.csv/home", "-m", "geomlens", "inspect", "matrix.csv"
    )
    assert "a to c is 3 longer than the way through b" in done.stdout
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="the cache folder does not follow HOME")
def test_threads_import_and_compile_a_read_only_install_and_cache_it_at_home(tmp_path):
    done = run_installed(tmp_path, tmp_path / "home", "-c", FIRST_USE_IN_THREADS)
    assert (done.stdout, done.stderr) == ("{3.0}\n", "")
    assert any((tmp_path / "home").rglob("*.nbc"))


def contents(value):
    """Everything that a value holds, in a form that == compares to the last bit."""
    if dataclasses.is_dataclass(value):
        return type(value), [contents(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if isinstance(value, np.ndarray):
        return value.shape, repr(value.tolist())
    if isinstance(value, list | tuple):
        return [contents(each) for each in value]
    return repr(value)


def new_calls():
    """A call for each type of result. They share inputs that have nothing cached in them yet."""
    rng = np.random.default_rng(0)
    cloud = rng.random((12, 2))
    distances = squareform(pdist(cloud))
    distances[0, 1] = distances[1, 0] = 3
    matrix, points = gl.read(distances), gl.read(cloud, kind="points")
    network = nx.connected_watts_strogatz_graph(14, 4, 0.3, seed=0)
    hops = gl.read(network)
    nx.set_edge_attributes(network, {e: rng.lognormal() for e in network.edges}, "length")
    lengths = gl.read(network, weights="length")
    tree = gl.read(nx.balanced_tree(3, 2), kind="tree")
    return [
        partial(gl.analyze, matrix),
        partial(gl.inspect, lengths),
        partial(gl.audit, matrix),
        partial(gl.predict_links, hops, space="H2"),
        partial(gl.repair, matrix, p=2),
        partial(gl.repair, lengths),
        partial(gl.solve, gl.PowerSum(p=3), matrix),
        partial(gl.diagnose, hops),
        partial(gl.compare, hops, dims=(2,)),
        partial(gl.locate, matrix, 2),
        partial(gl.embed, lengths, space="H2"),
        partial(gl.embed, points, space="E2"),
        partial(gl.embed_tree, tree, epsilon=0.1),
        partial(gl.embed_tree, tree, epsilon=0.01),
        partial(gl.fit_tree, matrix),
        partial(gl.nearest_hyperbolic, hops),
        partial(gl.ollivier_ricci, hops),
        partial(gl.ollivier_ricci, lengths),
        partial(gl.forman_ricci, lengths),
        partial(gl.growth_score, hops),
        partial(gl.gromov_delta, hops),
        partial(gl.regularize, hops),
        partial(gl.jaccard_signs, hops),
        partial(gl.cluster, gl.jaccard_signs(network)),
        partial(gl.learn_metric, [(0, 1), (1, 2)], [(2, 3)], prior=matrix),
        partial(gl.learn_mahalanobis, points, classes=cloud[:, 0] > 0.5),
    ]


@pytest.fixture(scope="module")
def alone():
    return [call() for call in new_calls()]


def at_once(calls):
    together, interval = threading.Barrier(len(calls)), sys.getswitchinterval()

    def wait_and_call(call):
        together.wait()
        return call()

    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(len(calls)) as pool:
            return list(pool.map(wait_and_call, calls))
    finally:
        sys.setswitchinterval(interval)


def test_calls_at_once_on_shared_inputs_give_what_they_give_alone(alone, monkeypatch, capsys):
    # On a terminal, a progress display stands in for standard error while it lasts.
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    calls, stream = new_calls(), sys.stderr
    shown = (gl.repair, gl.embed, gl.diagnose)
    calls = [partial(call, progress=True) if call.func in shown else call for call in calls]
    assert contents(at_once(calls)) == contents(alone)
    assert sys.stderr is stream and "\x1b[" in capsys.readouterr().err
    for call, unused in zip(calls, new_calls(), strict=True):
        assert contents(call.args[0]) == contents(unused.args[0])


def test_threads_share_a_result_and_write_and_read_files(alone, tmp_path):
    analysis = alone[0]

    def use(folder):
        analysis.save(folder)
        analysis.embedding.save(folder / "saved.json")
        saved = gl.load_embedding(folder / "saved.json")
        read = gl.read(folder / "repaired.csv")
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        return files, contents([saved.pairwise(), read]), analysis.plot().to_json()

    found = at_once([partial(use, tmp_path / str(place)) for place in range(3)])
    assert found == [use(tmp_path / "alone")] * 3


def test_inputs_results_and_errors_pass_to_and_from_a_spawned_process(alone):
    public = [getattr(gl, name) for name in gl.__all__]
    results = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Result)}
    assert results <= {type(result) for result in alone}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        made = [pool.submit(call) for call in new_calls()]
        assert contents([each.result() for each in made]) == contents(alone)
        assert list(pool.map(str, alone)) == list(map(str, alone))
        assert contents(list(map(pickle.loads, pool.map(pickle.dumps, alone)))) == contents(alone)
        with pytest.raises(gl.InputError, match="threads must be"):
            pool.submit(gl.diagnose, [(0, 1)], threads=0).result()
