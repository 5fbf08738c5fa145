"""The cost of `cluster` beside that of SCC, on signed networks, and the gap to the lower bound.

    pip install chszlablib
    python benchmarks/clustering.py DATA
    python benchmarks/clustering.py DATA --only slashdot-sized epinions-sized --seconds 0

DATA holds signed/*.csv, with rows of source, target and a whole-number score. Both programs get
the same summed scores, and one function prices the labels of both. The stand-ins are generated.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from chszlablib import Decomposition, Graph

import geomlens as gl
from geomlens.io.signed import load_signed
from relaxation import STAND_INS, stand_in

MULTILEVEL_RUNS = 5


def price(signed, labels):
    labels = np.asarray(labels)
    apart = labels[signed.sources] != labels[signed.targets]
    return signed.scores[apart].clip(min=0).sum() - signed.scores[~apart].clip(max=0).sum()


def scc_graph(signed):
    scores = signed.scores.astype(int)
    if (scores != signed.scores).any():
        raise SystemExit("SCC takes whole-number scores only.")
    rows = zip(signed.sources.tolist(), signed.targets.tolist(), scores.tolist(), strict=True)
    return Graph.from_edge_list([row for row in rows if row[2]], num_nodes=len(signed))


def timed(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def scc_multilevel(graph, seed):
    seeds = range(MULTILEVEL_RUNS * seed, MULTILEVEL_RUNS * (seed + 1))
    return [Decomposition.correlation_clustering(graph, seed=each) for each in seeds]


def compare(signed, seed, seconds, threads):
    """The default runs and then the timed ones: SCC's cost and time, and our result and time."""
    graph = scc_graph(signed)
    runs, took = timed(scc_multilevel, graph, seed)
    best = min(price(signed, run.assignment) for run in runs)
    yield "default", best, took, *timed(gl.cluster, signed, seed=seed, threads=threads)
    if not seconds:
        return
    memetic = Decomposition.evolutionary_correlation_clustering
    run, took = timed(memetic, graph, seed=seed, time_limit=seconds)
    ours = timed(gl.cluster, signed, seed=seed, time_limit=seconds, threads=threads)
    yield f"{seconds:g} s", price(signed, run.assignment), took, *ours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with signed/")
    parser.add_argument("--only", nargs="+", help="names of files without .csv, or of stand-ins")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--seconds", type=float, default=15, help="0 skips the timed runs")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    files = sorted((options.data / "signed").glob("*.csv"), key=lambda file: file.stat().st_size)
    # Compile the kernels before anything is timed.
    gl.cluster(np.triu(np.random.default_rng(0).normal(size=(70, 70)), 1))
    gl.cluster([(0, 1, 1), (1, 2, 1), (0, 2, -1)])
    print("| Data | Seed | Run | SCC | Seconds | geomlens | Seconds | Lower bound | Gap |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name in options.only or [file.stem for file in files]:
        if name in STAND_INS:
            signed = stand_in(*STAND_INS[name])
        else:
            signed = load_signed(options.data / f"signed/{name}.csv")
        for seed in options.seeds:
            for run, theirs, their_time, result, our_time in compare(
                signed, seed, options.seconds, options.threads
            ):
                ours = price(signed, result.labels)
                gap = "optimal" if result.optimal else f"{1 - result.lower_bound / ours:.2%}"
                print(
                    f"| {name} | {seed} | {run} | {theirs:,.0f} | {their_time:.2f} "
                    f"| {ours:,.0f} | {our_time:.2f} | {result.lower_bound:,.0f} | {gap} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
