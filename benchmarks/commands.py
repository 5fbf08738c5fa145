"""Whole commands from start to exit, beside those of another checkout.

    python benchmarks/commands.py DATA
    python benchmarks/commands.py DATA --beside CHECKOUT --files power.edges facebook.edges
    python benchmarks/commands.py DATA --survey [JOB ...]

The first two analyze public data. Each checkout starts with an empty cache of its own, or with the
one under --caches. Every file is analyzed twice and the second run counts, unless --warm says that
the caches are full.

The survey runs every command on a small generated input and on Slashdot, with the usual cache. It
also times the Python call that does the command's work. Jobs that need lengths get generated ones
on Slashdot's edges.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measure import alone, megabytes

HERE = Path(__file__).parents[1]
EXAMPLE = HERE / "examples/cities.csv"
FILES = ("usca312.txt", "phd.edges", "power.edges", "facebook.edges", "CA-CondMat.txt.gz")
SLASHDOT = "soc-sign-Slashdot090221.txt.gz"
SMALL_POINTS = {"hubs": 1000, "lengths": 1000, "signs": 1000, "marks": 100}

# The command, with a clock around one public function.
CLOCKED = """
import runpy, sys, time
import geomlens

name, record = sys.argv.pop(1), sys.argv.pop(1)

def clocked(*arguments, **options):
    function = geomlens.__getattr__(name)
    processor, wall = time.process_time(), time.perf_counter()
    try:
        return function(*arguments, **options)
    finally:
        with open(record, "w") as file:
            file.write(f"{time.process_time() - processor:.2f} | {time.perf_counter() - wall:.2f}")

setattr(geomlens, name, clocked)
runpy.run_module("geomlens", run_name="__main__")
"""


class Job(NamedTuple):
    command: str
    function: str
    input: str


JOBS = {
    "inspect": Job("inspect", "inspect", "hubs"),
    "forman": Job("curvature --method forman --triangles -o out.csv", "forman_ricci", "hubs"),
    "growth": Job("curvature --method growth -o out.csv", "growth_score", "hubs"),
    "ollivier": Job("curvature -o out.csv", "ollivier_ricci", "hubs"),
    "delta": Job("curvature --method delta -o out.csv", "gromov_delta", "hubs"),
    "audit": Job("audit -o out.csv", "audit", "lengths"),
    "repair": Job("repair -o out.csv", "repair", "lengths"),
    "locate": Job("locate -o out.csv", "locate", "lengths"),
    "learn-metric": Job("learn-metric -o out.csv", "learn_metric", "marks"),
    "nearest-hyperbolic": Job("nearest-hyperbolic -o out.csv", "nearest_hyperbolic", "hubs"),
    "diagnose": Job("diagnose", "diagnose", "hubs"),
    "cluster": Job("cluster -o out.csv", "cluster", "signs"),
    "tree": Job("tree -o out.nwk", "fit_tree", "hubs"),
    "embed": Job("embed -o out.csv", "embed", "hubs"),
    "analyze": Job("analyze -o analysis", "analyze", "hubs"),
    "links": Job("links -o out.csv", "predict_links", "hubs"),
    "compare": Job("compare -o out.csv", "compare", "hubs"),
}


class Cost(NamedTuple):
    status: int
    processor: float
    wall: float
    peak: float

    def __str__(self):
        return f"{self.wall:.2f} s ({self.processor:.2f} s of processor), {self.peak:,.0f} MB"


def run_python(words, environment, cap, folder=None, output=subprocess.DEVNULL):
    """The cost of a new process, which is killed after `cap` seconds of processor time."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *words],
        stdout=output,
        stderr=output,
        cwd=folder,
        env=os.environ | environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (cap, cap)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    return Cost(
        status=os.waitstatus_to_exitcode(status),
        processor=usage.ru_utime + usage.ru_stime,
        wall=time.perf_counter() - start,
        peak=megabytes(usage),
    )


