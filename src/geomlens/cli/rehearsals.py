"""Small jobs on generated data, which between them call the kernels as real jobs do."""

import gc
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

import geomlens as gl
from geomlens.core.arrays import Floats
from geomlens.core.data import adjacency
from geomlens.core.kernel_cache import kernels_are_cached
from geomlens.runtime.run import Run

_ONE: dict[str, Any] = {"threads": 1}


def _points(size: int, columns: int = 2) -> Floats:
    return np.random.default_rng(0).random((size, columns))


def _matrix(size: int = 24, noise: float = 0.0) -> Floats:
    stretches = 1 + noise * _points(size, size)
    return np.asarray(cdist(_points(size), _points(size)) * stretches * stretches.T)


def _graph(size: int = 40, *, lengths: bool = False) -> gl.Graph:
    """A small world with triangles, and with uneven lengths if it has any."""
    nodes = np.arange(size)
    ends = np.concatenate([(nodes + 1) % size, (nodes + 2) % size, (7 * nodes + 5) % size])
    pairs = {(min(pair), max(pair)) for pair in zip(nodes.tolist() * 3, ends.tolist(), strict=True)}
    edges = [(str(a), str(b)) for a, b in sorted(pairs) if a != b]
    if not lengths:
        return gl.read(edges, kind="graph")  # type: ignore[return-value]
    weighted = [
        (*edge, 0.2 + 3 * x) for edge, x in zip(edges, _points(len(edges))[:, 0], strict=True)
    ]
    return gl.read(weighted, kind="graph", weights="length")  # type: ignore[return-value]


def _quality() -> None:
    from geomlens.distances.row_errors import row_errors

    row_errors(np.arange(40, dtype=np.int32), _matrix(40), _matrix(40), adjacency(_graph()))


def _descent() -> None:
    from geomlens.fitting.anneal import Cooling, anneal, targets_of
    from geomlens.spaces.layouts import Layout, Shape

    start, targets = (
        Layout(_points(24), Shape((2,), (0.0,))),
        targets_of(_matrix().astype(np.float32), None),
    )
    with Run(**_ONE) as run:
        anneal(start, targets, Cooling(100), np.random.default_rng(0), run)


def _delta() -> None:
    gl.gromov_delta(_matrix(), **_ONE)


def _ricci() -> None:
    gl.ollivier_ricci(_graph(), **_ONE)


def _growth() -> None:
    gl.growth_score(_graph(), **_ONE)


def _curvature() -> None:
    for graph in _graph(200), _graph(200, lengths=True):
        for measure in gl.ollivier_ricci, gl.forman_ricci, gl.gromov_delta, gl.growth_score:
            measure(graph, **_ONE)
        gl.forman_ricci(graph, triangles=True, controls=5, **_ONE)
        gl.ollivier_ricci(graph, alpha=0.5, **_ONE)
        gl.regularize(graph)
    # Long paths need a table of wider integers.
    gl.gromov_delta([(node, (node + 1) % 151) for node in range(151)], **_ONE)


def _repair() -> None:
    gapped = np.where(np.eye(24, k=3) + np.eye(24, k=-3), np.nan, _matrix(noise=1))
    for data in _matrix(noise=1), gapped, _graph(lengths=True):
        for p in 1, 1.5, 2, np.inf:
            gl.repair(data, p=p, **_ONE)
        gl.repair(data, direction="lower", **_ONE)
        gl.audit(data, **_ONE)
    gl.repair(_matrix(noise=1), pair_weights={(0, 1): 3}, fixed=[(0, 2)], **_ONE)


def _embedding() -> None:
    for preserve in "distances", "order", "neighbors":
        known = gl.embed(_matrix(), space="H2", preserve=preserve, **_ONE)
    known.transform(_matrix()[:1], **_ONE)
    known.nearest(2)
    known.distances([(0, 1)])
    # Distances of very different sizes are fitted in double precision.
    line = np.logspace(-9, 0, 10)[:, None]
    gl.embed(cdist(line, line), space="E1", **_ONE)


def _neighbors() -> None:
    gl.inspect(gl.read(_points(800, 200), kind="points"), **_ONE)


def _trees() -> None:

    for data in _matrix(), _graph(), _graph(lengths=True):
        gl.embed_tree(gl.fit_tree(data, **_ONE).tree, **_ONE)
    # So large a matrix is screened for wrong entries.
    gl.fit_tree(_matrix(301), **_ONE)
    gl.fit_tree(_matrix(), loss="squared", **_ONE)
    for delta in 0.0, 0.05:
        gl.nearest_hyperbolic(_matrix(10), delta=delta, **_ONE)


def _clustering() -> None:
    for size, known in (12, 1.0), (60, 1.0), (150, 0.05):
        scores, first, second = _points(size, size), *np.triu_indices(size, 1)
        kept = scores[second, first] < known
        pairs = zip(
            map(str, first[kept]),
            map(str, second[kept]),
            scores[first, second][kept] - 0.5,
            strict=True,
        )
        gl.cluster(list(pairs), **_ONE)
    # Too large for a matrix, so that it is routed, cut and reduced.
    ends = (1500 * _points(5000) ** 2).astype(int).tolist()
    gl.cluster([(a, b, -1 if row % 3 == 0 else 1) for row, (a, b) in enumerate(ends)], **_ONE)
    gl.cluster(gl.jaccard_signs(_graph()), apart=[("0", "1")], together=[("2", "9")], **_ONE)
    gl.cluster(gl.jaccard_signs(_graph(400)), **_ONE)
    gl.cluster(gl.jaccard_signs(_graph()), gamma=1, **_ONE)
    gl.cluster(gl.jaccard_signs(_graph()), missing="negative", **_ONE)


def _learning() -> None:
    gl.learn_mahalanobis(_points(20, 3), classes=np.arange(20) % 2)
    gl.learn_metric([("a", "b"), ("c", "d")], [("a", "c"), ("b", "d")], **_ONE)


def _links() -> None:
    gl.predict_links(_graph(100), space="H2", **_ONE)
    closure = [(str(node), str(node >> up)) for node in range(4, 32) for up in (1, 2)]
    gl.embed(closure, preserve="hierarchy", space="H2", **_ONE)


def _ranges() -> None:
    distances = _matrix(150, noise=0.02)
    gl.locate(np.where(distances < 0.25, distances, np.nan), **_ONE)


def _analysis() -> None:
    for data in _matrix(40, noise=0.3), _graph(100), _graph(100, lengths=True):
        gl.analyze(data, **_ONE)


#: Those that share the most kernels stand apart, so that two processes seldom compile the same.
REHEARSALS: dict[str, Callable[[], None]] = {
    job.__name__[1:]: job
    for job in (
        *(_embedding, _repair, _clustering, _curvature, _trees, _links, _learning, _neighbors),
        *(_quality, _delta, _ricci, _growth, _descent, _ranges, _analysis),
    )
}


def rehearse(*names: str) -> bool:
    """Run these jobs, in a process that does nothing else. Say whether the kernels were kept."""
    warnings.simplefilter("ignore")
    gc.set_threshold(100_000)
    for name in names:
        REHEARSALS[name]()
    return kernels_are_cached()
