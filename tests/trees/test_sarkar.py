import pickle
import sys

import mpmath
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import geomlens as gl
from geomlens.embedding.sarkar.directions import spread_directions
from geomlens.io import Outputs

pytestmark = pytest.mark.filterwarnings("ignore:The coordinates need")


def exported_distances(embedding, pairs, folder):
    """Distances by the textbook formula, from the text of the written coordinates."""
    with Outputs() as outputs:
        outputs.table(embedding.to_frame(), folder / "x.csv", index=True)
    cells = pd.read_csv(folder / "x.csv", dtype=str, index_col=0).to_numpy()
    digits, found = sys.get_int_max_str_digits(), []
    sys.set_int_max_str_digits(0)
    with mpmath.workprec(embedding.precision):
        rows = {node: [*map(mpmath.mpf, cells[node])] for node in np.unique(pairs)}
        for first, second in pairs:
            product = 2 * rows[first][0] * rows[second][0] - mpmath.fdot(rows[first], rows[second])
            found.append(float(mpmath.acosh(max(mpmath.mpf(product, prec=80), 1), prec=53)))
    sys.set_int_max_str_digits(digits)
    return np.array(found) / (-embedding.curvatures[0]) ** 0.5


def check(tree, dim, epsilon, folder, most_pairs=150):
    embedding, given = gl.embed_tree(tree, dim=dim, epsilon=epsilon), tree.pairwise()
    found = embedding.pairwise()
    assert (found <= given * (1 + 1e-12)).all() and (found >= given / (1 + epsilon)).all()
    assert embedding.multiplicative_distortion <= 1 + epsilon and embedding.space == f"H{dim}"
    # The nearest and the most distorted pairs are the hardest for coordinates.
    pairs = np.argwhere(np.triu(given > 0))
    lengths, fitted = given[*pairs.T], found[*pairs.T]
    hardest = (np.argsort(key)[: most_pairs // 3] for key in (lengths, -lengths, fitted / lengths))
    pairs = pairs[np.unique(np.concatenate(list(hardest)))]
    exported = exported_distances(embedding, pairs, folder)
    np.testing.assert_allclose(exported, found[*pairs.T], rtol=1e-6)
    return embedding


@pytest.mark.parametrize("seed", range(1, 24, 2))
def test_the_worst_case_holds_in_the_exported_coordinates(tree_metric, seed, tmp_path):
    tree = gl.fit_tree(gl.read(tree_metric(seed), kind="distances")).tree
    check(tree, dim=[2, 3, 5, 30][seed // 2 % 4], epsilon=[0.02, 0.1, 1][seed % 3], folder=tmp_path)


def test_a_phylogeny_and_a_spanning_tree(shared, tmp_path):
    check(gl.read(shared / "data/formats/mp100.nj.nwk"), 2, 0.1, tmp_path)
    graph = nx.from_pandas_edgelist(gl.read(shared / "data/graphs/phd.edges").to_frame())
    tree = gl.read(nx.minimum_spanning_tree(graph), kind="tree")
    assert check(tree, 5, 0.1, tmp_path).precision < check(tree, 2, 0.1, tmp_path).precision


def test_floats_are_given_only_where_they_keep_the_distances(tmp_path):
    star = gl.read(nx.star_graph(3), kind="tree")
    assert check(star, 2, 0.1, tmp_path).coordinates.dtype == np.float64
    with pytest.warns(gl.GeomlensWarning, match="bits"):
        deep = gl.embed_tree(nx.balanced_tree(2, 6))
    assert deep.coordinates.dtype == object
    first, second = pickle.loads(pickle.dumps(deep)).to_poincare()[[-1, -2]]
    # These numbers carry their own precision.
    rooms = (1 - first @ first) * (1 - second @ second)
    distance = np.arccosh(float(1 + 2 * ((first - second) ** 2).sum() / rooms))
    assert distance == pytest.approx(deep.pairwise()[-1, -2] * (-deep.curvatures[0]) ** 0.5)


def test_a_path_of_100000_nodes_and_a_tree_past_the_limit_on_bits():
    path = gl.read(np.c_[np.arange(99_999), np.arange(1, 100_000)], kind="tree")
    with pytest.warns(gl.GeomlensWarning, match="no coordinates"):
        assert gl.embed_tree(path, time_limit=0).distortion < 1e-9
    edges = pd.DataFrame({"source": [0, 1, 1], "target": [1, 2, 3], "length": [1, 1, 1e-9]})
    with pytest.warns(gl.GeomlensWarning, match="no coordinates.*1e-09"):
        steep = gl.embed_tree(edges)
    assert steep.pairwise()[1, 3] == pytest.approx(1e-9)
    with pytest.raises(gl.InputError, match="Raise epsilon"):
        steep.to_frame()


@pytest.mark.parametrize("dim", [2, 3, 4, 10])
@pytest.mark.parametrize("count", [2, 3, 4, 5, 7, 11, 21, 100, 1100])
def test_directions_are_as_far_apart_as_stated(count, dim):
    vectors, angle = spread_directions(count, dim)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1)
    np.testing.assert_allclose(vectors[0], np.eye(dim)[0], atol=1e-12)
    assert pdist(vectors).min() >= 2 * np.sin(angle / 2) - 1e-12 and angle >= 2 * np.pi / count


def test_what_is_no_tree_and_bad_options_are_refused():
    with pytest.raises(gl.InputError, match=r"not a tree.*fit_tree"):
        gl.embed_tree(nx.cycle_graph(5))
    for option, value in (("dim", 1), ("epsilon", 0)):
        with pytest.raises(gl.InputError, match=option):
            gl.embed_tree(nx.path_graph(3), **{option: value})


def test_the_whole_route_is_measured_against_the_data(tmp_path):
    graph = nx.karate_club_graph()
    given = nx.floyd_warshall_numpy(graph, weight=None)
    embedding = gl.embed(list(graph.edges), via="tree", dim=3, epsilon=1)
    order = np.array(embedding.names)
    errors = embedding.pairwise() / (given[np.ix_(order, order)] + np.eye(34)) - 1 + np.eye(34)
    assert embedding.distortion == pytest.approx(np.abs(errors).sum() / (34 * 33))
    assert embedding.space == "H3" and embedding.distortion < 0.2

    embedding.save(tmp_path / "tree.json")
    again = gl.load_embedding(tmp_path / "tree.json")
    np.testing.assert_array_equal(again.pairwise(), embedding.pairwise())
    assert again.precision > 53 and (again.coordinates == embedding.coordinates).all()
    assert (again.to_poincare(again.to_frame()) == embedding.to_poincare()).all()
    for options in ({"space": "E2"}, {"dim": "auto"}, {"preserve": "neighbors"}, {"via": "x"}):
        with pytest.raises(gl.InputError, match="via"):
            gl.embed(graph, **{"via": "tree"} | options)
