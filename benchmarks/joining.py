"""Neighbor joining beside anjl's fastest method, from a graph's matrix of hops to a tree.

    python benchmarks/joining.py CA-GrQc.txt

anjl works in single precision, and is given its matrix so. Ours works in double precision.
"""

import sys
from functools import partial

import anjl
import numpy as np
from scipy.spatial.distance import squareform

import geomlens as gl
from geomlens.distances.view import view_distances
from geomlens.runtime.run import Run
from geomlens.trees.joining import neighbor_joining
from measure import timed

if __name__ == "__main__":
    with Run() as run:
        view = view_distances(gl.read(sys.argv[1]), run)
        size = len(view)
        hops = view.rows(np.arange(size, dtype=np.int32), run)
        noise = squareform(np.random.default_rng(0).random(size * (size - 1) // 2))
        for title, matrix in ("Hops", hops), ("With 0.1% noise", hops * (1 + 1e-3 * noise)):
            # The median of three leaves out the run that compiles.
            ours = timed(partial(neighbor_joining, matrix, run), repeats=3)[0]
            theirs = timed(partial(anjl.dynamic_nj, matrix.astype(np.float32)), repeats=3)[0]
            print(
                f"{title}, {size:,} points: geomlens {ours:.2f} s, anjl {theirs:.2f} s", flush=True
            )