def analyses(options, scratch):
    caches = options.caches or scratch
    sides = [(HERE, caches / "this"), (options.beside, caches / "other")]
    sides = sides[: 1 + bool(options.beside)]

    def run(checkout, cache, *words):
        environment = {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(checkout / "src")}
        cost = run_python(["-m", "geomlens", *words], environment, options.cap)
        assert cost.status in (0, 3), f"geomlens {words[0]} ended with status {cost.status}"
        return str(cost)

    def analyze(checkout, cache, file):
        with tempfile.TemporaryDirectory() as folder:
            cost = run(checkout, cache, "analyze", file, "-o", folder, "--quiet")
            fit = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))["embedding"]
        return f"{cost}, {fit['space']}, distortion {fit['distortion']:.2g}"

    def row(title, measure, *words):
        print(f"| {title} | {' | '.join(measure(*side, *words) for side in sides)} |", flush=True)

    row("--help", run, "--help")
    if not options.warm:
        row("The example, first run", analyze, EXAMPLE)
    for _ in range(2):
        row("The example", analyze, EXAMPLE)
    for name in options.files:
        path = next(options.data.rglob(name))
        if not options.warm:
            row(f"{name}, compiling what is left", analyze, path)
        row(name, analyze, path)


def write_inputs(slashdot, folder):
    """Each kind of input as a small file and as one with Slashdot's edges."""
    import numpy as np
    import pandas as pd

    import inputs

    votes = pd.read_csv(slashdot, sep="\t", comment="#", names=["source", "target", "sign"])
    ends = np.unique(np.sort(votes[["source", "target"]].to_numpy()), axis=0)
    plain = pd.DataFrame(ends, columns=["source", "target"])
    lengths = np.random.default_rng(0).lognormal(0, 0.3, len(plain)).round(6)
    large = {"hubs": plain, "lengths": plain.assign(length=lengths), "signs": votes, "marks": votes}
    for kind, points in SMALL_POINTS.items():
        inputs.table(kind, points).to_csv(folder / f"small-{kind}.csv", index=False)
        large[kind].to_csv(folder / f"Slashdot-{kind}.csv", index=False)


def survey(options, scratch):
    # A child starts out with its parent's peak memory, so this process stays small.
    alone(write_inputs, next(options.data.rglob(SLASHDOT)), scratch)
    logs = (options.logs or scratch).resolve()
    logs.mkdir(parents=True, exist_ok=True)
    record = scratch / "call.txt"
    print("| Job | Input | Processor s | Wall s | MB | Call: processor s | Call: wall s | End |")
    print(f"{'|---' * 8}|")
    for name in options.survey or JOBS:
        job = JOBS[name]
        command, *flags = job.command.split()
        for size in options.sizes:
            record.write_text("- | -")
            words = [
                "-c",
                CLOCKED,
                job.function,
                record,
                command,
                f"{size}-{job.input}.csv",
                *flags,
            ]
            with (logs / f"{name}-{size}.txt").open("w") as log:
                cost = run_python(
                    words, {"PYTHONPATH": str(HERE / "src")}, options.cap, scratch, log
                )
            end = {0: "done", 2: "refused", 3: "stopped early", -9: "capped"}.get(cost.status)
            print(
                f"| {name} | {size} | {cost.processor:.1f} | {cost.wall:.1f} | {cost.peak:,.0f} | "
                f"{record.read_text()} | {end or 'crashed'} |",
                flush=True,
            )


def main(scratch):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--beside", type=Path, help="another checkout of geomlens")
    parser.add_argument("--files", nargs="*", default=FILES)
    parser.add_argument("--caches", type=Path)
    parser.add_argument("--warm", action="store_true")
    parser.add_argument("--survey", nargs="*", choices=JOBS, help="these jobs, or all")
    parser.add_argument("--sizes", nargs="+", default=("small", "Slashdot"))
    parser.add_argument("--logs", type=Path, help="a folder for what the survey's commands print")
    parser.add_argument("--cap", type=int, default=300, help="seconds of processor time for a run")
    options = parser.parse_args()
    (analyses if options.survey is None else survey)(options, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
