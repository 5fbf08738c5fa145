"""Ollivier curvature, delta and the growth score, side by side with the specialist tools.

    python3 -m venv build/curvature
    build/curvature/bin/pip install GraphRicciCurvature passagemath-graphs igraph threadpoolctl
    python benchmarks/curvature.py DATA build/curvature/bin/python [MEASURE ...]

DATA has the graphs in graphs/. Each side starts from its own graph object in a new process, and
gets the same number of threads: one, where the peer cannot use more.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import geomlens as gl
from geomlens.paths.graphs import component_labels, subgraph
from measure import alone, timed

CASES = {
    "ollivier": (2, ["power.edges", "CA-GrQc.txt", "facebook.edges"]),
    "delta": (1, ["power.edges", "CA-GrQc.txt"]),
    "growth": (1, ["facebook.edges", "CA-CondMat.txt.gz"]),
}


def graph_for(measure, file):
    graph = gl.read(file)
    if measure == "growth":
        return graph
    labels = component_labels(graph)
    return subgraph(graph, labels == np.bincount(labels).argmax())


def ours(measure, file, threads):
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    graph = graph_for(measure, file)

    def call():
        # A copy has no neighbor lists yet, so building them is on the clock.
        fresh = replace(graph)
        if measure == "ollivier":
            return gl.ollivier_ricci(fresh, threads=threads).mean
        if measure == "delta":
            return gl.gromov_delta(fresh, threads=threads).upper
        return int(gl.growth_score(fresh, threads=threads).nodes.ball_size.sum())

    call()
    return timed(call, repeats=3)


def theirs(python, measure, file, threads):
    graph = graph_for(measure, file)
    with tempfile.TemporaryDirectory() as folder:
        edges = Path(folder, "edges.npy")
        np.save(edges, np.column_stack([graph.sources, graph.targets]))
        script = Path(__file__).with_name("curvature_peers.py")
        command = [python, script, measure, edges, str(threads)]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with graphs/")
    parser.add_argument("python", help="the interpreter that has the peers")
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--only", default="", help="a word in the names of the graphs to run")
    options = parser.parse_args()
    print("| Measure | Graph | Threads | Peer | geomlens | Ratio | Peer MB | MB | Difference |")
    print("|---" * 9 + "|")
    for measure in options.measures or CASES:
        threads, files = CASES[measure]
        for name in (name for name in files if options.only in name):
            case = measure, options.data / "graphs" / name, threads
            (seconds, value), peak = alone(ours, *case)
            peer_seconds, peer_value, peer_peak = theirs(options.python, *case)
            print(
                f"| {measure} | {name.split('.')[0]} | {threads} | {peer_seconds:.3g} s "
                f"| {seconds:.3g} s | {peer_seconds / seconds:.1f} | {peer_peak:.0f} | {peak:.0f} "
                f"| {abs(value - peer_value):.1g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
