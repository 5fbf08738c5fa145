import networkx as nx
import numpy as np
import pytest


@pytest.fixture
def tree_metric():
    """Distances in a random weighted tree, between some of its nodes, of which some repeat."""

    def make(seed):
        rng = np.random.default_rng(seed)
        size = int(rng.integers(3, 60))
        shapes = nx.star_graph(size), nx.path_graph(size), nx.random_labeled_tree(size, seed=seed)
        tree = shapes[min(seed % 5, 2)]
        for _, _, edge in tree.edges(data=True):
            edge["weight"] = rng.integers(1, 3) if seed % 2 else rng.lognormal(sigma=2)
        tips = [node for node, degree in tree.degree if degree == 1]
        others = rng.choice(len(tree), rng.integers(0, size) * (seed % 3))
        points = rng.permutation([*tips, *others])
        paths = nx.floyd_warshall_numpy(tree, range(len(tree)))[np.ix_(points, points)]
        return np.minimum(paths, paths.T) * rng.choice([1e-6, 1, 1e6])

    return make


@pytest.fixture
def paths():
    """The distances between a tree's points, as NetworkX finds them."""

    def find(tree):
        graph = tree.to_networkx()
        assert nx.is_tree(graph)
        rows = (nx.shortest_path_length(graph, name, weight="length") for name in tree.names)
        return np.array([[row[name] for name in tree.names] for row in rows])

    return find
