"""Each job's estimated memory beside its measured peak, on Linux: python benchmarks/memory.py.

Both count from the job's start, with its input in memory and its kernels loaded. Where a job asks
step by step, the estimate is the highest point that it asks for.
"""

import ctypes
import gc
import re
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.runtime import limits
from measure import run_parts

_asked = []


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _grant(size):
    _asked.append(_status("VmRSS") + size)
    return True


def _report(title, job, make, size, small=600):
    job(make(small))
    data = make(size)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    _asked.clear()
    start = _status("VmRSS")
    job(data)
    estimate, peak = (max(_asked) - start) / 1e6, (_status("VmHWM") - start) / 1e6
    print(f"{title.format(size)}: estimate {estimate:.0f} MB, peak {peak:.0f} MB", flush=True)


def _points(count, columns=3, neighbors=15):
    coordinates = np.random.default_rng(0).random((count, columns))
    return gl.read(coordinates, kind="points", neighbors=neighbors)


def _matrix(count):
    return gl.read(squareform(pdist(_points(count).coordinates)))


def _edges(nodes, links=3):
    """Each node links to some earlier ones."""
    later = np.repeat(np.arange(1, nodes), links)
    return pd.DataFrame({"source": later, "target": np.random.default_rng(0).integers(later)})


def _graph(nodes, links=3):
    return gl.read(_edges(nodes, links))


def reading():
    """Generated files."""
    with tempfile.TemporaryDirectory() as folder:

        def saved(make, name, size):
            gl.write(make(size), path := Path(folder) / name)
            return path

        _report("Edge list, {:,} nodes", gl.read, partial(saved, _graph, "a.csv"), 300_000)
        _report("Matrix in CSV, {:,} points", gl.read, partial(saved, _matrix, "b.csv"), 2000)
        _report("Matrix in npy, {:,} points", gl.read, partial(saved, _matrix, "b.npy"), 4000)


def geometry():
    """Random points in a cube, and graphs with three random edges to a node."""
    _report("Neighbor graph, {:,} points", gl.inspect, _points, 200_000)
    _report("All distances and check, {:,} points", gl.inspect, partial(_points, neighbors=0), 3000)
    _report("Verdict, matrix of {:,} points", gl.diagnose, _matrix, 3000)
    _report("Growth score, {:,} nodes", gl.growth_score, _graph, 200_000)
    _report("Ollivier curvature, {:,} nodes", gl.ollivier_ricci, _graph, 200_000)
    _report("Forman curvature, {:,} nodes", gl.forman_ricci, _graph, 200_000)
    _report("Delta, {:,} nodes", gl.gromov_delta, partial(_graph, links=2), 5000)
    _report("3-regular form, {:,} nodes", gl.regularize, _graph, 200_000)


def fits():
    """The same kinds of input."""
    _report("Embedding in H2, {:,} nodes", partial(gl.embed, space="H2"), _graph, 20_000)
    _report("Tree embedding, {:,} nodes", gl.embed_tree, partial(_graph, links=1), 100_000)
    _report("Tree by nj, {:,} nodes", partial(gl.fit_tree, method="nj"), _graph, 3000, 50)
    _report("Nearest tree metric, {:,} points", gl.nearest_hyperbolic, _matrix, 1200, 50)

    def learn(points):
        return gl.learn_mahalanobis(points, classes=np.arange(len(points)) % 3)

    _report("Mahalanobis, {:,} points of 50 columns", learn, partial(_points, columns=50), 100_000)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    limits.fits = _grant  # Before the modules that import it are loaded.
    run_parts(reading, geometry, fits)
