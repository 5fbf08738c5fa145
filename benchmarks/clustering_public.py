"""`cluster` on record linkage, on CP-Lib and on PACE 2021, beside published and exact values.

    python benchmarks/clustering_public.py DATA records cplib pace
    python benchmarks/clustering_public.py DATA cplib --seconds 30
    python benchmarks/clustering_public.py DATA two-groups five-groups

DATA holds records/ and clustering/{cplib,pace}/, each of the latter with a published.csv. The
inputs of two-groups and five-groups are generated: a million pairs in one giant component.
"""

import argparse
import gzip
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform
from scipy.special import logit

import geomlens as gl


def timed(pairs, options, **more):
    """The result, and its figures as the cells of a table."""
    start, cpu = time.perf_counter(), time.process_time()
    result = gl.cluster(pairs, time_limit=options.seconds, threads=options.threads, **more)
    seconds = f"{time.perf_counter() - start:.2f} s | {time.process_time() - cpu:.2f} CPU s"
    bound = "optimal" if result.optimal else f"bound {result.lower_bound:,.2f}"
    return result, f"cost {result.cost:,.2f} | {bound} | {seconds}"


def pair_f1(labels, truth):
    def pairs(*keys):
        sizes = truth.groupby([np.asarray(key) for key in keys]).size()
        return (sizes * (sizes - 1) // 2).sum()

    return 2 * pairs(labels, truth) / (pairs(labels) + pairs(truth))


def assignment_cost(pairs, threshold):
    rows, columns = (pd.factorize(pairs[end])[0] for end in ("source", "target"))
    gains = np.zeros((rows.max() + 1, columns.max() + 1))
    scores = logit(pairs["probability"].clip(1e-6, 1 - 1e-6)) - logit(threshold)
    gains[rows, columns] = scores.clip(lower=0)
    return gains.sum() - gains[linear_sum_assignment(gains, maximize=True)].sum()


def records(options):
    for name, ending, threshold, one_per in [
        *(("abt_buy", "csv", t, shop) for t in (0.02, 0.5) for shop in (None, "shop")),
        ("historical", "csv.gz", 0.5, None),
    ]:
        pairs, table = (
            pd.read_csv(options.data / f"records/{name}_{part}.{ending}")
            for part in ("pairs", "records")
        )
        result, cells = timed(pairs, options, threshold=threshold, records=table, one_per=one_per)
        cells += f" | F1 {pair_f1(result.labels, table['entity']):.3f} of {len(result.labels):,}"
        cells += f" | SciPy {assignment_cost(pairs, threshold):,.2f}" if one_per else ""
        yield f"{name} at {threshold}, one per {one_per} | {cells}"


def instances(options, collection, ending):
    folder = options.data / "clustering" / collection
    for row in pd.read_csv(folder / "published.csv").itertuples():
        if not options.only or row.instance in options.only:
            with gzip.open(folder / f"{row.instance}.{ending}.gz", "rt") as file:
                yield row, file.read()


def cplib(options):
    for row, text in instances(options, "cplib", "txt"):
        scores = np.array(text.split()[1:], float)
        result, cells = timed(squareform(scores), options)
        value = scores.clip(min=0).sum() - result.cost
        yield f"{row.instance} | {row.best_value:,} | {value:,.0f} | {cells}"


def pace(options):
    for row, text in instances(options, "pace", "gr"):
        edges = [line.split() for line in text.splitlines() if line[:1].isdigit()]
        _, cells = timed(edges, options, missing=-1)
        published = f"{row.best_cost:,} | star bound {row.star_bound:,} | proved {row.proved}"
        yield f"{row.instance} | {published} | {cells}"


def generated(options, groups, size=300_000, count=1_000_000):
    """Each entity has one record in each group. A third of the pairs lie within an entity."""
    rng = np.random.default_rng(0)
    first, second = rng.integers(size, size=(2, 2 * count))
    within = rng.random(len(first)) < 0.35
    second[within] = (first - first % groups + second % groups)[within]
    codes = pd.unique(
        (np.minimum(first, second) * size + np.maximum(first, second))[first != second]
    )
    first, second = np.divmod(codes[:count], size)
    scores = np.where(first // groups == second // groups, 2, -1) + rng.normal(0, 1.7, len(first))
    pairs = pd.DataFrame({"source": first, "target": second, "score": scores})
    one_per = pd.Series(np.arange(size) % groups)
    _, cells = timed(pairs, options, records=range(size), one_per=one_per)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    yield f"{len(pairs):,} pairs of {groups} groups | {cells} | {peak:.0f} MB"


def warm_up():
    """Compile the kernels of every route."""
    scores = np.triu(np.random.default_rng(0).normal(size=(70, 70)), 1)
    for part in (scores, scores * (np.abs(scores) > 1.7), scores[:9, :9]):
        for groups in (2, 35):
            gl.cluster(part, one_per={node: node % groups for node in range(70)})


def main():
    suites = {"records": records, "cplib": cplib, "pace": pace}
    suites["two-groups"] = lambda options: generated(options, 2)
    suites["five-groups"] = lambda options: generated(options, 5)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--only", nargs="+", help="names of instances")
    parser.add_argument("--seconds", type=float, help="a time limit for each")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warm_up()
    for suite in options.suites:
        for row in suites[suite](options):
            print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
