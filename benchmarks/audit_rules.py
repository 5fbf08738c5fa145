"""The audit's faults on cases with known answers, and with each of its rules switched off.

    python benchmarks/audit_rules.py DATA [--seeds 1 2] [--rules [NAME[=VALUE] ...]]

DATA holds the public tables under distances/. Without --rules, each case with a fault is listed.
"""

import argparse
import math
import warnings
import zlib
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import geomlens as gl
from audit_cases import FAULTS, cases, faults
from geomlens.outliers import search
from geomlens.outliers.settings import SETTINGS, Settings

# The value at which each rule does nothing.
OFF = {
    "code_broken": math.inf,
    "code_contrast": 0,
    "fewest_points": 0,
    "many_points": 0,
    "unexplained": math.inf,
    "tree_preference": SETTINGS.gain,
    "close": math.inf,
    "rough": math.inf,
    "most_noise": math.inf,
    "beyond_slack": 0,
    "glaring": 100,
    "noise_floor": 0,
    "reordered": 0,
    "per_convicted": 0,
    "rare": 1,
    "short_share": 0,
    "neighbors": 0,
    "leverage": 0,
    "unequal_quartets": 2,
    "beyond_own_slack": 0,
    "beyond_chance": math.inf,
    "likeness": math.inf,
    "far_outside": 1e6,
    "holder_chance": 0,
    "far_row": math.inf,
    "mended_error": 0,
    "sharp_rise": 0,
    "faulty_share": 1,
    "most_stretch": math.inf,
}


class Remembering:
    """Fitting takes most of the time, and the rules that are switched off do not change it."""

    def __init__(self, fit):
        self.fit = fit
        self.fits = {}

    def __call__(self, entries, trusted, run):
        key = len(entries), zlib.crc32(entries.given), zlib.crc32(trusted)
        if key not in self.fits:
            self.fits[key] = self.fit(entries, trusted, run)
        return self.fits[key]


def row(title, tally):
    print(f"| {title} | {' | '.join(str(tally[fault]) for fault in FAULTS)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--rules", nargs="*", help="the default is all of them")
    options = parser.parse_args()
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    chosen = list(cases(options.data, options.seeds))

    def tallies():
        return [faults(case, gl.audit(case.given, threads=1)) for case in chosen]

    print(f"| {len(chosen)} cases | {' | '.join(FAULTS)} |\n" + "|---" * (len(FAULTS) + 1) + "|")
    with patch.object(search, "fit_space", Remembering(search.fit_space)):
        found = tallies()
        row("All rules", sum(found, Counter()))
        if options.rules is None:
            for case, tally in zip(chosen, found, strict=True):
                if tally:
                    row(case.name, tally)
            return
        for rule in options.rules or OFF:
            name, _, value = rule.partition("=")
            with patch.dict(vars(SETTINGS), {name: float(value) if value else OFF[name]}):
                row(f"Without `{rule}` ({getattr(Settings, name):.3g})", sum(tallies(), Counter()))


if __name__ == "__main__":
    main()
