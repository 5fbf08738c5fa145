"""`audit`: what it finds among planted errors, what it accuses in clean data, and its cost.

    python benchmarks/audit.py DATA [PART ...]

DATA holds distances/usca312.txt and distances/gr120.tsp. Figures are pooled over five seeds.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

import dirty
import geomlens as gl
from measure import alone, run_parts, timed

SEEDS = 5
warnings.simplefilter("ignore", gl.GeomlensWarning)


def generators():
    return map(np.random.default_rng, range(SEEDS))


def tables():
    """Each table's maker, and the error within which an estimate counts as good."""
    cities, roads = dirty.read_cities(DATA), dirty.read_roads(DATA)
    return {
        "Cities": (lambda rng: cities, 0.01),
        "Hyperbolic": (dirty.hyperbolic, 0.02),
        "Tree": (dirty.tips, 0.02),
        "Roads": (lambda rng: roads, 0.1),
        "Travel times": (dirty.travel_times, 0.1),
        "Sequences": (dirty.sequences, 0.1),
        "Communities": (dirty.communities, 0.1),
        "Latencies": (dirty.latencies, 0.1),
    }


def judged(result, truth):
    """The suspects, with the `true` value of each."""
    suspects = result.suspects
    ends = suspects["source"].to_numpy(int), suspects["target"].to_numpy(int)
    return suspects.assign(true=truth[ends])


def figures(parts, planted, within):
    suspects = pd.concat(parts)
    found, true = (suspects["given"] != suspects["true"]).sum(), suspects["true"]
    errors = np.abs(suspects["estimate"] / true - 1)
    stated = int(errors.count())
    good = f"{(errors <= within).sum() / stated:.1%} within {within:.0%}" if stated else ""
    held = ((suspects["low"] <= true) & (true <= suspects["high"])).mean()
    shares = f"{found / max(len(suspects), 1):.3f} | {found / planted:.3f}"
    return f"{shares} | {stated / len(errors):.1%} | {good} | {held:.1%}"


def accuracy():
    """Table | share wrong | precision | recall | estimated | good | ranges that hold"""
    for place, (name, (make, within)) in enumerate(tables().items()):
        cases = [(0.01, False), (0.15, False), (0.3, False)] if place < 4 else [(0.05, False)]
        for share, slight in cases + [(0.01, True)] * (name == "Cities"):
            parts, planted = [], 0
            for rng in generators():
                truth = make(rng)
                given = dirty.with_typos(truth, share, rng, slight)
                parts.append(judged(gl.audit(given), truth))
                planted += np.count_nonzero(np.triu(given != truth, 1))
            title = f"{share:.0%}{', by 3 to 15%' * slight}"
            print(f"| {name} | {title} | {figures(parts, planted, within)} |", flush=True)


def clean():
    """Table with no planted error | suspects in each seed | shuffled | a row times 1.609"""
    for name, (make, _) in {**tables(), "Around a wall": (dirty.around_a_wall, 0)}.items():
        counts, shuffled, factors = [], [], []
        for rng in generators():
            truth, point = make(rng), rng.integers(120)
            for found, given in ((counts, truth), (shuffled, dirty.shuffled(truth, rng))):
                result = gl.audit(given)
                found.append(len(result.suspects) + len(result.suspect_points))
            result = gl.audit(dirty.with_row_times(truth, point, 1.609))
            factors += (
                [round(result.point_factors[0], 3)] if result.suspect_points == (point,) else []
            )
        print(f"| {name} | {counts} | {shuffled} | {len(factors)} named: {factors} |", flush=True)


def graphs():
    """Graph of 2,000 nodes | share wrong | precision | recall | estimated | good | ranges"""
    for name, make in {"10 neighbors in a cube": dirty.neighbor_graph, "Mesh": dirty.mesh}.items():
        parts, planted = [], 0
        for rng in generators():
            ends, lengths = make(rng, 2000)
            given, truth = dirty.planted(lengths, 0.05, rng), np.zeros((2000, 2000))
            truth[tuple(ends)] = truth[tuple(ends[::-1])] = lengths
            table = pd.DataFrame({"source": ends[0], "target": ends[1], "length": given})
            parts.append(judged(gl.audit(table), truth))
            planted += np.count_nonzero(given != lengths)
        print(f"| {name} | 5% | {figures(parts, planted, 0.25)} |", flush=True)


def verdict():
    """The verdict on the cities with 15% wrong, whose clean table has a radius of 3,942 miles."""
    for rng in generators():
        found = gl.diagnose(dirty.with_typos(dirty.read_cities(DATA), 0.15, rng))
        print(found.space, found.radius, found.evidence)


def _large(kind, call):
    rng, make = np.random.default_rng(0), getattr(dirty, kind)
    getattr(gl, call)(dirty.with_typos(make(rng, 200), 0.01, rng))
    lengths = dirty.condensed(make(rng, 5000))
    wrong = dirty.planted(lengths, 0.01, rng)
    given, planted = squareform(wrong), np.count_nonzero(wrong != lengths)
    del wrong
    seconds, result = timed(partial(getattr(gl, call), given))
    suspects = getattr(result, "audit", result)
    del given, result
    return f"{seconds:.0f} | {figures([judged(suspects, squareform(lengths))], planted, 0.02)}"


def large():
    """5,000 points | seconds | precision | recall | estimated | good | ranges | peak MB"""
    for kind in ("globe", "tips"):
        print("| {} | {} | {:.0f} |".format(kind, *alone(_large, kind, "audit")), flush=True)


def analysis():
    """As `large`, for the whole of `analyze`."""
    print("| globe | {} | {:.0f} |".format(*alone(_large, "globe", "analyze")))


if __name__ == "__main__":
    DATA = sys.argv.pop(1)
    run_parts(accuracy, clean, graphs, verdict, large, analysis)
