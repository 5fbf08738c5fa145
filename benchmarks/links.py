"""Link prediction on hidden edges, beside other methods.

    python benchmarks/links.py public DATA [NAME ...]   five splits of each public graph
    python benchmarks/links.py kinds DATA [NAME ...]    larger, directed and two-mode graphs
    python benchmarks/links.py hits DATA [NAME ...]     the stated number of real links
    python benchmarks/links.py plane DATA               H2 alone
    python benchmarks/links.py models DATA              generated and rewired graphs
    python benchmarks/links.py large [NODES]            the 100 likeliest links of a large graph
    python benchmarks/links.py allocation [NODES]       resource allocation's 100 there

A tenth of the edges are hidden, and ranked by scikit-learn's measures against all non-edges among
the nodes that keep an edge. DATA is a folder that holds the files named below, at any depth.
"""

import resource
import sys
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.sparse import csr_array, diags_array, triu
from sklearn.metrics import average_precision_score, roc_auc_score

import geomlens as gl
from link_models import drawn_edges, large_hyperbolic_graph, model_probabilities
from link_splits import KINDS, damped_paths, ease, split_of
from measure import clocked, megabytes

GRAPHS = ("celegans.edges", "USAir97.net", "diseasome.edges", "cora.edges", "airport.edges")
SPLITS = 5


def edges_of(folder, name):
    graph = gl.read(next(Path(folder).rglob(name)), weights="ignore")
    return np.column_stack([graph.sources, graph.targets])


def matrix_of(edges, size):
    half = csr_array((np.ones(len(edges)), edges.T), (size, size))
    return half + half.T


