"""Tables and graphs whose wrong entries are known, and a count of the audit's faults on them."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

import dirty
import geomlens as gl

FAULTS = "Missed", "Falsely accused", "Accused in clean data", "Points wrong", "Bad estimates"
CLEAN_FILES = "ekman.csv", "sarich.csv", "Laurasiatherian.csv", "GlobalPatterns_bray.csv"


class Case(NamedTuple):
    """The `given` matrix or list, the `truth` as a matrix, and the `points` whose rows are off."""

    name: str
    given: object
    truth: np.ndarray
    wrong: int = 0
    points: tuple = ()
    factor: float = np.nan


def with_errors(name, truth, given):
    wrong = np.count_nonzero(np.abs(given - truth) > 1e-9) // 2
    return Case(name, gl.read(given, kind="distances"), truth, wrong)


def with_bad_row(name, truth, given, factor=np.nan):
    return Case(name, gl.read(given, kind="distances"), truth, points=(3,), factor=factor)


def tables(name, make, rng):
    for size in (10, 30, 70, 120):
        yield with_errors(f"{name}, {size}", *[make(rng, size)] * 2)
    for size, share in ((8, 0.04), (20, 0.03), (60, 0.01), (60, 0.25), (120, 0.01)):
        truth = make(rng, size)
        yield with_errors(
            f"{name}, {size}, {share:.0%}", truth, dirty.with_typos(truth, share, rng)
        )
    truth = make(rng, 60)
    yield with_errors(f"{name}, slight", truth, dirty.with_typos(truth, 0.02, rng, slight=True))
    gappy = dirty.with_gaps(dirty.with_typos(truth, 0.05, rng), 0.4, rng)
    yield with_errors(f"{name}, gaps", truth, gappy)
    coded = np.where(truth > np.quantile(truth, 0.7), 999999, truth)
    yield with_errors(f"{name}, coded", truth, coded)
    yield with_bad_row(f"{name}, random row", truth, dirty.with_random_row(truth, 3, rng))
    for size, factor in ((8, 1000), (20, 0.1), (40, 10), (60, 1.609)):
        truth = make(rng, size)
        given = dirty.with_row_times(truth, 3, factor)
        yield with_bad_row(f"{name}, {size}, row times {factor}", truth, given, factor)


def graphs(rng):
    for make in (dirty.mesh, dirty.neighbor_graph):
        ends, lengths = make(rng, 600)
        count = len(lengths)
        typos = dirty.planted(lengths, 0.05, rng)
        kinds = {
            "typos": (lengths, typos),
            "random": [rng.random(count)] * 2,
            "three speeds": [lengths / rng.choice([30, 50, 100], count)] * 2,
            "noisy": [lengths * rng.lognormal(0, 0.3, count)] * 2,
        }
        for kind, (right, given) in kinds.items():
            truth = np.zeros((600, 600))
            truth[tuple(ends)] = truth[tuple(ends[::-1])] = right
            table = pd.DataFrame({"source": ends[0], "target": ends[1], "length": given})
            yield Case(f"{make.__name__}, {kind}", gl.read(table), truth, (given != right).sum())


def part_of(matrix):
    def make(rng, size):
        kept = rng.permutation(len(matrix))[:size]
        return matrix[np.ix_(kept, kept)]

    return make


def cases(data, seeds):
    makers = {make.__name__: make for make in dirty.MODELLED + dirty.ROUGH}
    makers["cities"] = part_of(dirty.read_cities(data))
    makers["roads"] = part_of(dirty.read_roads(data))
    for seed in seeds:
        rng = np.random.default_rng(seed)
        for name, make in makers.items():
            yield from tables(name, make, rng)
        for name, make in dirty.AWKWARD.items():
            for size in (10, 30, 70, 120):
                yield with_errors(f"{name}, {size}", *[make(rng, size)] * 2)
            truth = make(rng, 70)
            yield with_errors(f"{name}, typos", truth, dirty.with_typos(truth, 0.03, rng))
        yield from graphs(rng)
    for file in CLEAN_FILES:
        yield with_errors(file, *[gl.read(data / "distances" / file).matrix] * 2)


def faults(case, result):
    """An estimate is bad if it is off by over a quarter, and a factor by over a tenth."""
    suspects = result.suspects
    true = case.truth[suspects["source"].to_numpy(int), suspects["target"].to_numpy(int)]
    found = int((suspects["given"] != true).sum())
    factors = np.array(result.point_factors)
    is_clean = not (case.wrong or case.points)
    counts = (
        int(max(case.wrong - found, 0)),
        0 if is_clean else len(suspects) - found * bool(case.wrong),
        len(suspects) if is_clean else 0,
        len(set(case.points) ^ set(result.suspect_points)),
        int((np.abs(suspects["estimate"] - true) > true / 4).sum())
        + sum(not abs(each / case.factor - 1) < 0.1 for each in factors[~np.isnan(factors)]),
    )
    return +Counter(dict(zip(FAULTS, counts, strict=True)))
