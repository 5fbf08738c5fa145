"""Score `diagnose` on generated data whose geometry is known, and on data that has none.

    python benchmarks/verdict.py --seeds 301 302 --data DATA --cache FOLDER
    python benchmarks/verdict.py --only "Uniform|Erd" --seeds $(seq 20)

A case takes about a second. The cache lets a run resume; empty it after any change to the code.
"""

import argparse
import pickle
import re
import runpy
import warnings
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import geomlens as gl
from verdict_families import LEFT_OUT, NOISE, TUNED, Case, E, H, S, real_noise

COLUMNS = "Cases", "Named", "Named wrongly", "Undecided", "None", "Truth compatible"


def diagnosed(case, seed, options):
    key = zlib.crc32(f"{case.family}/{case.name}".encode())
    path = options.cache / f"{key}-{seed}.pickle"
    if not path.exists():
        data = case.make(np.random.default_rng([seed, key]))
        path.write_bytes(pickle.dumps(gl.diagnose(data, seed=seed, threads=options.threads)))
    return pickle.loads(path.read_bytes())


def suite_cases(path, seed):
    for name, sign, graph in runpy.run_path(path)["suite"](2000, seed):
        yield Case(Path(path).name, name, {1: S, 0: E, -1: H}[sign], lambda _, graph=graph: graph)


def tally_of(case, found):
    return Counter(
        {
            "Cases": 1,
            "Named": found.geometry is not None,
            "Named wrongly": found.geometry not in (None, case.answer),
            "Undecided": found.evidence == "weak",
            "None": not found.compatible,
            "Truth compatible": case.answer in found.compatible,
            "Open": len(found.compatible),
        }
    )


def report(title, results):
    families, totals, faults = defaultdict(Counter), defaultdict(Counter), []
    for case, seed, found in results:
        families[case.family].update(tally := tally_of(case, found))
        totals[case.answer == NOISE].update(tally)
        if not (tally["None"] if case.answer == NOISE else tally["Truth compatible"]):
            said = f"{found.space}, {found.compatible} ({found.reason})"
            faults.append(f"{case.family}, {case.name}, seed {seed}: {said}")
    print(f"\n| {title} | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for family, tally in [*families.items(), ("Noise", totals[True]), ("Geometry", totals[False])]:
        print(f"| {family} | {' | '.join(str(int(tally[column])) for column in COLUMNS)} |")
    tally, cases = totals[False], max(totals[False]["Cases"], 1)
    print(
        f"\nOf the cases with a geometry, {tally['Named'] / cases:.1%} are named. The truth is "
        f"compatible in {tally['Truth compatible'] / cases:.1%}, among "
        f"{tally['Open'] / cases:.2f} geometries on average.",
        *faults,
        sep="\n",
    )


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--only", default="", help="a pattern for the families' names")
    parser.add_argument("--cache", type=Path, default=scratch)
    parser.add_argument("--data", type=Path, help="public data, to be shuffled and rewired")
    parser.add_argument("--suite", help="a file whose suite(n, seed) yields name, sign, graph")
    parser.add_argument("--tuning", action="store_true", help="skip the families that are left out")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", gl.GeomlensWarning)

    def results_of(cases):
        return [
            (case, seed, diagnosed(case, seed, options))
            for seed in options.seeds
            for case in cases(seed)
            if re.search(options.only, case.family)
        ]

    def tuned_cases(seed):
        yield from TUNED
        yield from real_noise(options.data) if options.data else ()
        yield from suite_cases(options.suite, seed) if options.suite else ()

    report("Families used in tuning", results_of(tuned_cases))
    if not options.tuning:
        report("Families left out", results_of(lambda _: LEFT_OUT))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
