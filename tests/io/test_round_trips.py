"""Seeded round trips of trees, arrays of points and saved embeddings."""

import random
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

PIECES = [*"ab_07.-+=é'\"()[]:;,#\\", "a b", "e5", "NA"]


def random_names(count, rng):
    names = {}
    while len(names) < count:
        names["".join(rng.choices(PIECES, k=rng.randint(1, 3)))] = None
    return tuple(names)


def random_tree(seed):
    rng = random.Random(seed)
    names, unit = random_names(rng.randint(2, 9), rng), 10.0 ** rng.randint(-20, 20)
    graph = nx.empty_graph(names)
    for node in range(1, len(names)):
        graph.add_edge(names[node], rng.choice(names[:node]), length=unit * rng.uniform(0.5, 2))
    return graph


@pytest.mark.parametrize("ending", ["nwk", "nwk.gz", "txt"])
def test_a_written_tree_has_the_same_paths(tmp_path, ending):
    for seed in range(40):
        graph = random_tree(seed)
        gl.write(gl.read(graph, kind="tree"), tmp_path / f"a.{ending}")
        back = gl.read(tmp_path / f"a.{ending}")
        assert sorted(back.names) == sorted(graph)
        for first, row in nx.all_pairs_dijkstra_path_length(graph, weight="length"):
            found = [back.distance(first, second) for second in row]
            np.testing.assert_allclose(found, list(row.values()), rtol=1e-13)


@pytest.mark.parametrize("ending", ["npy", "npy.gz"])
def test_points_in_an_array_come_back_exactly(tmp_path, ending):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        cloud = rng.normal(size=rng.integers(2, 7, 2)) * 10.0 ** rng.integers(-30, 30)
        gl.write(gl.read(cloud, kind="points"), tmp_path / f"a.{ending}")
        back = gl.read(tmp_path / f"a.{ending}", kind="points")
        np.testing.assert_array_equal(back.coordinates, cloud)


@pytest.mark.parametrize("ending", ["json", "json.gz"])
def test_a_saved_embedding_comes_back_exactly(tmp_path, ending):
    for seed in range(8):
        graph = random_tree(seed)
        if seed % 2:
            made = gl.embed_tree(gl.read(graph, kind="tree"), epsilon=[0.5, 0.01][seed // 4])
        else:
            made = gl.embed(gl.read(graph), space=["E3", "S2", "H2", "H2xS1"][seed // 2])
            made = replace(made, names=(7, 0.5, ("a", 1), None, *made.names)[: len(graph)])
        made.save(tmp_path / f"a.{ending}")
        back = gl.load_embedding(tmp_path / f"a.{ending}")
        assert back.names == made.names and back.to_dict() == made.to_dict()
        np.testing.assert_array_equal(back.coordinates, made.coordinates)
