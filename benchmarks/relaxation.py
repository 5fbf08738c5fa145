"""The relaxation of correlation clustering, beside the figures of the Project and Forget talk.

    python benchmarks/relaxation.py DATA [NAME ...]

DATA holds power.edges, CA-GrQc.txt, CA-HepTh.txt and CA-HepPh.txt.gz in graphs/. The two stand-ins
are generated. Each input runs in a process of its own, so that the peak memory is its own. Times
leave out reading, scoring and compiling.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from pathlib import Path

import numpy as np

from geomlens.clustering.jaccard import jaccard_signs
from geomlens.clustering.relaxation.solve import solve_relaxation
from geomlens.core.signed import SignedGraph
from geomlens.io import load
from geomlens.paths.graphs import component_labels, subgraph
from geomlens.runtime.run import Run

FILES = {
    "power": "power.edges",
    "CA-GrQc": "CA-GrQc.txt",
    "CA-HepTh": "CA-HepTh.txt",
    "CA-HepPh": "CA-HepPh.txt.gz",
}
#: Nodes and edges.
STAND_INS = {"slashdot-sized": (82_140, 500_000), "epinions-sized": (131_828, 710_000)}
PUBLISHED = {
    "power": "1,393 s, 5.9 GiB",
    "CA-GrQc": "2,098 s, 4.4 GiB",
    "CA-HepTh": "9,660 s, 24 GiB",
    "CA-HepPh": "71,071 s, 27.5 GiB",
    "slashdot-sized": "Slashdot: 46.7 h, 145 rounds, 384,227 rows",
    "epinions-sized": "Epinions: 121 h, 193 rounds, 579,926 rows",
}


def stand_in(nodes, edges, seed=0):
    """A graph with a social network's skewed degrees, in which a random 23% of edges are unlike."""
    rng = np.random.default_rng(seed)
    chances = (np.arange(nodes) + 12.0) ** -0.75
    codes = np.empty(0, np.int64)
    while len(codes) < edges:
        ends = rng.choice(nodes, (2, edges - len(codes)), p=chances / chances.sum())
        low, high = ends.min(axis=0), ends.max(axis=0)
        codes = np.union1d(codes, (low * nodes + high)[low < high])
    return SignedGraph(
        names=tuple(range(nodes)),
        sources=(codes // nodes).astype(np.int32),
        targets=(codes % nodes).astype(np.int32),
        scores=np.where(rng.random(edges) < 0.23, -1.0, 1.0),
    )


def instances(name, folder):
    """A small input of the same form, which compiles the kernels, and the named one."""
    if name in STAND_INS:
        return stand_in(200, 1000), stand_in(*STAND_INS[name])
    graph = load(folder / "graphs" / FILES[name])
    labels = component_labels(graph)
    small = jaccard_signs([(node, (node + step) % 30) for node in range(30) for step in (1, 3)])
    return small, jaccard_signs(subgraph(graph, labels == np.bincount(labels).argmax()))


def measure(name, options):
    small, signed = instances(name, options.data)
    gamma = None if options.linear else 1.0
    with Run(threads=options.threads) as run:
        solve_relaxation(small, run, gamma=gamma)
    start, cpu_start = time.perf_counter(), time.process_time()
    with Run(threads=options.threads, time_limit=options.time_limit) as run:
        relaxed = solve_relaxation(signed, run, gamma=gamma)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    # Veldt's (1 + 1/gamma) / (1 + Q / (gamma L)), at gamma = 1.
    ratio = "" if options.linear else f"{2 * relaxed.linear_value / relaxed.value:.3f}"
    print(
        f"| {name} | {seconds:.2f} | {cpu:.1f} | {megabytes:.0f} | {len(relaxed.history)} "
        f"| {relaxed.history['rows_kept'].iloc[-1]:,} | {relaxed.max_violation:.4f} "
        f"| {relaxed.dual_value:.2f} to {relaxed.value:.2f} | {ratio} | {relaxed.lower_bound:.2f} "
        f"| {relaxed.stopped_by or ''} | {'' if options.linear else PUBLISHED[name]} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with graphs/")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(PUBLISHED)}; all by default")
    parser.add_argument("--linear", action="store_true", help="the plain LP, not gamma = 1")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--time-limit", type=float)
    options = parser.parse_args()
    if unknown := set(options.names) - set(PUBLISHED):
        parser.error(f"unknown input: {', '.join(sorted(unknown))}")
    print(
        "| Input | Seconds | CPU seconds | MB | Rounds | Active rows | Violation | Optimum lies in "
        "| Veldt's ratio | Bound on cost | Stopped by | Published, other hardware |"
    )
    print("|---" * 12 + "|", flush=True)
    for name in options.names or PUBLISHED:
        process = multiprocessing.get_context("spawn").Process(target=measure, args=(name, options))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{name} failed.")


if __name__ == "__main__":
    main()
