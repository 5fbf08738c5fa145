"""Distortion of `embed` in ten dimensions, beside the figures published by Gu et al. (2019).

    python benchmarks/embedding.py DATA

DATA holds distances/usca312.txt, and phd.edges, power.edges and facebook.edges in graphs/.
"""

import argparse
import time
import warnings
from pathlib import Path

from geomlens.core.errors import GeomlensWarning
from geomlens.embedding.embed import embed
from geomlens.io import load

SPACES = ("E10", "S10", "H10")
PUBLISHED = {
    "distances/usca312.txt": (0.0735, 0.0598, 0.0932),
    "graphs/phd.edges": (0.0543, 0.0569, 0.0502),
    "graphs/power.edges": (0.0917, 0.0500, 0.0388),
    "graphs/facebook.edges": (0.0653, 0.0661, 0.0596),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with distances/ and graphs/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", GeomlensWarning)
    print("| Data | Space | Published | Distortion, worst seed | MAP, worst seed | Seconds a fit |")
    print("|---|---|---|---|---|---|")
    for file, figures in PUBLISHED.items():
        data = load(options.data / file)
        for space, published in zip(SPACES, figures, strict=True):
            start = time.perf_counter()
            fits = [
                embed(data, space=space, seed=seed, threads=options.threads)
                for seed in options.seeds
            ]
            seconds = (time.perf_counter() - start) / len(fits)
            distortion = max(fit.distortion for fit in fits)
            precision = min(fit.mean_average_precision for fit in fits)
            print(
                f"| {Path(file).stem} | {space} | {published:.4f} | {distortion:.4f} "
                f"| {precision:.2f} | {seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
