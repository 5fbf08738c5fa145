"""Turning scores into probabilities, by logistic regression on the hidden edges."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Graph, adjacency
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.embedding.likelihood.held_out import PARTS, Fold
from geomlens.embedding.likelihood.non_edges import resource_allocation
from geomlens.paths.graphs import component_labels

GEOMETRY, ALLOCATION, DEGREES = "geometry", "resource allocation", "degree product"
# Below this logit, more distance may say less, so it gets a slope of its own.
_FAR = -4.0
# The inverse variance of a normal prior on the coefficients, which holds them on a tiny graph.
_RIDGE = 1.0
_LEAST_ALLOCATION = 0.01
_MOST_DRIFT = 30.0
_MOST_STEPS, _TOLERANCE = 30, 1e-2


class Evidence(NamedTuple):
    """What is known of some pairs.

    That is the geometry's logit, resource allocation, the logarithms of the smaller and the larger
    degree, whether the ends lie in different components, and the most log odds that this allows.
    """

    logits: Floats
    allocation: Floats
    smaller: Floats
    larger: Floats
    apart: Flags
    ceiling: Floats

    def features(self, uses: tuple[str, ...]) -> Floats:
        """One row for each coefficient, the intercept first."""
        rows: list[Floats | Flags] = [np.ones(len(self.logits))]
        if uses == (GEOMETRY,):
            return np.array([*rows, self.logits])
        if uses == (ALLOCATION,):
            return np.array([*rows, np.log(self.allocation + _LEAST_ALLOCATION)])
        # No edge says how far one component lies from another.
        nearness = np.where(self.apart, 0, self.logits - _FAR)
        rows += [self.apart, self.smaller, self.larger]
        if GEOMETRY in uses:
            rows += [np.maximum(nearness, 0), np.minimum(nearness, 0)]
        if ALLOCATION in uses:
            shared = self.allocation > 0
            rows += [
                shared,
                np.log(np.where(shared, self.allocation, 1)),
                np.log1p(self.allocation),
            ]
            rows += [nearness * shared] * (GEOMETRY in uses)
        return np.array(rows)


class Clues:
    """The source of `Evidence` on the pairs of one graph."""

    def __init__(self, graph: Graph, fit: LinkFit | None) -> None:
        self.graph, self.fit, self._components = graph, fit, component_labels(graph)
        # A node without an edge is taken to be half way to having one.
        self._logs = np.log(np.maximum(np.diff(adjacency(graph).starts), 0.5))

    def on(self, first: Indices, second: Indices, allocation: Floats | None = None) -> Evidence:
        ends = self._logs[first], self._logs[second]
        apart = self._components[first] != self._components[second]
        # Nothing ties such a pair, so it is no likelier than in a random graph of these degrees.
        # Hiding would teach otherwise: it parts the ends of bridges, and isolates no scored node.
        at_random = ends[0] + ends[1] - np.log(2 * len(self.graph.sources))
        return Evidence(
            self.fit.logits(first, second) if self.fit else np.zeros(len(first)),
            resource_allocation(self.graph, first, second) if allocation is None else allocation,
            np.minimum(*ends),
            np.maximum(*ends),
            apart,
            np.where(apart, at_random, np.inf),
        )


class Blend(NamedTuple):
    """The log odds that a pair is an edge, as a linear function of the evidence that it `uses`."""

    uses: tuple[str, ...]
    coefficients: Floats

    def logits(self, evidence: Evidence) -> Floats:
        return self.held(
            np.einsum("f,fp->p", self.coefficients, evidence.features(self.uses)), evidence
        )

    def held(self, logits: Floats, evidence: Evidence) -> Floats:
        """The logits under their ceiling. One score alone keeps its own order."""
        alone = self.uses in ((GEOMETRY,), (ALLOCATION,))
        return logits if alone else np.minimum(logits, evidence.ceiling)

    def shifted(self, shift: float) -> "Blend":
        return self._replace(coefficients=self.coefficients + shift * _first(self.coefficients))

    def drift(self, before: Evidence, after: Evidence, weights: Floats) -> float:
        """The shift under which these pairs are expected to hold as many edges `after` the hidden
        edges are put back as they were `before`."""
        wanted, logits = np.sum(weights * expit(self.logits(before))), self.logits(after)

        def excess(shift: float) -> float:
            return float(np.sum(weights * expit(logits + shift)) - wanted)

        if excess(-_MOST_DRIFT) >= 0 or excess(_MOST_DRIFT) <= 0:
            return 0.0
        return float(brentq(excess, -_MOST_DRIFT, _MOST_DRIFT, xtol=1e-3))


def fit_blend(
    folds: list[Fold], evidence: list[Evidence], uses: tuple[str, ...]
) -> tuple[Blend, list[Floats]]:
    """The blend, and each fold's scores from a blend that was fitted to the other half of them."""
    features = np.hstack([each.features(uses) for each in evidence])
    hidden = np.concatenate([fold.hidden for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    scores, halves = np.empty(len(hidden)), list[Floats]()
    for own, other in ((0, 1), (1, 0)):
        part = slice(other, None, 2)
        halves.append(_regress(features[:, part].copy(), hidden[part], weights[part], halves))
        scores[own::2] = np.einsum("f,fp->p", halves[-1], features[:, own::2])
    # Only a tenth of the edges stood against all of the non-edges.
    blend = Blend(uses, _regress(features, hidden, weights, halves)).shifted(np.log(PARTS))
    parts = np.split(scores + np.log(PARTS), np.cumsum([len(fold.hidden) for fold in folds])[:-1])
    return blend, list(map(blend.held, parts, evidence))


def _first(like: Floats) -> Floats:
    return np.eye(1, len(like)).ravel()


def _regress(features: Floats, labels: Flags, weights: Floats, starts: list[Floats]) -> Floats:
    """Weighted logistic regression by Newton's method, whose step is halved until it gains."""
    ridge = np.where(np.arange(len(features)), _RIDGE, 1e-3)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = coefficients @ features
        chances = expit(logits)
        misses = np.log(np.maximum(np.where(labels, chances, 1 - chances), 1e-300))
        return float(ridge @ coefficients**2 / 2 - weights @ misses), chances

    odds = (weights[labels].sum() + 0.5) / (weights[~labels].sum() + 0.5)
    coefficients = np.mean(starts, axis=0) if starts else np.log(odds) * _first(ridge)
    value, chances = loss(coefficients)
    for _ in range(_MOST_STEPS):
        gradient = features @ (weights * (chances - labels)) + ridge * coefficients
        hessian = (features * (weights * chances * (1 - chances))) @ features.T + np.diag(ridge)
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < _TOLERANCE:
            break
        while (trial := loss(coefficients - step))[0] > value:
            step /= 2
        coefficients, (value, chances) = coefficients - step, trial
    return np.asarray(coefficients)
