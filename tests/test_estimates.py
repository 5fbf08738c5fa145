"""Jobs that cannot fit are refused before they allocate, and the advice that they give works."""

import gzip
import tracemalloc
from functools import partial

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.runtime import limits, memory

MB = 10**6
pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


@pytest.fixture
def leave(monkeypatch):
    """Say how many bytes are free, since the size of the test process is anyone's guess."""

    def set_room(free):
        monkeypatch.setattr(limits, "room", lambda: memory.Room(free, "the test allows"))

    return set_room


def points(count, columns=3, **options):
    return gl.read(np.random.default_rng(0).random((count, columns)), kind="points", **options)


def matrix(count):
    distances = squareform(pdist(points(count).coordinates))
    return gl.Distances(names=tuple(range(count)), matrix=distances)


def graph(nodes, links=3):
    later = np.repeat(np.arange(1, nodes), links)
    return gl.read(np.column_stack([later, np.random.default_rng(0).integers(later)]), kind="graph")


def two_hubs(spokes):
    edges = [(0, 1)] + [(0, -k) for k in range(1, spokes)] + [(-k, k + 1) for k in range(1, spokes)]
    edges += [(1, k + 1) for k in range(1, spokes)]
    return gl.read([(str(a), str(b), 1.5) for a, b in edges], kind="graph", weights="length")


def star(tips):
    parents = np.array([tips] * tips + [-1], np.int32)
    return gl.Tree(names=tuple(range(tips)), parents=parents, lengths=np.ones(tips + 1))


