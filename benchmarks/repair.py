"""Speed and memory of `repair`, beside its peers. Usage: python benchmarks/repair.py [PART ...]"""

from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import squareform

import geomlens as gl
from dykstra import dykstra
from geomlens.paths.detours import Grid
from geomlens.paths.minplus import lower_by_product
from inputs import corrupted_neighbors, matrix
from measure import alone, run_parts, timed

GAP = 1e-6


def against_dykstra(kind, points, most_seconds, ways=(False,)):
    small, given = matrix(kind, 40), matrix(kind, points)
    gl.repair(small, p=2)
    calls = [partial(gl.repair, given, p=2, tol=GAP, threads=threads) for threads in (1, 2)]
    (one, _), (two, result) = (timed(call, repeats=5) for call in calls)
    assert result.stopped_by is None
    print(f"{kind} {points}: {one:.3f} s on one thread, {two:.3f} s on two ({one / two:.2f}x)")
    for textbook in ways:
        dykstra(small, GAP, textbook=textbook, most_seconds=1)
        seconds, sweeps, gap = dykstra(given, GAP, textbook=textbook, most_seconds=most_seconds)
        print(
            f"  Dykstra with {'all' if textbook else 'positive'} multipliers: {seconds:.2f} s, "
            f"{sweeps} sweeps, gap {gap:.1e}{'' if gap <= GAP else ' (cut short)'}: "
            f"{seconds / one:.1f}x one thread, {seconds / two:.1f}x two",
            flush=True,
        )


def dense300():
    """p = 2 to a gap of 1e-6 on each kind of matrix, against the faster cyclic Dykstra."""
    for kind in ("gaussian", "noisy", "binary", "labels"):
        against_dykstra(kind, 300, 30)


def gaussian500():
    """p = 2 to a gap of 1e-6, against both kinds of cyclic Dykstra."""
    against_dykstra("gaussian", 500, 60, ways=(True, False))


def dense1000():
    """p = 2 to a gap of 1e-6, against cyclic Dykstra. The textbook kind needs 4 GB."""
    against_dykstra("gaussian", 1000, 150, ways=(True, False))
    against_dykstra("binary", 1000, 35)


def highs_repair(given):
    """The linear program with a rise and a fall for each pair, and every triangle."""
    count = len(given) * (len(given) - 1) // 2
    pair = squareform(np.arange(count))
    i, j, k = np.array(list(combinations(range(len(given)), 3))).T
    sides = np.column_stack([pair[i, j], pair[i, k], pair[j, k]])
    columns = np.concatenate([np.roll(sides, shift, axis=1) for shift in range(3)]).ravel()
    starts = np.arange(0, len(columns) + 1, 3)
    rows = sparse.csr_array((np.tile([1.0, -1, -1], len(starts) - 1), columns, starts))
    problem = {"A_ub": sparse.hstack([rows, -rows]), "b_ub": -rows @ squareform(given)}
    methods = ("highs-ds", "highs-ipm")
    runs = [timed(partial(linprog, np.ones(2 * count), method=name, **problem)) for name in methods]
    return min((seconds, outcome.fun) for seconds, outcome in runs)


def highs():
    """p = 1 at n = 60 to a gap of 1e-7, against the faster of HiGHS's two methods."""
    gl.repair(matrix("gaussian", 20))
    for kind in ("gaussian", "binary", "noisy"):
        given = matrix(kind, 60)
        ours, result = timed(partial(gl.repair, given, tol=1e-7), repeats=5)
        theirs, optimum = highs_repair(given)
        print(
            f"{kind}: {ours:.3f} s, HiGHS {theirs:.2f} s ({theirs / ours:.0f}x), "
            f"relative difference {abs(result.objective_value / optimum - 1):.0e}",
            flush=True,
        )


def oracle():
    """The min-plus product on one core, against its inner loop on cached data."""
    lengths = matrix("noisy", 2000)
    for coarse in (True, False):
        grid = Grid(len(lengths), coarse=coarse)
        grid.entries[:] = np.rint(lengths * grid.fit(lengths))
        left, right, out = (
            np.ones(shape, grid.entries.dtype) for shape in ((128, 256), (256, 16), (128, 16))
        )
        inner = partial(lower_by_product, left, right, 1, left[0], out, 0)
        peak = left.size * 16 / min(timed(inner)[0] for _ in range(2000))
        seconds, _ = timed(lambda grid=grid: list(map(grid.shortcuts, grid.bands)), repeats=3)
        speed = len(lengths) ** 3 / 2 / seconds
        print(f"{grid.entries.dtype}: {speed / 1e9:.1f} billion sums a second, of {peak / 1e9:.1f}")


def solve(make, size, small, options):
    gl.repair(make(small), **options)
    data = gl.read(make(size), weights="length")
    seconds, result = timed(partial(gl.repair, data, **options))
    return f"{seconds:.1f} s, {len(result.history)} rounds, gap {result.history.gap.iloc[-1]:.1e}"


def report(title, make, size, **options):
    outcome, peak = alone(solve, make, size, 300, options)
    print(f"{title} {size:,}, p = {options['p']}: {outcome}, {peak:,.0f} MB", flush=True)


def memory():
    """The whole process's peak, input included."""
    gl.repair(matrix("gaussian", 20), p=2)
    report("gaussian", partial(matrix, "gaussian"), 1000, p=2)


def large():
    """A large complete matrix, to a gap of 1e-3."""
    report("noisy", partial(matrix, "noisy"), 5000, p=2, tol=1e-3)


def graphs(sizes=(100_000,)):
    """A corrupted nearest-neighbor graph, to a gap of 1e-3."""
    for p in (1, 2):
        gl.repair(corrupted_neighbors(300), p=p)
        for size in sizes:
            report("graph", corrupted_neighbors, size, p=p, tol=1e-3)


def million():
    """The same graph on a million points."""
    graphs(sizes=(1_000_000,))


if __name__ == "__main__":
    run_parts(dense300, gaussian500, dense1000, highs, oracle, memory, large, graphs, million)
