"""`locate` beside plain SciPy: errors, the honesty of the stated ones, and cost.

    python benchmarks/locate.py DATA [PART ...]

DATA holds ranges/1A8O_atoms.csv and ranges/2XHE_atoms.csv, the atoms of two proteins, and
ranges/plaza2_ranges.csv with ranges/plaza2_truth.csv. All other ranges are generated. Figures are
means of three seeds. "From truth" is the peer's least squares, started at the true positions and
given only the right ranges, which no method can be expected to beat.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import eigsh
from scipy.spatial import cKDTree

import geomlens as gl
from measure import alone, run_parts, timed

SEEDS = 3
warnings.simplefilter("ignore", gl.GeomlensWarning)


def atoms(entry):
    return lambda rng: pd.read_csv(DATA / f"ranges/{entry}_atoms.csv").to_numpy()


def region(count, is_inside=lambda x, y: x >= 0):
    def draw(rng):
        points = rng.random((count, 2))
        return points[is_inside(*points.T)]

    return draw


# The points, the longest range, the share of ranges kept, their noise, and the share that is wrong.
CASES = {
    "protein, exact": (atoms("1A8O"), 6, 0.5, 0, 0),
    "protein, 5% noise": (atoms("1A8O"), 6, 0.5, 0.05, 0),
    "protein, sparse": (atoms("1A8O"), 6, 0.3, 0.05, 0),
    "protein, 5% wrong": (atoms("1A8O"), 6, 0.5, 0.02, 0.05),
    "square, 5% noise": (region(1000), 0.07, 1, 0.05, 0),
    "square, 10% wrong": (region(1000), 0.08, 1, 0.02, 0.1),
    "letter C": (region(1700, lambda x, y: (x < 0.3) | (abs(y - 0.5) > 0.25)), 0.055, 1, 0.05, 0),
    "ring": (
        region(3000, lambda x, y: abs(np.hypot(x - 0.5, y - 0.5) - 0.43) < 0.07),
        0.045,
        1,
        0.05,
        0,
    ),
}


def generated(draw, reach, kept, noise, wrong, seed):
    """The table, the truth, and the wrong rows. Points with few ranges are dropped."""
    rng = np.random.default_rng(seed)
    points = draw(rng)
    pairs = cKDTree(points).query_pairs(reach, output_type="ndarray")
    pairs = pairs[rng.random(len(pairs)) < kept]
    while (weak := np.bincount(pairs.ravel())[pairs].min(axis=1) < points.shape[1] + 2).any():
        pairs = pairs[~weak]
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(points),) * 2)
    labels = connected_components(links, directed=False)[1]
    used, ends = np.unique(
        pairs[labels[pairs[:, 0]] == np.bincount(labels).argmax()], return_inverse=True
    )
    truth = points[used]
    source, target = ends.reshape(-1, 2).T
    distance = np.linalg.norm(truth[source] - truth[target], axis=1)
    distance *= np.exp(noise * rng.normal(size=len(source)))
    spoiled = rng.random(len(source)) < wrong
    distance *= np.where(spoiled, rng.uniform(1.5, 3, len(source)), 1)
    return pd.DataFrame({"source": source, "target": target, "distance": distance}), truth, spoiled


def misses(positions, truth, counted=slice(None)):
    """Each point's error, after the best rigid motion of those that are counted."""
    positions, truth = (each - each[counted].mean(axis=0) for each in (positions, truth))
    turn = orthogonal_procrustes(positions[counted], truth[counted])[0]
    return np.linalg.norm(positions @ turn - truth, axis=1)


def rms(values):
    return np.sqrt(np.mean(values**2))


def scipy_start(table, dim):
    """Classical scaling of shortest paths."""
    size = max(table["source"].max(), table["target"].max()) + 1
    graph = sparse.coo_array((table["distance"], (table["source"], table["target"])), (size, size))
    squares = dijkstra(graph.tocsr(), directed=False) ** 2
    squares -= squares.mean(axis=0)
    values, vectors = eigsh((squares.mean(axis=1, keepdims=True) - squares) / 2, dim, which="LA")
    return vectors * np.sqrt(values)


