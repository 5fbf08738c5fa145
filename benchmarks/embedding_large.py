"""Time and peak memory of `embed` and `diagnose` on large graphs.

    python benchmarks/embedding_large.py embed wordnet.edges 1000000
    python benchmarks/embedding_large.py diagnose 1000000 --lengths

A number stands for a generated graph: that many random points of a square, each joined to its six
nearest. Memory is the whole process's, with the making or reading of the graph. Time is without it.
"""

import argparse
import warnings

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

import geomlens as gl
from embedding import PRESERVED
from measure import alone, timed

NEAREST = 6


def geometric_graph(size, lengths):
    points = np.random.default_rng(0).random((size, 2))
    found, near = KDTree(points).query(points, NEAREST + 1, workers=-1)
    starts = np.arange(0, NEAREST * size + 1, NEAREST)
    arcs = csr_array((found[:, 1:].ravel(), near[:, 1:].ravel(), starts), shape=(size, size))
    return gl.read(arcs.maximum(arcs.T), weights="length" if lengths else "ignore")


def run(source, options):
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    graph = geometric_graph(int(source), options.lengths) if source.isdigit() else gl.read(source)
    if options.call == "diagnose":
        seconds, found = timed(lambda: gl.diagnose(graph))
        return f"{graph} | {found.space}, agreement {found.agreement:.2f} | {seconds:.0f} s"
    seconds, fit = timed(
        lambda: gl.embed(
            graph, components="largest", space=options.space, preserve=options.preserve
        )
    )
    quality = f"distortion {fit.distortion:.4f}, MAP {fit.mean_average_precision:.3f}"
    return f"{graph} | {fit.space}, {options.preserve}: {quality} | {seconds:.0f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("call", choices=("embed", "diagnose"))
    parser.add_argument("graphs", nargs="+", help="files, or sizes of generated graphs")
    parser.add_argument("--lengths", action="store_true", help="give generated edges lengths")
    parser.add_argument("--space", default="H10")
    parser.add_argument("--preserve", choices=PRESERVED, default="distances")
    options = parser.parse_args()
    for source in options.graphs:
        row, peak = alone(run, source, options)
        print(f"| {row} | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
