"""Whole commands from start to exit. Usage: python benchmarks/commands.py DATA"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import megabytes

EXAMPLE = Path(__file__).parents[1] / "examples/cities.csv"
FILES = ("usca312.txt", "phd.edges", "power.edges", "facebook.edges", "CA-CondMat.txt.gz")


def run(title, *words, cache):
    start = time.perf_counter()
    command = [sys.executable, "-m", "geomlens", *words]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0
    print(f"{title}: {seconds:.2f} s, {megabytes(usage):,.0f} MB", flush=True)


def analyze(title, file, folder):
    run(title, "analyze", file, "-o", folder, "--quiet", cache=folder)
    summary = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))
    verdict, fit = summary["diagnosis"], summary["embedding"]
    print(f"  {fit['space']}, radius {verdict['radius']}, distortion {fit['distortion']:.2g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run("--help", "--help", cache=folder)
        analyze("The example, compiling", EXAMPLE, folder)
        analyze("The example", EXAMPLE, folder)
        paths = [next(Path(sys.argv[1]).rglob(name)) for name in FILES]
        analyze("phd.edges, compiling the kernels for graphs", paths[1], folder)
        for path in paths:
            analyze(path.name, path, folder)
