"""Isomap on clean, noisy and repaired distances of a generated Swiss roll.

Noise on 5% of the distances opens shortcuts between the roll's layers, and Isomap fails. Repair
closes them. Needs the extra: pip install ".[examples]".
"""

import argparse
import time

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import Isomap

import geomlens as gl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=2000)
parser.add_argument("--neighbors", type=int, default=30)
parser.add_argument("--picture", default="swiss_roll.png")
options = parser.parse_args()

points, angle = make_swiss_roll(options.points, random_state=0)
arc_length = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2
sheet = np.column_stack([arc_length, points[:, 1]])

clean, rng = pdist(points), np.random.default_rng(0)
noise = 2 * rng.normal(size=len(clean)) * (rng.random(len(clean)) < 0.05)
matrices = {"Clean": squareform(clean), "Noisy": squareform(np.abs(clean + noise))}
for p in (2, 1):
    start = time.perf_counter()
    result = gl.repair(matrices["Noisy"], p=p, progress=True)
    gap = 1 - result.lower_bound / result.objective_value
    print(f"Repair with p = {p}: {time.perf_counter() - start:.1f} s, gap {gap:.1e}")
    matrices[f"Repaired, p = {p}"] = np.asarray(result.distances)

figure = Figure(figsize=(10, 4.6), layout="constrained")
for axes, (title, matrix) in zip(figure.subplots(2, 2).flat, matrices.items(), strict=True):
    unrolled = Isomap(n_neighbors=options.neighbors, metric="precomputed").fit_transform(matrix)
    _, aligned, disparity = procrustes(sheet, unrolled)
    print(f"{title}: Procrustes disparity {disparity:.4f}")
    axes.scatter(*aligned.T, c=angle, s=4)
    axes.set(title=f"{title}: disparity {disparity:.4f}", xticks=[], yticks=[])
    axes.set_aspect("equal", "datalim")
figure.savefig(options.picture, dpi=90)
print(f"Wrote {options.picture}.")
