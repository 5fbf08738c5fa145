import networkx as nx
import numpy as np
import pandas as pd
import pytest

import geomlens as gl
from model_spaces import ball_distances


def taxonomy(size, second_parents=0):
    """Arcs from child to parent."""
    rng = np.random.default_rng(size)
    graph = nx.DiGraph((node, int(rng.integers(node))) for node in range(1, size))
    graph.add_edges_from(
        (node, int(rng.integers(node))) for node in rng.integers(2, size, second_parents).tolist()
    )
    return graph


def embed(data, **options):
    return gl.embed(data, preserve="hierarchy", **options)


def brute_force(graph, fit):
    distances, precisions, ranks = ball_distances(fit.to_poincare(), *fit.curvatures), [], []
    place = {name: at for at, name in enumerate(fit.names)}
    for name in graph:
        if above := [place[each] for each in nx.descendants(graph, name)]:
            row = distances[place[name]]
            nearer = (np.delete(row, [place[name], *above])[:, None] <= np.sort(row[above])).sum(
                axis=0
            )
            hits = np.arange(1, len(above) + 1)
            precisions.append(np.mean(hits / (hits + nearer)))
            ranks += list(nearer + 1)
            assert (fit.coordinates[above, 0] < fit.coordinates[place[name], 0]).all()
    return np.mean(precisions), np.mean(ranks)


@pytest.mark.parametrize(
    ("space", "second_parents", "least"), [("H2", 0, 0.95), ("H2", 60, 0.6), ("H5", 60, 0.97)]
)
def test_ancestors_are_nearest_and_nearer_the_origin(space, second_parents, least):
    graph = taxonomy(200, second_parents)
    fit = embed(graph, space=space)
    assert (fit.mean_average_precision, fit.mean_rank) == pytest.approx(
        brute_force(graph, fit), rel=1e-3
    )
    assert fit.mean_average_precision > least and fit.ancestors_inside == 1


def test_a_dag_its_closure_and_its_reverse_give_the_same_on_any_threads(tmp_path):
    graph = taxonomy(80, 10)
    fit = embed(graph, dim=3, threads=1)
    closure = embed(nx.transitive_closure_dag(graph), dim=3, threads=3)
    reverse = embed(gl.read(graph.reverse()), dim=3, parents_first=True)
    assert np.array_equal(fit.coordinates, closure.coordinates)
    assert np.array_equal(fit.coordinates, reverse.coordinates)
    fit.save(tmp_path / "fit.json")
    assert str(gl.load_embedding(tmp_path / "fit.json")) == str(fit)
    with pytest.raises(gl.InputError, match="parents_first=True if"):
        embed(graph.reverse())


@pytest.mark.parametrize("closed", [False, True])
def test_rows_run_in_the_direction_in_which_each_node_has_one_parent(closed):
    downward = nx.bfs_tree(nx.random_labeled_tree(30, seed=1), 0)
    downward = nx.transitive_closure_dag(downward) if closed else downward
    for rows in (downward, downward.reverse()):
        assert embed(rows).to_frame()["x0"].idxmin() == 0
    assert embed(downward, parents_first=False).to_frame()["x0"].idxmax() == 0


def test_forests_chains_and_newick_trees_are_hierarchies(tmp_path):
    forest = nx.disjoint_union_all([taxonomy(30), taxonomy(20), nx.empty_graph(2, nx.DiGraph)])
    assert brute_force(forest, fit := embed(forest, dim=4))[0] > 0.99 and len(fit.names) == 52
    assert embed(forest, components="largest").left_out == tuple(range(30, 52))
    chain = nx.path_graph(120, nx.DiGraph)
    assert brute_force(chain, embed(chain))[0] > 0.9
    (tmp_path / "tree.nwk").write_text("((a:1,b:1):1,(c:1,d:1):2,e:1);")
    fit = embed(tmp_path / "tree.nwk")
    assert fit.names[:5] == tuple("abcde") and len(fit.names) == 8 and fit.mean_rank == 1


@pytest.mark.parametrize("seed", range(3))
def test_leaves_along_a_chain_stay_in_order_in_the_plane(seed):
    caterpillar = nx.path_graph(40, nx.DiGraph)
    caterpillar.add_edges_from((40 + node, node) for node in range(40))
    assert brute_force(caterpillar, embed(caterpillar, space="H2", seed=seed))[0] > 0.97


def test_the_mammals_are_ranked_better_than_published(shared):
    fit = embed(shared / "data/graphs/mammal_closure.csv", space="H5")
    assert fit.mean_average_precision > 0.99 and fit.mean_rank < 1.05


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([("x", "a"), ("a", "b"), ("b", "c"), ("c", "a")], {}, "a -> b -> c -> a"),
        ([("a", "b"), ("b", "a"), ("c", "a")], {}, "a -> b -> a"),
        (nx.path_graph(4), {}, "undirected"),
        (nx.path_graph(20_000, nx.DiGraph), {}, "19,999 levels deep"),
        (taxonomy(9), {"space": "E2"}, "one hyperbolic space"),
        (np.random.default_rng(0).random((9, 5)), {}, "from child to parent"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(gl.InputError, match=message):
        embed(data, **options)


def test_titles_say_which_end_is_the_parent():
    rows = [("animal", "dog"), ("animal", "cat"), ("dog", "pug")]
    frame = pd.DataFrame(rows, columns=["parent_id", "id"])
    for data, options in (
        (frame, {}),
        (gl.read(frame), {"parents_first": True}),
        (frame[["id", "parent_id"]], {}),
    ):
        assert embed(data, **options).to_frame()["x0"].idxmin() == "animal"
    with pytest.raises(gl.InputError, match="starts with the child"):
        embed(frame[["id", "parent_id"]], parents_first=True)
