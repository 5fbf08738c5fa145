"""Trees for a complete graph, a cycle and a tree: directly, and through the nearest tree metric."""

import re

import networkx as nx
import numpy as np

import geomlens as gl

GRAPHS = {
    "The complete graph on 8 nodes": nx.complete_graph(8),
    "A cycle of 8 nodes": nx.cycle_graph(8),
    "A binary tree of 7 nodes": nx.balanced_tree(2, 2),
}


def shortened(newick):
    return re.sub(r":([\d.e-]+)", lambda length: f":{float(length[1]):.3g}", newick)


for title, graph in GRAPHS.items():
    distances = gl.read(nx.floyd_warshall_numpy(graph), kind="distances")
    routes = {
        "directly": distances,
        "through the nearest tree metric": gl.nearest_hyperbolic(distances).distances,
    }
    print(title)
    for route, metric in routes.items():
        fit = gl.fit_tree(metric, method="treerep", refit=False)
        error = np.linalg.norm(fit.pairwise() - distances.matrix) / np.sqrt(2)
        print(f"  TreeRep {route}: the 2-norm of the error is {error:.2f}")
        print(f"    {shortened(fit.to_newick())}")