def traced(call):
    """The most bytes that a call holds in arrays and objects."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def learn(data):
    return gl.learn_mahalanobis(data, classes=np.arange(len(data)) % 2)


@pytest.mark.parametrize(
    ("job", "make", "work"),
    [
        (gl.inspect, partial(points, 20_000), "Joining each of 20,000 points"),
        (gl.inspect, partial(points, 2000, neighbors=0), "A matrix of 2,000 points"),
        (gl.inspect, partial(matrix, 1000), "Checking 1,000 points"),
        (gl.forman_ricci, partial(matrix, 1000), "Joining each of 1,000 points"),
        (gl.forman_ricci, partial(graph, 30_000), "Forman curvature"),
        (gl.ollivier_ricci, partial(graph, 30_000), "Ollivier curvature"),
        (gl.ollivier_ricci, partial(two_hubs, 500), "Ollivier curvature with lengths"),
        (gl.growth_score, partial(graph, 30_000), "The growth score"),
        (gl.gromov_delta, partial(graph, 30_000), "Gromov's delta"),
        (gl.regularize, partial(graph, 30_000), "The 3-regular form"),
        (gl.embed, partial(graph, 3000), "Embedding 3,000 points"),
        (partial(gl.embed, pair_weights={(0, 1): 2}), partial(graph, 3000), "A table of pair_w"),
        (partial(gl.embed, via="tree"), partial(graph, 3000), "Fitting a tree"),
        (gl.embed_tree, partial(star, 30_000), "Embedding a tree"),
        (gl.fit_tree, partial(graph, 3000), "Fitting a tree"),
        (gl.nearest_hyperbolic, partial(graph, 3000), "The nearest hyperbolic metric"),
        (gl.analyze, partial(graph, 3000), "Analyzing 3,000 points"),
        (gl.Tree.pairwise, partial(star, 3000), "A matrix of 3,000 points"),
        (learn, partial(points, 10, 1000), "Learning a metric"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_job_that_cannot_fit_is_refused(leave, job, make, work):
    data = make()
    leave(5 * MB)
    with pytest.raises(gl.InputError, match=f"^{work}.* needs about .* than the test allows"):
        job(data)


@pytest.mark.parametrize(
    ("job", "make"),
    [
        (partial(gl.inspect, threads=1), partial(points, 20_000)),
        (partial(gl.forman_ricci, threads=1), partial(matrix, 1500)),
        (gl.regularize, partial(graph, 20_000)),
        (gl.Tree.pairwise, partial(star, 1000)),
    ],
)
def test_an_estimate_is_near_what_the_job_allocates(leave, job, make):
    job(make())
    peak, data = traced(partial(job, make())), make()
    leave(1.5 * peak)
    job(data)
    leave(0.9 * peak)
    with pytest.raises(gl.InputError, match="needs about"):
        job(data)


@pytest.mark.parametrize(
    ("free", "advice", "refused", "followed"),
    [
        (
            10,
            "neighbors=15",
            lambda: gl.inspect(points(2000, neighbors=0)),
            lambda: gl.inspect(points(2000, neighbors=15)),
        ),
        (
            10,
            "neighbors=5",
            lambda: gl.inspect(points(10_000)),
            lambda: gl.inspect(points(10_000, neighbors=5)),
        ),
        (
            26,
            "Give threads=1",
            lambda: gl.forman_ricci(matrix(3000), threads=2),
            lambda: gl.forman_ricci(matrix(3000), threads=1),
        ),
        (
            5,
            'weights="ignore"',
            lambda: gl.ollivier_ricci(two_hubs(500)),
            lambda: gl.ollivier_ricci(gl.read(two_hubs(500), weights="ignore")),
        ),
        (
            4,
            "Embed in 10 dimensions",
            lambda: gl.embed(graph(100), space="E900", threads=1),
            lambda: gl.embed(graph(100), space="E10", threads=1),
        ),
        (
            500,
            'Use method="treerep"',
            lambda: gl.fit_tree(graph(7000), method="nj", threads=1),
            lambda: gl.fit_tree(graph(7000), method="treerep", threads=1, time_limit=0),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_advice_works_in_the_same_room(leave, free, advice, refused, followed):
    leave(free * MB)
    with pytest.raises(gl.InputError, match=advice):
        refused()
    followed()


def test_advice_that_would_not_fit_either_is_not_given(leave):
    data = points(20_000)
    leave(2 * MB)
    with pytest.raises(gl.InputError, match=r"allows\. Use a part of the data"):
        gl.inspect(data)


def test_a_saved_embedding_that_cannot_fit_is_refused(leave, tmp_path):
    (tmp_path / "fit.json.gz").write_bytes(gzip.compress(b" " * (10 * MB)))
    leave(5 * MB)
    with pytest.raises(gl.InputError, match="needs about"):
        gl.load_embedding(tmp_path / "fit.json.gz")


def test_delta_without_room_for_its_table_gives_bounds_and_says_why(leave):
    cycle = gl.read(nx.cycle_graph(1001))
    exact = gl.gromov_delta(cycle)
    leave(2 * MB)
    bounded = gl.gromov_delta(cycle)
    assert exact.exact and not bounded.exact and bounded.lower <= exact.lower <= bounded.upper
    assert "MB of memory" in bounded.notes[0]


SAVERS = {
    "edges.csv": lambda path: gl.write(graph(20_000), path),
    "edges.csv.gz": lambda path: gl.write(graph(20_000), path),
    "line.csv.gz": lambda path: path.write_bytes(gzip.compress(b"1," * 200_000)),
    "commas.csv": lambda path: path.write_text(",\n" * 200_000),
    "matrix.phy": lambda path: path.write_text("900\na 0 1\nb 1 0\n"),
    "matrix.npy": lambda path: np.save(path, np.ones((700, 700))),
    "matrix.npz": lambda path: np.savez_compressed(path, np.ones((700, 700))),
    "matrix.mat": lambda path: scipy.io.savemat(path, {"x": np.ones((700, 700))}, True),
    "graph.mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.eye(30_000, k=1)),
    "graph.net": lambda path: path.write_text("*Vertices 900000\n*Edges\n1 2\n"),
    "graph.graphml": lambda path: nx.write_graphml(nx.path_graph(3000), path),
    "tree.nwk": lambda path: gl.write(star(20_000), path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_that_cannot_fit_is_refused_within_the_room(leave, tmp_path, name):
    SAVERS[name](tmp_path / name)
    leave(2 * MB)

    def refused():
        with pytest.raises(gl.InputError, match="needs about"):
            gl.read(tmp_path / name)

    refused()
    # Unpacking takes a buffer of 4 MB.
    assert traced(refused) < (7 if name.endswith((".gz", ".mat")) else 2) * MB


def test_threads_without_a_block_are_not_counted(leave):
    wide = points(100, columns=5000)
    leave(20 * MB)
    assert gl.inspect(wide, threads=64).nodes == 100
