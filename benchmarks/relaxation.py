"""The relaxation of correlation clustering, beside the figures of the Project and Forget talk.

    python benchmarks/relaxation.py DATA [NAME ...]
    python benchmarks/relaxation.py DATA CA-HepTh --figure rounds.png

DATA holds power.edges, CA-GrQc.txt, CA-HepTh.txt and CA-HepPh.txt.gz in graphs/, and the two
soc-sign files in signed/. Each input runs in a process of its own, so that the peak memory is its
own. Times leave out reading, scoring and compiling. The figure needs Matplotlib.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from clustering import NETWORKS
from geomlens.clustering.jaccard import jaccard_signs
from geomlens.clustering.relaxation.solve import Relaxation
from geomlens.io import load
from geomlens.io.signed import load_signed
from geomlens.paths.graphs import component_labels, subgraph
from geomlens.runtime.run import Run

FILES = {
    "power": "power.edges",
    "CA-GrQc": "CA-GrQc.txt",
    "CA-HepTh": "CA-HepTh.txt",
    "CA-HepPh": "CA-HepPh.txt.gz",
}
#: The talk's time, memory or rounds and rows, and its ratio.
PUBLISHED = {
    "power": "1,393 s, 5.9 GiB | 1.33",
    "CA-GrQc": "2,098 s, 4.4 GiB | 1.33",
    "CA-HepTh": "9,660 s, 24 GiB | 1.33",
    "CA-HepPh": "71,071 s, 27.5 GiB | 1.33",
    "slashdot": "46.7 h, 145 rounds, 384,227 rows | 1.78",
    "epinions": "121 h, 193 rounds, 579,926 rows | 1.77",
}


def unit_signs(path):
    """One sign for each pair whose votes do not cancel."""
    votes = load_signed(path)
    kept = votes.scores != 0
    sources, targets = votes.sources[kept], votes.targets[kept]
    return replace(votes, sources=sources, targets=targets, scores=np.sign(votes.scores[kept]))


def instances(name, folder):
    """A small input of the same form, which compiles the kernels, and the named one."""
    if name in NETWORKS:
        small, named = (folder / "signed" / NETWORKS[each] for each in ("bitcoinotc", name))
        return unit_signs(small), unit_signs(named)
    graph = load(folder / "graphs" / FILES[name])
    labels = component_labels(graph)
    small = jaccard_signs([(node, (node + step) % 30) for node in range(30) for step in (1, 3)])
    return small, jaccard_signs(subgraph(graph, labels == np.bincount(labels).argmax()))


def solved(signed, options, time_limit=None):
    with Run(threads=options.threads, time_limit=time_limit) as run:
        together = np.zeros(len(signed), np.int32)
        return Relaxation(signed, together, None if options.linear else 1.0, run).advance()


def draw(history, name, path):
    """The talk's Figure 1."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    rows, violations = figure.subplots(1, 2)
    rows.plot(history["rows_found"] / 1000, ".-", label="Found by the search")
    rows.plot(history["rows_kept"] / 1000, ".-", label="Kept after forgetting")
    rows.set(xlabel="Round", ylabel="Thousands of rows")
    rows.legend(frameon=False)
    violations.semilogy(history["max_violation"], ".-")
    violations.set(xlabel="Round", ylabel="Largest violation")
    for axes in (rows, violations):
        axes.locator_params("x", integer=True)
    figure.suptitle(name)
    figure.savefig(path, dpi=100)


def measure(name, options):
    small, signed = instances(name, options.data)
    solved(small, options)
    start, cpu_start = time.perf_counter(), time.process_time()
    relaxed = solved(signed, options, options.time_limit)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    # Veldt's (1 + 1/gamma) / (1 + Q / (gamma L)), at gamma = 1.
    ratio = "" if options.linear else f"{2 * relaxed.linear_value / relaxed.value:.3f}"
    print(
        f"| {name} | {seconds:.2f} | {cpu:.1f} | {megabytes:.0f} | {len(relaxed.history)} "
        f"| {relaxed.history['rows_kept'].iloc[-1]:,} | {relaxed.max_violation:.4f} "
        f"| {relaxed.dual_value:.2f} to {relaxed.value:.2f} | {ratio} | {relaxed.lower_bound:.2f} "
        f"| {relaxed.stopped_by or ''} | {'|' if options.linear else PUBLISHED[name]} |",
        flush=True,
    )
    if options.figure:
        draw(relaxed.history, name, options.figure)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with graphs/ and signed/")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(PUBLISHED)}; all by default")
    parser.add_argument("--linear", action="store_true", help="the plain LP, not gamma = 1")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--figure", type=Path, help="a file for the last input's rounds")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PUBLISHED):
        parser.error(f"unknown input: {', '.join(sorted(unknown))}")
    print(
        "| Input | Seconds | CPU seconds | MB | Rounds | Active rows | Violation | Optimum lies in "
        "| Veldt's ratio | Bound on cost | Stopped by | Published, other hardware | Its ratio |"
    )
    print("|---" * 13 + "|", flush=True)
    for name in options.names or PUBLISHED:
        process = multiprocessing.get_context("spawn").Process(target=measure, args=(name, options))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{name} failed.")


if __name__ == "__main__":
    main()
