"""Distortion and MAP of `embed` in ten dimensions, beside published figures.

    python benchmarks/embedding.py DATA
    python benchmarks/embedding.py DATA --preserve balanced --graphs phd --spaces H10 --seeds 0

DATA holds distances/usca312.txt, and phd.edges, power.edges, facebook.edges and CA-CondMat.txt.gz
in graphs/. Each row is printed as it ends, with the worst of its seeds.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import geomlens as gl
from measure import timed

FILES = {
    "usca312": "distances/usca312.txt",
    "phd": "graphs/phd.edges",
    "power": "graphs/power.edges",
    "facebook": "graphs/facebook.edges",
    "CA-CondMat": "graphs/CA-CondMat.txt.gz",
}
# Distortion and MAP: Gu et al. (2019), and Nickel and Kiela (2017) for CA-CondMat.
PUBLISHED = {
    ("usca312", "E10"): (0.0735, None),
    ("usca312", "S10"): (0.0598, None),
    ("usca312", "H10"): (0.0932, None),
    ("phd", "E10"): (0.0543, 0.869),
    ("phd", "S10"): (0.0569, 0.833),
    ("phd", "H10"): (0.0502, 0.931),
    ("phd", "H2xH2xH2xH2xH2"): (0.0357, 0.969),
    ("power", "E10"): (0.0917, 0.886),
    ("power", "S10"): (0.0500, 0.795),
    ("power", "H10"): (0.0388, 0.844),
    ("power", "H5xS5"): (0.0323, 0.885),
    ("facebook", "E10"): (0.0653, 0.580),
    ("facebook", "S10"): (0.0661, 0.556),
    ("facebook", "H10"): (0.0596, 0.782),
    ("facebook", "H5xS5"): (0.0402, 0.741),
    ("CA-CondMat", "E10"): (None, 0.356),
    ("CA-CondMat", "H10"): (None, 0.799),
}
PRESERVED = ("distances", "balanced", "neighbors")


def compile_kernels():
    ring = [(node, (node + step) % 600) for node in range(600) for step in (1, 7)]
    gl.embed(ring, space="H2", preserve="neighbors")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with distances/ and graphs/")
    parser.add_argument("--preserve", nargs="+", choices=PRESERVED, default=PRESERVED)
    parser.add_argument("--graphs", nargs="+", choices=FILES, default=FILES)
    parser.add_argument("--spaces", nargs="+", default=[space for _, space in PUBLISHED])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    compile_kernels()
    print(
        "| Preserve | Data | Space | Published | Distortion | MAP | Seconds |\n" + "|---" * 7 + "|"
    )
    for preserve in options.preserve:
        for (name, space), (distortion, precision) in PUBLISHED.items():
            compared = {"distances": distortion, "neighbors": precision}
            wanted = name in options.graphs and space in options.spaces
            if not wanted or not compared.get(preserve, distortion and precision):
                continue
            data = gl.read(options.data / FILES[name])
            fit = partial(gl.embed, data, space=space, preserve=preserve, threads=options.threads)
            seconds, fits = zip(*(timed(partial(fit, seed=s)) for s in options.seeds), strict=True)
            print(
                f"| {preserve} | {name} | {space} | {distortion or '-'} / {precision or '-'} "
                f"| {max(fit.distortion for fit in fits):.4f} "
                f"| {min(fit.mean_average_precision for fit in fits):.4f} | {max(seconds):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
