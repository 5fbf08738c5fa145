"""The experiments of Weber (2020) again, beside the verdict and the space that embeds best.

    python benchmarks/growth_paper.py DATA [--nodes 1000] [--draws 10] [--fitted 1] [--only WORD]

DATA has the public data in graphs/ and distances/. The paper gives no parameters for its random
graphs, so those here are choices. E, S and H stand for Euclidean, spherical and hyperbolic.
"""

import argparse
import math
import warnings
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import geomlens as gl

RADII = (3, 4, 5, 10)
# A curved space that is nearly flat matches the flat one, so it has to do better than this.
NEAR_TIE = 0.97


def generated(n, draws):
    """Yield a name, the paper's answer and the graphs."""
    side, connected, seeds = round(n**0.5), math.log(n) / n, range(draws)
    yield "Cycle", "S", [nx.cycle_graph(n)]
    yield "Lattice", "E", [nx.grid_2d_graph(side, side)]
    yield "Ternary tree", "H", [nx.full_rary_tree(3, n)]
    for name, answer, p in (
        ("0.8 / n", "not H", 0.8 / n),
        ("1.2 / n", "not stated", 1.2 / n),
        ("0.8 ln n / n", "H", 0.8 * connected),
        ("1.2 ln n / n", "H", 1.2 * connected),
    ):
        yield f"Random, p = {name}", answer, [nx.fast_gnp_random_graph(n, p, s) for s in seeds]
    yield "Small world, k = 6, p = 0.1", "H", [nx.watts_strogatz_graph(n, 6, 0.1, s) for s in seeds]
    for m, answer in ((1, "E"), (2, "H"), (4, "H")):
        yield f"Attachment, m = {m}", answer, [nx.barabasi_albert_graph(n, m, s) for s in seeds]


def mesh(file):
    """The edges of a Wavefront file of triangles, with their lengths."""
    rows = [line.split() for line in file.read_text().splitlines()]
    corners = np.array([row[1:4] for row in rows if row[:1] == ["v"]], float)
    faces = np.array([row[1:4] for row in rows if row[:1] == ["f"]], int) - 1
    first, second = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    lengths = np.linalg.norm(corners[first] - corners[second], axis=1)
    return pd.DataFrame({"source": first, "target": second, "length": lengths})


def public(folder):
    graphs = folder / "graphs"
    yield "usca312", "S", [folder / "distances/usca312.txt"]
    for name in ("phd", "power", "facebook", "diseasome", "yeast"):
        yield name, "H", [graphs / f"{name}.edges"]
    yield "CA-CondMat", "H", [graphs / "CA-CondMat.txt.gz"]
    yield "bible", "H", [gl.read(graphs / "bible.csv", weights="ignore")]
    yield "bible, lengths 1 / count", "H", [gl.read(graphs / "bible.csv", weights="similarity")]
    yield "bunny", "S", [gl.read(mesh(graphs / "bunny.obj"), weights="ignore")]
    yield "bunny, lengths", "S", [mesh(graphs / "bunny.obj")]


def tally(answers):
    counts = Counter(answer[0].upper() for answer in answers).most_common()
    return counts[0][0] if len(counts) == 1 else ", ".join(f"{a} {count}" for a, count in counts)


def row(graphs, dim, fitted):
    graphs = [gl.read(graph) for graph in graphs]
    scores = [gl.growth_score(graph, radius=RADII).radii for graph in graphs]
    cells = [f"{np.mean([table.score[3] for table in scores]):.2f}"]
    cells += [tally(table.geometry[radius] for table in scores) for radius in RADII]
    verdicts = tally(gl.diagnose(graph).geometry or "?" for graph in graphs[:fitted])
    cells.append(verdicts.replace("?", "none"))
    spaces = [f"{kind}{dim}" for kind in "ESH"]
    errors = np.array(
        [
            [gl.embed(graph, space=space, components="largest").distortion for space in spaces]
            for graph in graphs[:fitted]
        ]
    )
    cells.append(tally("ESH"[best] for best in (errors * [NEAR_TIE, 1, 1]).argmin(axis=1)))
    return [*cells, " / ".join(f"{100 * error:.1f}" for error in errors.mean(axis=0))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with distances/ and graphs/")
    parser.add_argument("--nodes", type=int, default=1000, help="of each generated graph")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--fitted", type=int, help="diagnose and embed only this many draws")
    parser.add_argument("--dim", type=int, default=10)
    parser.add_argument("--only", default="", help="a word in the names of the rows to run")
    options = parser.parse_args()
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    titles = ["Graph", "Paper", "Score, R = 3", *(f"R = {radius}" for radius in RADII)]
    titles += ["Verdict", "Embeds best", "Distortion in E / S / H, %"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for name, answer, graphs in (*generated(options.nodes, options.draws), *public(options.data)):
        if options.only in name:
            cells = row(graphs, options.dim, options.fitted)
            print(f"| {' | '.join([name, answer, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
