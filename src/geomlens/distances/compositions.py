"""Metrics for counts or shares of a whole, such as the taxa in a sample.

Each turns the rows into vectors whose Euclidean distances are the metric.

References
----------
P. Legendre and E. D. Gallagher, "Ecologically meaningful transformations for ordination of
species data", Oecologia 129 (2001).

J. Aitchison, "The Statistical Analysis of Compositional Data" (1986).
"""

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Points
from geomlens.core.errors import Ambiguity, Choice, InputError


def hellinger(points: Points) -> Floats:
    """The square roots of each row's shares. Distances run from 0 to the square root of 2."""
    amounts = _amounts(points, "Hellinger")
    shares: Floats = amounts / amounts.sum(axis=1, keepdims=True)
    return np.sqrt(shares)


def aitchison(points: Points) -> Floats:
    """Centered log-ratios. Counts with a zero among them all get a pseudocount of 1."""
    amounts = _amounts(points, "Aitchison")
    if needs_pseudocount(points):
        if (amounts % 1).any():
            raise Ambiguity(
                f"{points.names[int((amounts == 0).any(axis=1).argmax())]} has a share of zero, "
                "which has no logarithm.",
                [Choice({"metric": "hellinger"}, "for a metric that takes zeros")],
                fix="Use whole counts, or replace the zeros.",
            )
        amounts = amounts + 1
    logarithms: Floats = np.log(amounts)
    logarithms -= logarithms.mean(axis=1, keepdims=True)
    return logarithms


def needs_pseudocount(points: Points) -> bool:
    return not points.coordinates.all()


def _amounts(points: Points, metric: str) -> Floats:
    amounts = points.coordinates
    for wrong, fault in (
        (amounts.min(axis=1) < 0, "has a negative value"),
        (~amounts.any(axis=1), "has only zeros"),
    ):
        if wrong.any():
            raise InputError(
                f"{points.names[int(wrong.argmax())]} {fault}, and the {metric} distance compares "
                "shares of a whole. Remove the point, or choose another metric."
            )
    return amounts


COMPOSITIONS = {"hellinger": hellinger, "aitchison": aitchison}
