"""Each command, from file to written output, on a usual input and on ten times the points.

    python benchmarks/scaling.py                   every row
    python benchmarks/scaling.py repair tree:hubs  the rows that have these words
    python benchmarks/scaling.py --scale 10 ...    with both sizes multiplied

A row runs in a process of its own: first on a tiny input, which is the start-up cost, and then on
the two sizes. Memory is what each adds to the peak of the start-up. A row in which a kernel was
compiled is run again.
"""

import argparse
import contextlib
import io
import math
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import inputs
from measure import alone, megabytes, timed

TINY = 30
# Less than this is lost in what the allocator keeps from the start-up.
LEAST_MEGABYTES = 5


class Size(NamedTuple):
    points: int
    pairs: int
    degree_products: float


class Law(NamedTuple):
    """A documented complexity."""

    words: str
    work: Callable[[Size], float]


LINEAR = Law("n", lambda size: size.points + size.pairs)
SEARCHES = Law("n log n", lambda size: (size.points + size.pairs) * math.log(size.points))
MEETINGS = Law("n√n", lambda size: (size.points + size.pairs) ** 1.5)
ALL_SEARCHES = Law("n² log n", lambda size: size.points * SEARCHES.work(size))
DEGREES = Law("degree products", lambda size: size.degree_products)
SQUARE, CUBE, FOURTH = (
    Law(words, lambda size, power=power: size.points**power)
    for power, words in enumerate(("n²", "n³", "n⁴"), 2)
)


class Row(NamedTuple):
    name: str
    input: str
    points: int
    time: Law
    memory: Law


COMMANDS = {
    "analyze": "analyze -o {}/analysis",
    "inspect": "inspect",
    "diagnose": "diagnose",
    **{
        method: f"curvature --method {method} -o {{}}/curvature.csv"
        for method in ("ollivier", "forman", "growth", "delta")
    },
    "repair": "repair -o {}/repaired.csv --changes {}/changes.csv",
    "cluster": "cluster -o {}/clusters.csv",
    "learn-metric": "learn-metric -o {}/learned.csv",
    "mahalanobis": "learn-metric --classes class -o {}/learned.csv",
    "tree": "tree -o {}/tree.nwk",
    "nearest-tree": "nearest-hyperbolic -o {}/nearest.csv",
    "nearest-hyperbolic": "nearest-hyperbolic --delta 0.1 -o {}/nearest.csv",
    "embed": "embed -o {}/coordinates.csv",
}
ROWS = [
    Row("analyze", "matrix", 100, CUBE, SQUARE),
    Row("analyze", "hubs", 1000, SQUARE, SQUARE),
    Row("analyze", "points", 1000, SQUARE, SQUARE),
    Row("inspect", "matrix", 200, CUBE, SQUARE),
    Row("inspect", "lengths", 20_000, SEARCHES, LINEAR),
    Row("inspect", "hub-lengths", 5000, MEETINGS, LINEAR),
    Row("inspect", "points", 10_000, SEARCHES, LINEAR),
    Row("diagnose", "matrix", 200, CUBE, SQUARE),
    Row("diagnose", "hubs", 10_000, SEARCHES, LINEAR),
    Row("diagnose", "lengths", 10_000, SEARCHES, LINEAR),
    Row("ollivier", "hubs", 5000, DEGREES, LINEAR),
    Row("ollivier", "lengths", 5000, SEARCHES, LINEAR),
    Row("ollivier", "hub-lengths", 1000, ALL_SEARCHES, SQUARE),
    Row("forman", "hubs", 20_000, LINEAR, LINEAR),
    Row("growth", "hubs", 10_000, SQUARE, LINEAR),
    Row("growth", "lengths", 20_000, SEARCHES, LINEAR),
    Row("growth", "hub-lengths", 2000, SQUARE, LINEAR),
    Row("delta", "matrix", 200, FOURTH, SQUARE),
    Row("delta", "hubs", 500, FOURTH, SQUARE),
    Row("repair", "matrix", 100, CUBE, SQUARE),
    Row("repair", "lengths", 10_000, SEARCHES, LINEAR),
    Row("repair", "hub-lengths", 2000, MEETINGS, LINEAR),
    Row("cluster", "signs", 1000, LINEAR, LINEAR),
    Row("learn-metric", "marks", 50, CUBE, SQUARE),
    Row("mahalanobis", "classes", 10_000, LINEAR, LINEAR),
    Row("tree", "matrix", 200, SQUARE, SQUARE),
    Row("tree", "hubs", 2000, SQUARE, SQUARE),
    Row("nearest-tree", "matrix", 200, SQUARE, SQUARE),
    Row("nearest-hyperbolic", "matrix", 15, FOURTH, SQUARE),
    Row("embed", "matrix", 200, SQUARE, SQUARE),
    Row("embed", "lengths", 2000, SEARCHES, LINEAR),
]


