"""`embed(preserve="order")` in E2, beside the best of ten starts of scikit-learn's non-metric MDS.

    python benchmarks/order.py DATA [--points 2000] [--starts 10]

DATA holds distances/ekman.csv and distances/GlobalPatterns_bray.csv. Both layouts are measured here
by Kruskal's formula 1, in two ways: with equal dissimilarities free to differ, which `embed` fits,
and with them held equal, which scikit-learn fits. Seconds are those of the processor.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform
from sklearn.isotonic import IsotonicRegression
from sklearn.manifold import MDS

import geomlens as gl


def generated(size):
    """Points of a flat box, whose distances get 10% of noise and then saturate."""
    rng = np.random.default_rng(0)
    lengths = pdist(rng.random((size, 3)) * [4, 3, 1])
    return squareform(1 - np.exp(-lengths * rng.lognormal(0, 0.1, len(lengths))))


def stresses(matrix, points):
    given, lengths = squareform(matrix, checks=False), pdist(points)
    ordered = lengths[np.lexsort((lengths, given))]
    free = ordered - isotonic_regression(ordered).x
    held = lengths - IsotonicRegression().fit_transform(given, lengths)
    return [np.linalg.norm(errors) / np.linalg.norm(lengths) for errors in (free, held)]


def compare(name, matrix, starts):
    peer = MDS(metric_mds=False, n_init=starts, init="random", metric="precomputed", random_state=0)
    tools = {
        "`embed`": lambda: gl.embed(matrix, space="E2", preserve="order", threads=1).coordinates,
        "scikit-learn": lambda: peer.fit_transform(matrix),
    }
    for tool, fit in tools.items():
        start = time.process_time()
        points = fit()
        seconds = time.process_time() - start
        free, held = stresses(matrix, points)
        print(f"| {name} | {tool} | {free:.6f} | {held:.6f} | {seconds:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--points", type=int, nargs="*", default=[2000])
    parser.add_argument("--starts", type=int, default=10)
    options = parser.parse_args()
    gl.embed(generated(510), space="E2", preserve="order")
    print("| Data | Tool | Stress, ties free | Stress, ties held | Seconds |")
    for name in "ekman", "GlobalPatterns_bray":
        table = pd.read_csv(options.data / f"distances/{name}.csv", index_col=0)
        compare(name, table.to_numpy(), options.starts)
    for size in options.points:
        compare(f"{size:,} generated points", generated(size), options.starts)