def split(edges, seed):
    return np.split(np.random.default_rng(seed).permutation(edges), [len(edges) // 10])


def trial(edges, seed):
    """The edges that are left, the pairs to rank, their labels, and resource allocation."""
    (hidden, seen), size = split(edges, seed), edges.max() + 1
    matrix = matrix_of(seen, size)
    degrees = matrix.sum(axis=1)
    first, second = np.nonzero(np.triu(np.outer(degrees, degrees) * (matrix.toarray() == 0), 1))
    allocation = (matrix @ diags_array(1 / np.maximum(degrees, 1)) @ matrix).toarray()
    labels = matrix_of(hidden, size).toarray()[first, second]
    return seen, np.column_stack([first, second]), labels, allocation[first, second].round(9)


def figures(labels, scores, weights=None):
    measures = roc_auc_score, average_precision_score
    return tuple(measure(labels, scores, sample_weight=weights) for measure in measures)


def public(folder, *names):
    print("| Graph | Resource allocation | `predict_links` | Spaces | Seconds (CPU), slowest |")
    for name in names or GRAPHS:
        edges, rows, spaces, times = edges_of(folder, name), [], set(), []
        for seed in range(SPLITS):
            seen, pairs, labels, allocation = trial(edges, seed)
            result, *spent = clocked(gl.predict_links, gl.read(seen, kind="graph"), pairs)
            rows.append(figures(labels, allocation) + figures(labels, result.links["probability"]))
            spaces.add(result.space)
            times.append(spent)
        cells = "{:.3f} / {:.3f} | {:.3f} / {:.3f}".format(*np.mean(rows, axis=0))
        spent = "{:.1f} ({:.1f})".format(*np.max(times, axis=0))
        print(f"| {name} | {cells} | {', '.join(sorted(spaces))} | {spent} |", flush=True)


def kinds(folder, *names):
    print("| Graph | L3 | EASE | `predict_links` | Seconds (CPU), slowest |")
    for name in names or KINDS:
        rows, times = [], []
        for seed in range(SPLITS):
            split = split_of(folder, name, seed)
            result, *spent = clocked(split.predict, split.pairs)
            scores = [peer(split.matrix)[*split.pairs.T] for peer in (damped_paths, ease)]
            scores.append(result.links["probability"])
            rows.append([figures(split.hidden, each, split.weights) for each in scores])
            times.append(spent)
            print(f"Split {seed}: {np.round(rows[-1], 3).tolist()} in {spent[0]:.1f} s", flush=True)
        cells = " | ".join("{:.3f} / {:.3f}".format(*cell) for cell in np.mean(rows, axis=0))
        spent = "{:.1f} ({:.1f})".format(*np.max(times, axis=0))
        print(f"| {name} | {cells} | {spent} |", flush=True)


def hits(folder, *names):
    for name in names or KINDS:
        for seed in range(SPLITS):
            split = split_of(folder, name, seed)
            result, wanted = split.predict(), set(map(tuple, split.pairs[split.hidden].tolist()))
            ends = result.links[["source", "target"]].map(lambda end: int(str(end).split(":")[-1]))
            listed = np.sort(ends) if split.kind == "undirected" else ends.to_numpy()
            real = len(wanted & set(map(tuple, listed.tolist())))
            said = f"{result.expected_hits:.0f} {result.expected_hits_range}"
            print(f"{name}: expected {said}, and {real} were real.", flush=True)


def plane(folder):
    print("| Graph | `embed`, by distance | Seconds | `predict_links` | Seconds |")
    for name in GRAPHS[:2]:
        edges, rows = edges_of(folder, name), []
        for seed in range(SPLITS):
            seen, pairs, labels, _ = trial(edges, seed)
            graph = gl.read(seen, kind="graph")
            fit, fitting, _ = clocked(gl.embed, graph, space="H2", preserve="links")
            result, predicting, _ = clocked(gl.predict_links, graph, pairs, space="H2")
            alone, blended = -fit.distances(pairs).clip(max=1e9), result.links["probability"]
            rows.append((*figures(labels, alone), fitting, *figures(labels, blended), predicting))
        cells = "{:.3f} / {:.3f} | {:.2f} | {:.3f} / {:.3f} | {:.2f}".format(*np.mean(rows, axis=0))
        print(f"| {name} | {cells} |", flush=True)


def models(folder):
    size, bins = 1000, [0, 0.003, 0.03, 0.1, 0.3, 0.6, 1]
    for letter in "ESH":
        rng = np.random.default_rng(0)
        truth = model_probabilities(letter, size, 0.5, 12, rng)
        edges = drawn_edges(truth, size, rng)
        everyone = np.column_stack(np.triu_indices(size, 1))
        result = gl.predict_links(matrix_of(edges, size), everyone)
        said = result.links["probability"].to_numpy()
        which = np.digitize(said, bins)
        print(f"Drawn in {letter}2: chose {result.space}, tied with {result.ties}.")
        print(result.held_out["auc"].round(4).to_dict())
        means = [(said[which == at].mean(), truth[which == at].mean()) for at in set(which)]
        print("Stated and true:", ", ".join(f"{own:.2g} / {true:.2g}" for own, true in means))
    for temperature in (0.3, 0.5, 0.7):
        edges = drawn_edges(model_probabilities("H", size, temperature, 12, rng), size, rng)
        fit = gl.embed(matrix_of(edges, size), space="H2", preserve="links")
        print(f"Temperature {temperature}: found {fit.temperature:.2f}.")
    for seed in range(3):
        graph = nx.Graph(edges_of(folder, GRAPHS[0]).tolist())
        nx.double_edge_swap(graph, 10 * len(graph.edges), max_tries=10**6, seed=seed)
        print("Rewired celegans:", str(gl.predict_links(graph)).splitlines()[2], flush=True)


def large_split(size):
    hidden, seen = split(large_hyperbolic_graph(size, 23, 0.5, 0), 0)
    return matrix_of(seen, size), matrix_of(hidden, size)


def large(size=100_000):
    matrix, wanted = large_split(size := int(size))
    result, seconds, cpu = clocked(gl.predict_links, matrix)
    peak = megabytes(resource.getrusage(resource.RUSAGE_SELF)) / 1000
    spent = f"{seconds:.0f} s ({cpu:.0f} CPU), {peak:.2f} GB"
    print(f"{size:,} nodes, {matrix.nnz // 2:,} edges: {spent}")
    print(result, *result.notes, sep="\n")
    ends = [result.links[end].to_numpy(int) for end in ("source", "target")]
    print(f"Hidden edges among the 100 likeliest: {wanted[*ends].sum():.0f}", flush=True)


def allocation(size=100_000):
    matrix, wanted = large_split(size := int(size))
    shares, best = diags_array(1 / np.maximum(matrix.sum(axis=1), 1)) @ matrix, []
    for start in range(0, size, 1000):
        rows = matrix[start : start + 1000]
        scores = rows @ shares
        scores = triu(scores - scores * rows, start + 1, format="coo")
        top = np.argpartition(scores.data, -100)[-100:]
        best += zip(scores.data[top], start + scores.row[top], scores.col[top], strict=True)
    found = sum(wanted[first, second] for _, first, second in sorted(best)[-100:])
    print(f"Among resource allocation's 100: {found:.0f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    # Loading or compiling the kernels is not timed.
    gl.predict_links(nx.karate_club_graph(), space="H2").embedding  # noqa: B018
    parts = public, kinds, hits, plane, models, large, allocation
    {each.__name__: each for each in parts}[sys.argv[1]](*sys.argv[2:])
