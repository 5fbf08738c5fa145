"""Trees of generated sequences, beside other programs.

    python benchmarks/phylogenies.py [accuracy] [speed] [file] [--checkout OTHER]

The peers are scikit-bio, anjl, and FastME as R's ape runs it. Those that are missing are left out.
With the path of another checkout of geomlens, `file` also times that one.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import skbio

import dirty
import geomlens as gl
from geomlens.runtime.run import Run
from geomlens.trees.joining import neighbor_joining
from geomlens.trees.minimum_evolution import minimum_evolution
from measure import alone, megabytes, run_parts, timed

warnings.simplefilter("ignore", gl.GeomlensWarning)
FASTME = """
given <- commandArgs(TRUE)
size <- as.integer(given[2])
matrix <- matrix(readBin(given[1], "double", size^2), size, dimnames = list(1:size - 1, NULL))
distances <- as.dist(matrix)
cat(system.time(tree <- ape::fastme.bal(distances, spr = given[3] == "True"))[3], "")
cat(ape::write.tree(tree))
"""


def parsed(newick):
    return skbio.TreeNode.read(io.StringIO(newick))


def sequences(taxa, seed=0):
    """Jukes-Cantor distances over 500 sites, and the true tree."""
    matrix, ends = dirty.jukes_cantor(np.random.default_rng(seed), taxa)
    nodes = [skbio.TreeNode(str(node) if node < taxa else None) for node in range(2 * taxa - 1)]
    for child, parent in ends.T:
        nodes[parent].append(nodes[child])
    return matrix, nodes[-1]


def by_scikit_bio(given):
    return skbio.tree.nni(skbio.tree.bme(given), given)


def by_fastme(matrix, *, spr):
    """The seconds that the search took, and its tree."""
    with tempfile.NamedTemporaryFile() as file:
        matrix.tofile(file.name)
        command = ["Rscript", "-e", FASTME, file.name, str(len(matrix)), str(spr)]
        seconds, newick = subprocess.check_output(command, text=True).split()
    return float(seconds), parsed(newick)


def apart(tree, truth):
    return tree.compare_rfd(truth, proportion=True, rooted=False)


def accuracy():
    """500 taxa | Robinson-Foulds distance, five seeds | distortion | the former, 40 seeds"""
    found = {}
    for seed in range(40):
        matrix, truth = sequences(500, seed)
        fits = {"default": gl.fit_tree(matrix), "nj": gl.fit_tree(matrix, method="nj", refit=False)}
        trees = {"scikit-bio": by_scikit_bio(skbio.DistanceMatrix(matrix))}
        if shutil.which("Rscript"):
            trees["FastME"] = by_fastme(matrix, spr=True)[1]
        if seed < 5:
            fits["best"] = gl.fit_tree(matrix, method="best")
            unknown = np.triu(np.random.default_rng(seed).random(matrix.shape) < 0.1, 1)
            fits["default, 10% unknown"] = gl.fit_tree(
                np.where(unknown | unknown.T, np.nan, matrix)
            )
        trees |= {name: parsed(fit.to_newick()) for name, fit in fits.items()}
        for name, tree in trees.items():
            error = fits[name].distortion if name in fits else np.nan
            found.setdefault(name, []).append((apart(tree, truth), error))
    for name, rows in found.items():
        first = "{:.4f} | {:.4f}".format(*np.mean(rows[:5], axis=0))
        print(f"| {name} | {first} | {np.mean(rows, axis=0)[0] if rows[5:] else np.nan:.4f} |")


def _seconds(taxa):
    matrix, truth = sequences(taxa)
    given = skbio.DistanceMatrix(matrix)
    data = gl.read(matrix)
    with Run() as run:
        calls = {
            "Neighbor joining": partial(neighbor_joining, matrix, run),
            "Minimum evolution": lambda: minimum_evolution(
                neighbor_joining(matrix, run), matrix, run
            ),
            "All of fit_tree": partial(gl.fit_tree, data),
        }
        if find_spec("anjl"):
            import anjl

            calls["anjl"] = partial(anjl.dynamic_nj, matrix.astype(np.float32))
        # The median of three leaves out the run that compiles.
        found = {name: f"{timed(call, repeats=3)[0]:.3f} s" for name, call in calls.items()}
    found["All of fit_tree"] += f" ({apart(parsed(gl.fit_tree(data).to_newick()), truth):.3f})"
    peers = {"scikit-bio": timed(partial(by_scikit_bio, given))}
    if shutil.which("Rscript"):
        peers["FastME without SPR"] = by_fastme(matrix, spr=False)
    return found | {
        name: f"{s:.3f} s ({apart(tree, truth):.3f})" for name, (s, tree) in peers.items()
    }


def speed():
    """Seconds from a matrix in memory, and in brackets the Robinson-Foulds distance"""
    for taxa in (500, 2000, 5000):
        print(f"{taxa:,} taxa: {_seconds(taxa)}", flush=True)


def _write_phylip(taxa, path):
    matrix = dirty.jukes_cantor(np.random.default_rng(0), taxa)[0]
    # There are as few different distances as sites.
    values = np.unique(matrix)
    cells = np.array([b" %.6f" % abs(value) for value in values])
    with path.open("wb") as file:
        file.write(b"%d\n" % taxa)
        for taxon, row in enumerate(matrix):
            file.write(b"t%-9d%b\n" % (taxon, cells[values.searchsorted(row)].tobytes()))


def _command(checkout, path, *flags):
    environment = os.environ | {"PYTHONPATH": str(Path(checkout).resolve() / "src")}
    command = [sys.executable, "-m", "geomlens", "tree", path, "-q", "-o", f"{path}.nwk", *flags]
    start = time.perf_counter()
    child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - start
    used = usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s ({used:.1f} s of processor time), {megabytes(usage) / 1e3:.2f} GB"


def file():
    """The whole command, on 10,000 taxa in a PHYLIP file of 900 MB"""
    here = Path(__file__).resolve().parents[1]
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder) / "small.phy", Path(folder) / "large.phy"
        # A child starts out with its parent's peak, so another process makes the files.
        alone(_write_phylip, 1000, small)
        alone(_write_phylip, 10_000, large)
        for checkout, flags in (
            (here, []),
            *((each, ["--method", "nj"]) for each in (here, *OTHERS)),
        ):
            _command(checkout, small, *flags)
            print(f"{checkout} {' '.join(flags)}: {_command(checkout, large, *flags)}", flush=True)


if __name__ == "__main__":
    OTHERS = []
    if "--checkout" in sys.argv:
        OTHERS = [sys.argv.pop()]
        sys.argv.remove("--checkout")
    run_parts(accuracy, speed, file)
