"""Trees: distortion on public data, and the nearest hyperbolic metric.

    python benchmarks/trees.py DATA [PART ...]

DATA holds distances/sarich.csv, formats/mp100.nj.nwk and the graphs in graphs/.
Seconds are of processor time, on all threads together.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.distances.view import view_distances
from geomlens.io import load
from geomlens.runtime.run import Run
from geomlens.trees.four_points import largest_gap
from geomlens.trees.shapes import tidy
from geomlens.trees.treerep import treerep
from measure import alone, run_parts

FILES = {
    "sarich": "distances/sarich.csv",
    "celegans": "graphs/celegans.edges",
    "diseasome": "graphs/diseasome.edges",
    "phd": "graphs/phd.edges",
    "yeast": "graphs/yeast.edges",
    "CA-GrQc": "graphs/CA-GrQc.txt",
}
warnings.simplefilter("ignore", gl.GeomlensWarning)


def data(file):
    return DATA / file


def timed(call):
    """The seconds of processor time that a call takes, and its value."""
    start = time.process_time()
    value = call()
    return time.process_time() - start, value


def compile_kernels():
    gl.fit_tree(nx.karate_club_graph(), weights="ignore")


def distortion():
    """Data | points | TreeRep | neighbor joining | best | its MAP | its seconds"""
    compile_kernels()
    for name, file in FILES.items():
        given = gl.read(data(file))
        largest = partial(gl.fit_tree, given, components="largest")
        plain = [largest(method=method, refit=False) for method in ("treerep", "nj")]
        seconds, fit = timed(partial(largest, method="best"))
        errors = " | ".join(f"{each.distortion:.4f}" for each in (*plain, fit))
        row = f"{len(fit.names):,} | {errors} | {fit.mean_average_precision:.2f} | {seconds:.1f}"
        print(f"| {name} | {row} |", flush=True)


def _fit_file(file):
    compile_kernels()
    graph = gl.read(file)
    seconds, fit = timed(lambda: gl.fit_tree(graph, components="largest"))
    return f"{seconds:.0f} s, distortion {fit.distortion:.3f}. {' '.join(fit.notes)}"


def large():
    """The default fit of wordnet."""
    text, peak = alone(_fit_file, data("graphs/wordnet.edges"))
    print(f"{peak:.0f} MB, {text}")


def hyperbolic():
    """Generated input of 300 points | delta | seconds | change | bound"""
    gl.nearest_hyperbolic(nx.cycle_graph(12), delta=1)
    inputs = {
        "Cycle": nx.floyd_warshall_numpy(nx.cycle_graph(300)),
        "Uniform in a square": squareform(pdist(np.random.default_rng(0).random((300, 2)))),
    }
    for name, matrix in inputs.items():
        with Run() as run:
            half = largest_gap(matrix, run) / 4
        for delta in (half, 0):
            seconds, found = timed(lambda m=matrix, d=delta: gl.nearest_hyperbolic(m, delta=d))
            bounds = f"{found.objective_value:.5g} | {found.lower_bound:.5g}"
            print(f"| {name} | {delta:.3g} | {seconds:.1f} | {bounds} |", flush=True)


def precision():
    """Tree | dim | bits | worst distortion, at epsilon = 0.1"""
    phd = nx.from_pandas_edgelist(gl.read(data(FILES["phd"])).to_frame())
    trees = {
        "mp100": gl.read(data("formats/mp100.nj.nwk")),
        "A spanning tree of phd": gl.read(nx.minimum_spanning_tree(phd), kind="tree"),
    }
    for name, tree in trees.items():
        for dim in (2, 10):
            found = gl.embed_tree(tree, dim=dim)
            print(
                f"| {name} | {dim} | {found.precision:,} | {found.multiplicative_distortion:.4f} |"
            )


def seeds():
    """The shortest edge of plain TreeRep over three seeds, on every graph in the folder."""
    for file in sorted(data("graphs").iterdir()):
        with Run() as run:
            graph = view_distances(load(file), run).data
            trees = run.map(
                lambda rng, graph=graph: tidy(treerep(graph, rng, run)[0], len(graph)),
                np.random.default_rng(0).spawn(3),
            )
        print(file.name, min(tree.lengths.min() for tree in trees), flush=True)


if __name__ == "__main__":
    DATA = Path(sys.argv.pop(1))
    run_parts(distortion, large, hyperbolic, precision, seeds)
