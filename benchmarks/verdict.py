"""Score the verdict of `diagnose` on generated data, and show what each of its thresholds is for.

    python benchmarks/verdict.py --seeds 1 2 --cache FOLDER
    python benchmarks/verdict.py --only "Uniform|Erd" --seeds $(seq 20) --cache FOLDER
    python benchmarks/verdict.py --seeds 1 --cache FOLDER --set sharp_drop=1.5

Measuring takes about a second a case, and is kept in the cache. Judging is free, so a change to
diagnosis/judge.py can be scored again at once. Empty the cache after any other change. The closer
fits that follow the judging can only turn strong evidence into weak, and are left out here.
"""

import argparse
import math
import pickle
import re
import runpy
import warnings
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np

import geomlens as gl
from geomlens.diagnosis.diagnose import examine
from geomlens.diagnosis.judge import THRESHOLDS, Reason, judge
from geomlens.diagnosis.result import GEOMETRIES
from geomlens.outliers.view import trusted_view
from geomlens.runtime.run import Run
from verdict_families import LEFT_OUT, NOISE, TUNED, Case, real_noise

# The value at which each threshold does nothing.
OFF = {
    "standard_errors": 0.0,
    "sharp_drop": 1.0,
    "slight_error": 0.0,
    "decisive": 0.0,
    "strong_curvature": 0.0,
    "tree_like": math.inf,
    "nearly_exact": 0.0,
    "beyond_chance": -math.inf,
    "good_fit": 0.0,
    "close_fit": math.inf,
    "least_agreement": 0.0,
    "uneven": math.inf,
    "thin": 0.0,
    "least_points": 0,
    "blurred_dimensions": math.inf,
}
OUTCOMES = "none", "weak, right", "weak, wrong", "strong, right", "strong, wrong"


def measured(case, seed, options):
    key = zlib.crc32(f"{case.family}/{case.name}".encode())
    path = options.cache / f"{key}-{seed}.pickle"
    if not path.exists():
        rng = np.random.default_rng([seed, key])
        given = gl.read(case.make(rng))
        with Run(threads=options.threads) as run:
            examined = examine(trusted_view(given, run), given, rng, run)
        path.write_bytes(pickle.dumps((examined.found, examined.chance)))
    return pickle.loads(path.read_bytes())


def suite_cases(path, seed):
    for name, sign, graph in runpy.run_path(path)["suite"](2000, seed):
        if not (name.startswith("T2") or "torus" in name):
            yield Case(Path(path).name, name, GEOMETRIES[sign], lambda _, graph=graph: graph)


def outcome(case, verdict):
    if verdict.evidence == "none":
        return "none"
    right = GEOMETRIES[verdict.space.sign] == case.answer
    return f"{verdict.evidence}, {'right' if right else 'wrong'}"


def report_families(title, results, limits):
    tallies, misses = defaultdict(Counter), []
    for case, seed, taken in results:
        verdict = judge(*taken, limits)
        tallies[case.family][found := outcome(case, verdict)] += 1
        if found not in (("none",) if case.answer == NOISE else ("weak, right", "strong, right")):
            said = f"{verdict.evidence} {verdict.space} ({verdict.reason})"
            misses.append(f"{case.family}, {case.name}, seed {seed}: {said}")
    tallies["All"] = sum(tallies.values(), Counter())
    print(f"\n| {title} | Cases | {' | '.join(OUTCOMES)} |\n" + "|---" * 7 + "|")
    for family, tally in tallies.items():
        print(f"| {family} | {tally.total()} | {' | '.join(str(tally[o]) for o in OUTCOMES)} |")
    print("", *misses, sep="\n")


def faults(results, limits, ignored=()):
    tally = Counter()
    for case, _, taken in results:
        verdict = judge(*taken, limits, ignored)
        found, is_noise = outcome(case, verdict), case.answer == NOISE
        tally["Strong and wrong"] += found == "strong, wrong"
        tally["Noise, not none"] += is_noise and found != "none"
        tally["Geometry, missed"] += not is_noise and not found.endswith("right")
        tally["Geometry, only weak"] += found == "weak, right"
        # A name such as "H3, lengths" gives the dimension of the space that was sampled.
        if (named := re.match(r"[SEH]([1-6])\b", case.name)) and found.endswith("right"):
            tally["Wrong dimension"] += verdict.space.dim != int(named[1])
    return tally


def report_thresholds(results, limits):
    rows = {"Nothing": faults(results, limits)}
    for name in limits._fields:
        switched = limits._replace(**{name: OFF[name]})
        rows[f"`{name}` ({getattr(limits, name)})"] = faults(results, switched)
    reasons = get_args(Reason)
    for reason in reasons[: reasons.index("rival")]:
        rows[f'The reason "{reason}"'] = faults(results, limits, [reason])
    columns = list(rows["Nothing"])
    print(f"\n| Switched off | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for name, tally in rows.items():
        print(f"| {name} | {' | '.join(str(tally[column]) for column in columns)} |")


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--only", default="", help="a pattern for the families' names")
    parser.add_argument("--cache", type=Path, default=scratch)
    parser.add_argument("--data", type=Path, help="public data, to be shuffled and rewired")
    parser.add_argument("--suite", help="a file whose suite(n, seed) yields name, sign, graph")
    parser.add_argument("--set", nargs="+", default=[], metavar="THRESHOLD=VALUE")
    parser.add_argument("--thresholds", action="store_true", help="switch off each in turn")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    changes = (change.split("=") for change in options.set)
    limits = THRESHOLDS._replace(**{name: float(value) for name, value in changes})

    def results_of(cases):
        return [
            (case, seed, measured(case, seed, options))
            for seed in options.seeds
            for case in cases(seed)
            if re.search(options.only, case.family)
        ]

    def tuned_cases(seed):
        yield from TUNED
        yield from real_noise(options.data) if options.data else ()
        yield from suite_cases(options.suite, seed) if options.suite else ()

    tuned = results_of(tuned_cases)
    report_families("Families used in tuning", tuned, limits)
    report_families("Families left out", results_of(lambda _: LEFT_OUT), limits)
    if options.thresholds:
        report_thresholds(tuned, limits)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
