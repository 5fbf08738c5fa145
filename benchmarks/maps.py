"""Two-dimensional maps that keep neighbors, beside openTSNE and a published Poincaré map.

    python benchmarks/maps.py DATA [--parts sheets cells] [--points 10000]

Needs openTSNE. DATA holds points/moignard.csv.gz and points/moignard_poincare_maps.csv.gz. Seconds
are those of the processor, on one thread, and include each tool's search for neighbors.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

import geomlens as gl
from embedding_peers import in_the_ball
from measure import on_one_thread
from sheets import clustered_sheets

NEIGHBORS = 15
# About as many neighbors as ours, and half of the usual steps.
QUICK = {"perplexity": 8, "early_exaggeration_iter": 125, "n_iter": 250}
PEERS = {
    "defaults": {},
    "tuned-tree": QUICK | {"negative_gradient_method": "bh"},
    "tuned-grid": QUICK | {"negative_gradient_method": "fft"},
}

embed = partial(gl.embed, threads=1)


def nearest(rows):
    """Each row's nearest others. Its own point is the nearest of all."""
    return np.argsort(rows)[:, 1 : NEIGHBORS + 1]


def sheets(options):
    """Generated points: recall of 15 neighbors and rank correlation from 1,000 of them."""
    from openTSNE import TSNE

    points = clustered_sheets(options.points)[0]
    given = cdist(points[:1000], points)

    def report(tool, seconds, rows):
        recall = np.mean(
            [np.isin(*both) for both in zip(nearest(given), nearest(rows), strict=True)]
        )
        rho = spearmanr(given[:, -500:].ravel(), rows[:, -500:].ravel())[0]
        print(f"| {tool} | {recall:.3f} | {rho:.2f} | {seconds:.1f} |", flush=True)

    for space in options.spaces:
        seconds, fit = on_one_thread(partial(embed, points, space=space, preserve="neighbors"))
        report(space, seconds, fit.pairwise(fit.coordinates[:1000]))
    for name in options.peers:
        seconds, places = on_one_thread(partial(TSNE(random_state=0, **PEERS[name]).fit, points))
        report(f"openTSNE, {name}", seconds, cdist(places[:1000], places))


def cells(options):
    """Moignard's cells: trustworthiness at 15 neighbors and rank correlation among 1,500."""
    data = options.data
    genes = pd.read_csv(data / "points/moignard.csv.gz").iloc[:, :-1].to_numpy(float)
    published = np.loadtxt(data / "points/moignard_poincare_maps.csv.gz", delimiter=",")
    seconds, fit = on_one_thread(partial(embed, genes, space="H2", preserve="neighbors"))
    some = np.random.default_rng(0).permutation(len(genes))[:1500]
    given, pairs = cdist(genes[some], genes[some]), np.triu_indices(len(some), 1)
    ranks, size = np.argsort(np.argsort(given)), len(some)
    for tool, disk in (f"H2, in {seconds:.1f} s", fit.to_poincare()), ("Published", published):
        fitted = in_the_ball(disk[some])
        excess = np.maximum(np.take_along_axis(ranks, nearest(fitted), 1) - NEIGHBORS, 0).sum()
        trust = 1 - 2 * excess / (size * NEIGHBORS * (2 * size - 3 * NEIGHBORS - 1))
        print(f"| {tool} | {trust:.3f} | {spearmanr(given[pairs], fitted[pairs])[0]:.3f} |")


if __name__ == "__main__":
    parts = {"sheets": sheets, "cells": cells}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--points", type=int, default=10_000)
    parser.add_argument("--spaces", nargs="*", default=["E2", "S2", "H2"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    options = parser.parse_args()
    gl.embed(clustered_sheets(1500)[0], space="H2", preserve="neighbors")
    for name in options.parts:
        print(parts[name].__doc__, flush=True)
        parts[name](options)
