"""Distortion and MAP of `embed`, beside published figures.

    python benchmarks/embedding.py DATA
    python benchmarks/embedding.py DATA --preserve balanced neighbors --spaces E10 H10
    python benchmarks/embedding.py DATA --preserve neighbors links --spaces H2 --graphs airport cora

DATA holds the `FILES` below. Each graph's largest component is fitted. A row is printed as it ends,
with the worst distortion of its seeds, and their lowest and highest MAP.
"""

import argparse
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import geomlens as gl
from measure import timed

FILES = {
    "usca312": "distances/usca312.txt",
    **{name: f"graphs/{name}.edges" for name in ("phd", "power", "facebook", "airport")},
    **{name: f"graphs/{name}.edges" for name in ("celegans", "cora", "diseasome", "yeast")},
    "CA-GrQc": "graphs/CA-GrQc.txt",
    "CA-CondMat": "graphs/CA-CondMat.txt.gz",
    "lastfm": "graphs/lastfm_edges.csv.gz",
    "polblogs": "links/polblogs.csv.gz",
    "router": "links/router.csv.gz",
}
# Distortion: Shevkunov and Prokhorenkova, "Overlapping Spaces for Compact Graph Representations".
# "any" stands for their best space of all.
SPACES = ("E10", "H10", "S10", "H5xS5", "any")
LEAST_DISTORTION = {
    (name, space): distortion
    for name, row in {
        "phd": (0.0475, 0.0443, 0.0503, 0.0337, 0.0300),
        "power": (0.0408, 0.0348, 0.0450, 0.0249, 0.0231),
        "facebook": (0.0487, 0.0483, 0.0540, 0.0318, 0.0318),
    }.items()
    for space, distortion in zip(SPACES, row, strict=True)
}
# MAP of fits to a ranking loss: the supplement of the same paper.
BEST_PRECISION = {("phd", "E10"): 0.949, ("power", "E10"): 0.938, ("facebook", "E10"): 0.788}
PRESERVED = ("distances", "balanced", "neighbors", "links")


def compile_kernels():
    ring = [(node, (node + step) % 600) for node in range(600) for step in (1, 7)]
    for preserve in "neighbors", "distances":
        gl.embed(ring, space="H2", preserve=preserve)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with distances/ and graphs/")
    parser.add_argument("--preserve", nargs="+", choices=PRESERVED, default=PRESERVED[:1])
    parser.add_argument("--graphs", nargs="+", choices=FILES, default=list(FILES)[1:4])
    parser.add_argument("--spaces", nargs="+", default=[*SPACES, "M10", "C10"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    compile_kernels()
    print("| Preserve | Data | Space | Published | Distortion | MAP | Seconds | CPU seconds |")
    for preserve, name, space in product(options.preserve, options.graphs, options.spaces):
        data, dim = gl.read(options.data / FILES[name]), 10 if space == "any" else None
        how = {"space": space, "dim": dim, "preserve": preserve, "threads": options.threads}
        if preserve == "links":
            how["directed"] = False
        start = time.process_time()
        runs = [
            timed(partial(gl.embed, data, components="largest", seed=seed, **how))
            for seed in options.seeds
        ]
        seconds, fits = zip(*runs, strict=True)
        precisions = [fit.mean_average_precision for fit in fits]
        published = (table.get((name, space), "-") for table in (LEAST_DISTORTION, BEST_PRECISION))
        print(
            f"| {preserve} | {name} | {' '.join(dict.fromkeys(fit.space for fit in fits))} "
            f"| {' / '.join(map(str, published))} | {max(fit.distortion for fit in fits):.4f} "
            f"| {min(precisions):.3f} to {max(precisions):.3f} | {max(seconds):.2f} "
            f"| {(time.process_time() - start) / len(fits):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
