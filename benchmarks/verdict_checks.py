"""Whole runs of `diagnose`: public data, its ranges, its held-out error, products and speed.

python benchmarks/verdict_checks.py DATA public ranges held_out products
python benchmarks/verdict_checks.py DATA speed --beside OTHER_CHECKOUT
"""

import argparse
import itertools
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import geomlens as gl
from geomlens.core.wording import percent
from geomlens.spaces.layouts import model_rows, shape_of
from geomlens.spaces.spaces import parse_space
from measure import timed
from verdict_spaces import flat, hyperbolic_ball, noisy, products, sphere

FILES = {
    "usca312": "distances/usca312.txt",
    "gr120": "distances/gr120.tsp",
    "Ekman's colors": "distances/ekman.csv",
    "Laurasiatherian": "distances/Laurasiatherian.csv",
    "GlobalPatterns": "distances/GlobalPatterns_bray.csv",
    "moving_pictures": "formats/moving_pictures_dm.tsv",
    "chesapeake": "formats/chesapeake.mtx",
    "CA-GrQc": "graphs/CA-GrQc.txt",
} | {
    name: f"graphs/{name}.edges"
    for name in ("phd", "power", "diseasome", "celegans", "facebook", "cora", "airport")
}
TIMED = """
import sys, time, geomlens as gl
data = gl.read(sys.argv[1])
gl.diagnose([(node, node // 3) for node in range(1, 400)] + [(5, 200)])
start = time.perf_counter()
print(gl.diagnose(data).space, time.perf_counter() - start)
"""


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n" + "|---" * len(titles) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def public(options):
    titles = "Held-out distortion", "Explained", "z of structure", "z of curvature gain"
    heading("Data", "Space", "Verdict", *titles, "Seconds")
    for name, file in FILES.items():
        data = gl.read(options.data / file)
        seconds, found = timed(
            partial(gl.diagnose, data, seed=options.seed, threads=options.threads)
        )
        z = (f"{found.controls['z'][each]:.0f}" for each in ("structure", "curvature_gain"))
        error = percent(found.held_out_distortion)
        row(
            name,
            found.space,
            found.geometry or found.reason,
            error,
            f"{found.explained:.2f}",
            *z,
            f"{seconds:.1f}",
        )


def ranges(options):
    heading("Data", "Range of", "Holds another seed", "Spread of ten", "Median width", "Widest")
    for name in ("diseasome", "moving_pictures"):
        data, seeds = gl.read(options.data / FILES[name]), range(options.seed, options.seed + 40)
        found = [gl.diagnose(data, seed=seed, threads=options.threads) for seed in seeds]
        found = [each for each in found if each.geometry]
        for field in ("curvature", "dimension"):
            values = [getattr(each, field) for each in found]
            ends = [getattr(each, f"{field}_range") for each in found]
            others = itertools.permutations(range(len(found)), 2)
            held = np.mean([ends[own][0] <= values[other] <= ends[own][1] for own, other in others])
            widths = np.ptp(ends, axis=1)
            spread = np.ptp(np.reshape(values[: len(values) // 10 * 10], (-1, 10)), axis=1).mean()
            sizes = spread, np.median(widths), widths.max()
            row(name, field, f"{held:.0%}", *(f"{size:.3g}" for size in sizes))


def hidden_error(distances, space, rng, threads):
    """The error of `embed` on a tenth of the pairs, which it is not given."""
    hidden = np.triu(rng.random(distances.shape) < 0.1, 1)
    fit = gl.embed(np.where(hidden | hidden.T, np.nan, distances), space=space, threads=threads)
    shape = shape_of(parse_space(space), fit.curvatures)
    fitted = model_rows(fit.coordinates, fit.coordinates, shape)
    return np.abs(fitted[hidden] / distances[hidden] - 1).mean()


def held_out(options):
    heading("Data", "Space", "On fitted pairs", "`held_out_distortion`", "`embed`, hidden pairs")
    rng = np.random.default_rng(options.seed)
    cases = {"moving_pictures": gl.read(options.data / FILES["moving_pictures"]).matrix}
    for size in (30, 100, 1000):
        cases[f"H5, {size:,} points"] = noisy(rng, hyperbolic_ball(rng, size, 5, 2), 0.03)
        cases[f"S2, {size:,} points"] = noisy(rng, sphere(rng, size, 2), 0.03)
        cases[f"E10, {size:,} points"] = noisy(rng, flat(rng, size, 10, "gaussian"), 0.03)
    for name, distances in cases.items():
        found = gl.diagnose(distances, seed=options.seed, threads=options.threads)
        repeats = range(max(150 // len(distances), 1))
        own = np.mean([hidden_error(distances, found.space, rng, options.threads) for _ in repeats])
        errors = found.fits["distortion"].min(), found.held_out_distortion, own
        row(name, found.space, *map(percent, errors))


def named_products(options):
    heading("Space", "Noise", "Found", "Every curvature within 10%")
    for noise in options.noises:
        for space, curvatures, exact in products(200, options.seed):
            distances = noisy(np.random.default_rng(options.seed), exact, noise)
            found = gl.diagnose(distances, seed=options.seed, threads=options.threads)
            fitted = sorted(found.curvatures, reverse=True)
            right = found.space == space and np.allclose(fitted, curvatures, rtol=0.1)
            row(space, f"{noise:.0%}", found.space, "yes" if right else "no")


def speed(options):
    checkouts = [Path(__file__).resolve().parents[1], *options.beside]
    heading("Data", *(each.name for each in checkouts))
    for name in ("power", "facebook"):
        cells = []
        for checkout in checkouts:
            command = [sys.executable, "-W", "ignore", "-c", TIMED, options.data / FILES[name]]
            environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
            space, seconds = subprocess.check_output(command, env=environment, text=True).split()
            cells.append(f"{space} in {float(seconds):.1f} s")
        row(name, *cells)


def main():
    parts = {"products": named_products}
    parts |= {part.__name__: part for part in (public, ranges, held_out, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="checkouts to time too")
    parser.add_argument("--noises", type=float, nargs="+", default=[0, 0.01], help="of products")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
