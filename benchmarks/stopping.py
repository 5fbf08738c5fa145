"""Ctrl-C, and resuming after SIGKILL. Usage: python benchmarks/stopping.py [ctrl_c] [resuming]

Inputs are generated, and each command runs as a process of its own.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from inputs import corrupted_neighbors, matrix
from measure import run_parts, timed

# The command, and the seconds after its start at which it gets Ctrl-C.
INTERRUPTED = {
    "repair gaussian-1000.npy -o out.csv": (0.3, 3, 5),
    "repair gaussian-2000.npy -o out.npy": (5, 8),
    "repair gaussian-4000.npy -o out.npy": (6,),
    "repair graph-200000.csv -o out.csv": (4, 7),
    "cluster signed-100000.csv -o out.csv": (4, 8),
    "embed graph-20000.csv --space H5 -o out.csv": (3, 6),
    "embed graph-200000.csv -o out.csv": (8,),
    "diagnose graph-20000.csv": (3,),
    "analyze graph-20000.csv -o out": (4, 9),
    "tree graph-20000.csv -o out.nwk": (4,),
    "curvature graph-200000.csv -o out.csv": (5,),
    "curvature graph-20000.csv --method delta -o out.csv": (4,),
    "nearest-hyperbolic noisy-300.npy --delta 0.05 -o out.csv": (4,),
    "inspect gaussian-4000.npy": (2.5,),
}


def make(name):
    kind, size = Path(name).stem.split("-")
    if Path(name).exists():
        return
    if name.endswith(".npy"):
        np.save(name, np.abs(matrix(kind, int(size))))
        return
    edges = corrupted_neighbors(int(size)).tocoo()
    noise = np.random.default_rng(0).normal(size=edges.nnz)
    values = {"length": edges.data} if kind == "graph" else {"score": 0.5 + noise}
    pd.DataFrame({"source": edges.row, "target": edges.col, **values}).to_csv(name, index=False)


def start(words):
    make(words[1])
    return subprocess.Popen(
        [sys.executable, "-m", "geomlens", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def ctrl_c():
    """Seconds from Ctrl-C to the end of the process, and what came of it."""
    for command, moments in INTERRUPTED.items():
        for moment in moments:
            process = start(command.split())
            time.sleep(moment)
            process.send_signal(signal.SIGINT)
            seconds, (answer, errors) = timed(process.communicate)
            assert process.returncode in (0, 130, -signal.SIGINT), errors
            outcome = "a result" if answer else "no result"
            outcome += ", still writing at 1.7 s" * ("being written" in errors)
            outcome += ", finished before" * (process.returncode == 0)
            print(f"{command}, at {moment} s: {seconds:.2f} s, {outcome}", flush=True)


def resuming():
    """A repair of 1,500 Gaussian points with p = 1: whole, and killed at two thirds and resumed."""

    def finish(title, words):
        seconds, (answer, _) = timed(start(words).communicate)
        result = json.loads(answer)
        assert result["stopped_by"] is None
        print(f"{title}: {seconds:.1f} s, objective {result['objective_value']:.8g}", flush=True)
        return seconds

    words = ["repair", "gaussian-1500.npy", "--json"]
    finish("Without a checkpoint", words)
    seconds = finish("With one", [*words, "--checkpoint", "whole"])
    with start([*words, "--checkpoint", "killed"]) as process:
        time.sleep(seconds * 2 / 3)
        process.kill()
    print(f"Killed after {seconds * 2 / 3:.1f} s: {Path('killed').stat().st_size / 1e6:.0f} MB")
    finish("Resumed", [*words, "--checkpoint", "killed"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run_parts(ctrl_c, resuming)
