"""How fast generated files are read: python benchmarks/reading.py [CHECKOUT].

Each file is read three times, each in a new process, and the least time is shown. With the path
of another checkout of geomlens, its reader takes turns with this one.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from measure import alone

_REPEATS = 3
_CHILD = """
import resource, sys, time, warnings
import geomlens
from measure import megabytes
read = geomlens.read
warnings.simplefilter("ignore")
start, used = time.perf_counter(), time.process_time()
read(sys.argv[1])
peak = megabytes(resource.getrusage(resource.RUSAGE_SELF))
print(time.perf_counter() - start, time.process_time() - used, peak)
"""


def _measured(path, checkout):
    """Seconds on the clock and of processor time, and the process's peak in MB."""
    environment = os.environ | {"PYTHONPATH": str(Path(checkout).resolve() / "src")}
    command = [sys.executable, "-c", _CHILD, path]
    printed = subprocess.check_output(command, env=environment, cwd=Path(__file__).parent)
    return [float(word) for word in printed.split()]


def _edges(header, row, path):
    """Two million random edges between 400,000 ids, each with a whole number from 1 to 9."""
    rng = np.random.default_rng(0)
    table = np.column_stack(
        [rng.integers(400_000, size=(2_000_000, 2)), rng.integers(1, 10, 2_000_000)]
    )
    path.write_text(header + "".join(row.format(*cells) for cells in table.tolist()))


def _sheet(path):
    ends = np.random.default_rng(0).integers(10_000, size=(50_000, 2))
    pd.DataFrame(ends, columns=["source", "target"]).to_excel(path, index=False)


def _matrix(size, path):
    gl.write(gl.read(squareform(pdist(np.random.default_rng(0).normal(size=(size, 3))))), path)


def files():
    yield "2 million edges, whole numbers", "a.csv", partial(_edges, "source,target\n", "{},{}\n")
    yield "The same with values and no titles", "a.txt", partial(_edges, "", "{} {} {}\n")
    yield "2 million edges, text names", "a.csv", partial(_edges, "source,target\n", "n{},n{}\n")
    yield "50,000 edges in xlsx", "a.xlsx", _sheet
    for ending in ("csv", "phy", "npy"):
        yield f"10,000 x 10,000 distances in {ending}", f"a.{ending}", partial(_matrix, 10_000)


def main(*others):
    checkouts = [Path(__file__).resolve().parents[1], *others]
    for title, name, save in files():
        with tempfile.TemporaryDirectory() as folder:
            # A child starts out with its parent's peak, so another process makes the file.
            alone(save, path := Path(folder) / name)
            rounds = [[_measured(path, each) for each in checkouts] for _ in range(_REPEATS)]
            times = " against ".join(
                f"{s:.2f} s ({used:.2f} s of processor time), {peak / 1e3:.2f} GB"
                for s, used, peak in np.min(rounds, axis=0)
            )
            print(f"{title}, {path.stat().st_size / 1e6:.0f} MB: {times}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