def scipy_fit(table, start):
    """Robust least squares on the relative misses."""
    given = table["distance"].to_numpy()
    each = sparse.eye_array(len(start), format="csr")
    between = each[table["source"].to_numpy()] - each[table["target"].to_numpy()]

    def residuals(flat):
        return np.linalg.norm(between @ flat.reshape(start.T.shape).T, axis=1) / given - 1

    def slopes(flat):
        steps = between @ flat.reshape(start.T.shape).T
        steps /= (np.linalg.norm(steps, axis=1) * given + 1e-300)[:, None]
        return sparse.hstack([sparse.diags_array(axis) @ between for axis in steps.T]).tocsr()

    found = least_squares(
        residuals, start.T.ravel(), slopes, loss="soft_l1", f_scale=0.1, max_nfev=30
    )
    return found.x.reshape(start.T.shape).T


def figures(case, seed):
    table, truth, wrong = generated(*case, seed)
    seconds, found = timed(lambda: gl.locate(table, threads=1))
    positions = found.to_frame().sort_index().to_numpy()
    firm = ~np.isin(np.arange(len(truth)), found.ambiguous)
    named = table.merge(found.suspects, "left", ["source", "target"])["given"].notna().to_numpy()
    peer_seconds, peer = timed(lambda: scipy_fit(table, scipy_start(table, truth.shape[1])))
    return {
        "locate": rms(misses(positions, truth)),
        "SciPy": rms(misses(peer, truth)),
        "from truth": rms(misses(scipy_fit(table[~wrong], truth), truth)),
        "in region": np.mean((misses(positions, truth, firm) < found.radii.sort_index())[firm]),
        "ambiguous": 1 - firm.mean(),
        "false suspects": np.sum(named & ~wrong),
        "missed": np.sum(wrong & ~named),
        "seconds": seconds,
        "SciPy's": peer_seconds,
    }


def shapes():
    """Root mean square errors, and seconds on one thread"""
    gl.locate(generated(*CASES["square, 5% noise"], 0)[0])
    for name, case in CASES.items():
        means = pd.DataFrame([figures(case, seed) for seed in range(SEEDS)]).mean()
        print(
            f"{name}:", ", ".join(f"{key} {value:.3g}" for key, value in means.items()), flush=True
        )


def robot():
    """Plaza 2: real radio ranges to four beacons, in metres"""
    truth = pd.read_csv(DATA / "ranges/plaza2_truth.csv", index_col=0)
    found = gl.locate(DATA / "ranges/plaza2_ranges.csv", anchors=truth[:4])
    places = truth.index[4:]
    errors = np.linalg.norm(found.to_frame().loc[places].to_numpy() - truth[4:].to_numpy(), axis=1)
    print(f"Error {rms(errors):.3f}, in region {np.mean(errors < found.radii[places]):.3f}")


def _large(name, folder):
    global DATA
    DATA = folder
    case = (
        (atoms("2XHE"), 6, 0.5, 0.05, 0)
        if name == "protein"
        else (region(100_000), 0.008, 1, 0.05, 0)
    )
    table, truth, _ = generated(*case, 0)
    seconds, found = timed(lambda: gl.locate(table))
    error = rms(misses(found.to_frame().sort_index().to_numpy(), truth))
    return (
        f"{len(truth):,} points, {len(table):,} ranges: {seconds:.0f} s, error {error:.3g}, "
        f"stated {rms(found.standard_errors.drop(list(found.ambiguous))):.3g}"
    )


def large():
    """One seed, on every core"""
    for name in "protein", "square":
        words, megabytes = alone(_large, name, DATA)
        print(f"{name}, {words}, {megabytes:,.0f} MB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    DATA = Path(sys.argv.pop(1))
    run_parts(shapes, robot, large)
