"""Ctrl-C and full disks, in real processes. benchmarks/stopping.py times the stops."""

import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import squareform
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app
from geomlens.runtime import interruption

# The command says when it has reached a function, which then waits for Ctrl-C or never returns.
HELD = """if True:
    import ctypes, importlib, os, sys
    from geomlens.cli import ctrl_c, main
    from geomlens.runtime import interruption
    module, name, how = sys.argv.pop(1).split()
    module = importlib.import_module(module)
    original = getattr(module, name)
    ctrl_c._SECONDS_TO_FINISH = 600 if how == "waits" else 0.1
    def held(*given, **options):
        setattr(module, name, original)
        print("reached", flush=True)
        while how == "hangs":
            ctypes.CDLL(None).sleep(600)
        interruption.pressed.wait()
        return original(*given, **options)
    setattr(module, name, held)
    main()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix = squareform(np.abs(np.random.default_rng(0).normal(size=80 * 79 // 2)))
    gl.write(gl.read(matrix), "in.csv")
    (tmp_path / "out.csv").write_text("earlier")
    return tmp_path


def held(where, *more):
    child = subprocess.Popen(
        [sys.executable, "-c", HELD, where, "repair", "in.csv", "--p", "2", "-o", "out.csv", *more],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert child.stdout.readline() == "reached\n"
    child.send_signal(signal.SIGINT)
    return child


def untouched(folder):
    names = sorted(path.name for path in folder.iterdir())
    return names == ["in.csv", "out.csv"] and (folder / "out.csv").read_text() == "earlier"


def test_ctrl_c_writes_the_best_metric_and_the_checkpoint(folder):
    child = held("geomlens.solver.projectors sweep_all waits", "--checkpoint", "state")
    assert "best result so far" in child.communicate()[1]
    assert child.returncode == 130
    assert gl.inspect("out.csv").is_metric
    resumed = gl.repair("in.csv", p=2, checkpoint="state")
    assert resumed.stopped_by is None
    assert "Resumed" in " ".join(resumed.notes)


def test_ctrl_c_while_reading_needs_no_help_from_python(folder):
    child = held("geomlens.io load_as_given hangs")
    assert child.communicate()[1] == ""
    assert child.returncode == -signal.SIGINT
    assert untouched(folder)


def test_ctrl_c_ends_a_call_that_never_returns(folder):
    child = held("geomlens.solver.loop _search hangs")
    errors = child.communicate()[1]
    assert child.returncode == 130
    assert "before a result was ready" in errors
    assert "Traceback" not in errors
    assert untouched(folder)


def test_a_write_goes_on_until_a_second_ctrl_c(folder):
    child = held("geomlens.io.output.atomic render_table hangs")
    assert any("is being written" in line for line in child.stderr)
    assert not untouched(folder)
    child.send_signal(signal.SIGINT)
    child.communicate()
    assert child.returncode == 130
    assert untouched(folder)


@pytest.mark.parametrize(
    "job",
    [
        partial(gl.repair, p=2),
        partial(gl.repair, p=np.inf),
        gl.nearest_hyperbolic,
        partial(gl.nearest_hyperbolic, delta=0.1),
    ],
)
def test_a_solver_names_ctrl_c_as_what_stopped_it(job, folder):
    interruption.pressed.set()
    try:
        with pytest.warns(gl.GeomlensWarning, match="stopped by Ctrl-C"):
            assert job("in.csv").stopped_by
    finally:
        interruption.pressed.clear()


def with_files_up_to(size, *words, **streams):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    command = [sys.executable, "-B", "-m", "geomlens", "repair", "in.csv", "--p", "2", *words]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, preexec_fn=cap, **streams)


def test_a_disk_that_fills_up_leaves_earlier_files_whole(folder):
    gl.repair("in.csv", p=2)
    failed = with_files_up_to(20_000, "-o", "out.csv")
    assert failed.returncode == 2
    assert "Error: out.csv cannot be written" in failed.stderr
    assert untouched(folder)

    failed = with_files_up_to(20_000, "--checkpoint", "state")
    assert "state cannot be written" in failed.stderr
    assert gl.repair("in.csv", p=2, checkpoint="state").stopped_by is None


def test_a_full_disk_is_found_before_reading(folder):
    failed = with_files_up_to(0, "-o", "out.csv")
    assert failed.stderr.startswith("Error: out.csv cannot be written")
    assert untouched(folder)


def test_a_full_disk_behind_standard_output_is_named(folder):
    gl.repair("in.csv", p=2)
    with (folder / "summary").open("w") as summary:
        failed = with_files_up_to(10, "-q", stdout=summary)
    assert failed.returncode == 2
    assert failed.stderr == "Error: The result cannot be printed: File too large.\n"


@pytest.mark.parametrize(
    "words",
    [
        "repair in.csv -o out.csv",
        "repair in.csv -o out.npy",
        "repair in.csv --checkpoint state",
        "embed in.csv --space E20 -o out.csv",
    ],
)
def test_too_little_room_is_found_before_the_work(words, folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: (1e9, 1e9, 20_000))
    result = CliRunner().invoke(app, words.split())
    assert result.exit_code == 2
    assert "will take about" in result.stderr
    assert untouched(folder)


@pytest.mark.parametrize(
    ("name", "message"),
    [("in.csv", "an input"), ("out.csv", "two outputs"), ("in.csv/state", "is a file")],
)
def test_a_checkpoint_needs_a_place_of_its_own(name, message, folder):
    result = CliRunner().invoke(app, ["repair", "in.csv", "-o", "out.csv", "--checkpoint", name])
    assert message in result.stderr
    assert untouched(folder)


def test_a_plot_that_does_not_fit_leaves_the_other_outputs(folder):
    gl.repair("in.csv", p=2)
    failed = with_files_up_to(1_000_000, "-o", "out.csv", "--plot", "page.html")
    assert "Error: page.html cannot be written" in failed.stderr
    assert len(gl.read("out.csv")) == len(gl.read("in.csv"))
    assert not (folder / "page.html").exists()
