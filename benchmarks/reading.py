"""How fast generated files are read, each in a new process: python benchmarks/reading.py."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from measure import alone, run_parts, timed


def _seconds(path):
    read = gl.read
    return timed(lambda: read(path))[0]


def _report(title, name, save):
    with tempfile.TemporaryDirectory() as folder:
        save(path := Path(folder) / name)
        seconds, peak = alone(_seconds, path)
        size = path.stat().st_size / 1e6
        print(f"{title}: {size:.0f} MB, {seconds:.1f} s, peak {peak / 1e3:.1f} GB", flush=True)


def _edges(count, prefix=""):
    ends = np.random.default_rng(0).integers(count // 5, size=(count, 2))
    rows = (f"{prefix}{first},{prefix}{second}\n" for first, second in ends.tolist())
    return lambda path: path.write_text("source,target\n" + "".join(rows))


def edges():
    """Random edges between a fifth as many ids."""
    _report("2 million, whole numbers", "a.csv", _edges(2_000_000))
    _report("2 million, text names", "a.csv", _edges(2_000_000, "n"))
    ends = pd.DataFrame(np.random.default_rng(0).integers(10_000, size=(50_000, 2)))
    frame = ends.set_axis(["source", "target"], axis=1)
    _report("50,000 in xlsx", "a.xlsx", lambda path: frame.to_excel(path, index=False))


def matrices():
    """Distances between 2,000 random points, with every digit."""
    distances = gl.read(squareform(pdist(np.random.default_rng(0).normal(size=(2000, 3)))))
    for name in ("a.csv", "a.phy", "a.npy"):
        _report(name[2:], name, lambda path: gl.write(distances, path))


if __name__ == "__main__":
    run_parts(edges, matrices)
