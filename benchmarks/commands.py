"""Whole commands from start to exit, beside those of another checkout.

    python benchmarks/commands.py DATA
    python benchmarks/commands.py DATA --beside CHECKOUT --files power.edges facebook.edges

Each checkout starts with an empty cache of its own, or with the one under --caches. Every file is
analyzed twice and the second run counts, unless --warm says that the caches are full.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import megabytes

HERE = Path(__file__).parents[1]
EXAMPLE = HERE / "examples/cities.csv"
FILES = ("usca312.txt", "phd.edges", "power.edges", "facebook.edges", "CA-CondMat.txt.gz")


def run(checkout, cache, *words):
    start = time.perf_counter()
    command = [sys.executable, "-m", "geomlens", *words]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(checkout / "src")}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3)
    return f"{time.perf_counter() - start:.2f} s, {megabytes(usage):,.0f} MB"


def analyze(checkout, cache, file):
    with tempfile.TemporaryDirectory() as folder:
        cost = run(checkout, cache, "analyze", file, "-o", folder, "--quiet")
        fit = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))["embedding"]
    return f"{cost}, {fit['space']}, distortion {fit['distortion']:.2g}"


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--beside", type=Path, help="another checkout of geomlens")
    parser.add_argument("--files", nargs="*", default=FILES)
    parser.add_argument("--caches", type=Path, default=scratch)
    parser.add_argument("--warm", action="store_true")
    options = parser.parse_args()
    sides = [(HERE, options.caches / "this"), (options.beside, options.caches / "other")]
    sides = sides[: 1 + bool(options.beside)]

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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