def write_input(kind, points, path):
    """Write an input of this kind as CSV."""
    table = inputs.table(kind, points)
    table.to_csv(path, index=kind == "matrix")
    if "source" not in table:
        return Size(points, 0, 0)
    ends = table[["source", "target"]].to_numpy()
    degrees = np.bincount(ends.ravel()).astype(float)
    return Size(points, len(ends), degrees[ends].prod(axis=1).sum())


class Cost(NamedTuple):
    seconds: float
    peak: float


def run_in_turn(command, files, cpu):
    """The cost of the command on each file, or None if it had to compile."""
    from numba.core import event

    from geomlens.cli.commands import app

    costs = []
    for file in files:
        name, *flags = (word.replace("{}", str(file.parent)) for word in command.split())
        words = [name, str(file), *flags, "--quiet"]
        before = time.process_time()
        with (
            event.install_recorder("numba:compile") as compiled,
            contextlib.redirect_stdout(io.StringIO()),
        ):
            seconds, status = timed(lambda words=words: app(words, standalone_mode=False))
        assert status in (None, 0, 3), f"geomlens {' '.join(words)} ended with status {status}"
        if compiled.buffer:
            return None
        peak = megabytes(resource.getrusage(resource.RUSAGE_SELF))
        seconds = time.process_time() - before if cpu else seconds
        costs.append(Cost(seconds, peak))
    return costs


def measure(row, scale, cpu):
    points = round(row.points * scale)
    with tempfile.TemporaryDirectory() as folder:
        counts = (min(TINY, points), points, 10 * points)
        files = [Path(folder, f"{count}.csv") for count in counts]
        _, *sizes = (write_input(row.input, *each) for each in zip(counts, files, strict=True))
        costs = None
        while not costs:
            whole, (costs, _) = timed(lambda: alone(run_in_turn, COMMANDS[row.name], files, cpu))
    start, usual, large = costs
    added = usual.peak - start.peak, large.peak - start.peak
    grown = factor(added[1] / added[0]) if added[0] >= LEAST_MEGABYTES else "-"

    def allowed(law):
        return f"{factor(law.work(sizes[1]) / law.work(sizes[0]))} ({law.words})"

    start_up = "" if cpu else f"{whole - usual.seconds - large.seconds:.1f} s, "
    return (
        row.name,
        f"{row.input}, {points:,}",
        f"{start_up}{start.peak:.0f} MB",
        f"{usual.seconds:.2f} → {large.seconds:.2f}",
        factor(large.seconds / usual.seconds),
        allowed(row.time),
        f"{added[0]:.0f} → {added[1]:.0f}",
        grown,
        allowed(row.memory),
    )


def factor(value):
    return f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help="a job, an input, or JOB:INPUT")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes")
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, for a busy machine")
    options = parser.parse_args()
    known = {row: {row.name, row.input, f"{row.name}:{row.input}"} for row in ROWS}
    if not set(options.rows) <= set().union(*known.values()):
        parser.error(f"the rows are {', '.join(f'{row.name}:{row.input}' for row in ROWS)}")
    titles = "Job | Input, points | Start-up | Seconds | Factor | Allowed | Added MB"
    print(f"| {titles} | Factor | Allowed |\n{'|---' * 9}|")
    for row in ROWS:
        if not options.rows or known[row] & set(options.rows):
            print(f"| {' | '.join(measure(row, options.scale, options.cpu))} |", flush=True)


if __name__ == "__main__":
    main()
