"""Hidden tenths of undirected, directed and two-mode graphs, and two dense peers to rank them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import geomlens as gl

KINDS = {
    "yeast_mering": "undirected",
    "polblogs": "undirected",
    "hi_ii_14": "undirected",
    "router": "undirected",
    "mangrove": "directed",
    "usairports": "directed",
    "kato1990": "two-mode",
    "ctd": "two-mode",
}
SAMPLE = 100_000


class Split(NamedTuple):
    """The edges that are `seen`, and `pairs` to rank, of which each stands for `weights` pairs."""

    kind: str
    seen: np.ndarray
    matrix: csr_array
    pairs: np.ndarray
    hidden: np.ndarray
    weights: np.ndarray

    def predict(self, pairs=None):
        graph = gl.read(self.seen, kind="graph", bipartite=self.kind == "two-mode")
        return gl.predict_links(graph, pairs, directed=self.kind == "directed")


def split_of(folder, name, seed):
    """The non-edges with the most short paths all count, and the others are sampled."""
    kind, rng = KINDS[name], np.random.default_rng(seed)
    edges = pd.read_csv(next(Path(folder).rglob(f"{name}.csv*"))).to_numpy()
    edges = np.sort(edges) if kind == "undirected" else edges
    edges = edges if kind == "two-mode" else edges[edges[:, 0] != edges[:, 1]]
    edges = rng.permutation(np.unique(edges, axis=0))
    hidden, seen = edges[: len(edges) // 10], edges[len(edges) // 10 :]
    shape = tuple(edges.max(axis=0) + 1) if kind == "two-mode" else (edges.max() + 1,) * 2
    matrix = csr_array((np.ones(len(seen), np.float32), seen.T), shape)
    matrix = matrix + matrix.T if kind == "undirected" else matrix
    hardness = damped_paths(matrix)
    if kind == "two-mode":
        possible = np.outer(matrix.sum(axis=1), matrix.sum(axis=0)) > 0
    else:
        plain = matrix.maximum(matrix.T)
        degrees = plain.sum(axis=1)
        hardness += ((plain * degrees.clip(1) ** -0.5) @ plain).toarray()
        possible = np.outer(degrees, degrees) > 0
        np.fill_diagonal(possible, False)
    possible = (np.triu(possible) if kind == "undirected" else possible) & (matrix.toarray() == 0)
    hidden = hidden[possible[*hidden.T]]
    possible[*hidden.T] = False
    others = np.flatnonzero(possible)
    others = others[np.argpartition(-hardness.flat[others], min(SAMPLE, len(others) - 1))]
    hard, easy = others[:SAMPLE], others[SAMPLE:]
    drawn = rng.choice(easy, min(SAMPLE, len(easy)), replace=False)
    pairs = np.vstack([hidden, np.transpose(np.unravel_index(np.append(hard, drawn), shape))])
    weights = np.repeat([1, len(easy) / max(len(drawn), 1)], [len(pairs) - len(drawn), len(drawn)])
    return Split(kind, seen, matrix, pairs, np.arange(len(pairs)) < len(hidden), weights)


def damped_paths(matrix):
    """L3 (Kovács et al., 2019)."""
    inner = (
        matrix * matrix.sum(axis=1).clip(1)[:, None] ** -0.5 * matrix.sum(axis=0).clip(1) ** -0.5
    )
    return matrix @ (inner.T @ matrix).toarray()


def ease(matrix, penalty=100):
    """EASE (Steck, 2019), over the smaller side."""
    if matrix.shape[0] < matrix.shape[1]:
        return ease(matrix.T, penalty).T
    gram = (matrix.T @ matrix).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    precision = np.linalg.inv(gram)
    return matrix.toarray() - matrix @ (precision / precision.diagonal())
