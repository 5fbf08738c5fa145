"""`cluster` on signed networks and pixel grids: its gap to the bound, and its cost beside peers.

    pip install bioimage-cpp chszlablib igraph scikit-image
    python benchmarks/clustering.py DATA gaps
    python benchmarks/clustering.py DATA gaps --only slashdot --seconds 300
    python benchmarks/clustering.py DATA peers

DATA holds signed/, with rows of source, target and a whole-number score. All programs get the same
summed scores, and one function prices their labels. Times leave out reading, compiling, and
building each peer's own graph. The grids and the hub are generated.
"""

import argparse
import random
from pathlib import Path

import networkx as nx
import numpy as np

import geomlens as gl
from geomlens.cli.rehearsals import rehearse
from geomlens.io.signed import load_signed
from measure import clocked

NETWORKS = {
    "highlandtribes": "highlandtribes.csv",
    "congress": "congress.csv",
    "bitcoinotc": "bitcoinotc.csv",
    "wikielections": "wikielections.csv",
    "slashdot": "soc-sign-Slashdot090221.txt.gz",
    "epinions": "soc-sign-epinions.txt.gz",
}
#: For each kind of pair: how many pixels apart its ends are, and the color distance that scores 0.
GRIDS = {"grid": [(1, 3)], "far-grid": [(1, 3), (5, 9)]}
LIMITS = 1, 3, 10


def pixel_grid(kinds):
    from skimage import color, data, filters

    image = color.rgb2lab(filters.gaussian(data.astronaut(), 0.7, channel_axis=-1))
    colors, pixels = image.reshape(-1, 3), np.arange(image.size // 3).reshape(image.shape[:2])
    parts = []
    for step, neutral in kinds:
        first = np.append(pixels[:, :-step], pixels[:-step])
        second = np.append(pixels[:, step:], pixels[step:])
        distances = np.linalg.norm(colors[first] - colors[second], axis=1)
        parts.append((first, second, np.round(100 * np.log((neutral + 0.5) / (distances + 0.5)))))
    first, second, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((second, first))
    order = order[scores[order] != 0]
    return gl.SignedGraph(
        names=tuple(range(pixels.size)),
        sources=first[order].astype(np.int32),
        targets=second[order].astype(np.int32),
        scores=scores[order],
    )


def signed_graph(name, folder):
    if name == "hub":
        return load_signed(nx.star_graph(10_000), missing="negative")
    if name in GRIDS:
        return pixel_grid(GRIDS[name])
    return load_signed(folder / "signed" / NETWORKS[name])


def price(signed, labels):
    labels = np.asarray(labels)
    apart = labels[signed.sources] != labels[signed.targets]
    return signed.scores[apart].clip(min=0).sum() - signed.scores[~apart].clip(max=0).sum()


def peers_of(signed):
    """Each peer as a function that returns labels."""
    import chszlablib
    import igraph
    from bioimage_cpp.graph import UndirectedGraph, multicut

    scored = signed.scores != 0
    pairs, scores = np.column_stack([signed.sources, signed.targets])[scored], signed.scores[scored]
    edges = UndirectedGraph.from_edges(len(signed), pairs.astype(np.uint64))
    rows = list(zip(*pairs.T.tolist(), scores.astype(int).tolist(), strict=True))
    for_scc = chszlablib.Graph.from_edge_list(rows, num_nodes=len(signed))
    for_leiden = igraph.Graph(len(signed), pairs)
    random.seed(0)

    def solved(*solvers):
        chain = multicut.ChainedMulticutSolvers([solver() for solver in solvers])
        return chain.optimize(multicut.MulticutObjective(edges, scores))

    return {
        "GAEC": lambda: solved(multicut.GreedyAdditiveMulticut),
        "GAEC + KL": lambda: solved(multicut.GreedyAdditiveMulticut, multicut.KernighanLinMulticut),
        "SCC": lambda: chszlablib.Decomposition.correlation_clustering(for_scc, seed=0).assignment,
        "Leiden": lambda: for_leiden.community_leiden("CPM", scores, 0, n_iterations=-1).membership,
    }


def gaps(options):
    print("| Input | Pairs | Cost | Lower bound | Gap | Seconds | CPU seconds |")
    for name in options.only or [*NETWORKS, "hub"]:
        signed = signed_graph(name, options.data)
        settings = {"time_limit": options.seconds, "threads": options.threads, "seed": options.seed}
        result, seconds, cpu = clocked(gl.cluster, signed, **settings)
        gap = "optimal" if result.optimal else f"{1 - result.lower_bound / result.cost:.3%}"
        print(
            f"| {name} | {len(signed.scores):,} | {result.cost:,.0f} | {result.lower_bound:,.0f} "
            f"| {gap} | {seconds:.2f} | {cpu:.1f} |",
            flush=True,
        )


def peers(options):
    print("| Input | Program | Cost | Seconds | CPU seconds |")
    for name in options.only or [*GRIDS, "slashdot", "epinions"]:
        signed = signed_graph(name, options.data)
        programs = {
            peer: call for peer, call in peers_of(signed).items() if peer not in options.without
        }
        for limit in LIMITS:
            settings = {"time_limit": limit, "threads": options.threads, "seed": options.seed}
            programs[f"geomlens, {limit} s"] = lambda graph=signed, settings=settings: (
                gl.cluster(graph, **settings).labels
            )
        for program, call in programs.items():
            labels, seconds, cpu = clocked(call)
            cost = price(signed, labels)
            print(f"| {name} | {program} | {cost:,.0f} | {seconds:.2f} | {cpu:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with signed/")
    parser.add_argument("part", choices=["gaps", "peers"])
    parser.add_argument("--only", nargs="+", choices=[*NETWORKS, *GRIDS, "hub"])
    parser.add_argument("--without", nargs="+", default=[], help="peers to leave out")
    parser.add_argument("--seconds", type=float, help="the time limit for gaps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    rehearse("clustering")
    {"gaps": gaps, "peers": peers}[options.part](options)


if __name__ == "__main__":
    main()
