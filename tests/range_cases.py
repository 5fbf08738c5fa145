"""Generated ranges between points whose positions are known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import cKDTree


class Case(NamedTuple):
    table: pd.DataFrame
    truth: np.ndarray
    wrong: np.ndarray

    def gaps(self):
        matrix = np.where(np.eye(len(self.truth)), 0.0, np.nan)
        source, target, distance = (self.table[title].to_numpy() for title in self.table)
        matrix[source, target] = matrix[target, source] = distance
        return matrix

    def errors(self, found, counted=slice(None)):
        """Each point's distance from the truth, after the best rigid motion of those counted."""
        truth = self.truth[list(found.names)]
        ours = found.coordinates - found.coordinates[counted].mean(axis=0)
        truth = truth - truth[counted].mean(axis=0)
        turn = orthogonal_procrustes(ours[counted], truth[counted])[0]
        return np.linalg.norm(ours @ turn - truth, axis=1)


def measured(points, reach, rng, *, relative=0.0, absolute=0.0, wrong=0.0):
    source, target = cKDTree(points).query_pairs(reach, output_type="ndarray").T
    distance = np.linalg.norm(points[source] - points[target], axis=1)
    distance *= np.exp(relative * rng.normal(size=len(source)))
    distance = np.abs(distance + absolute * rng.normal(size=len(source)))
    spoiled = rng.random(len(source)) < wrong
    distance *= np.where(spoiled, rng.uniform(1.5, 3, len(source)), 1)
    table = pd.DataFrame({"source": source, "target": target, "distance": distance})
    return Case(table, points, spoiled)


def jittered(shape, rng):
    """A grid of unit spacing, shaken so that no three points are in line."""
    grid = np.indices(shape).reshape(len(shape), -1).T
    return grid + rng.uniform(-0.35, 0.35, grid.shape)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
