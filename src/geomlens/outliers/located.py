"""Sparse ranges, judged by the positions that they give."""

from typing import NamedTuple

import numpy as np

from geomlens.outliers.detours import short_cycles
from geomlens.outliers.entries import Entries, Singles
from geomlens.outliers.findings import Findings, Method
from geomlens.outliers.listing import Listing
from geomlens.outliers.triangles import Triangles, all_triangles
from geomlens.ranges.fit import RangeFit
from geomlens.runtime.run import Run


class _Positions(NamedTuple):
    fit: RangeFit
    method: Method = "ranges"

    def estimate(self, asked: Entries, run: Run) -> Singles:
        return (self.fit.distances(asked.first, asked.second) / asked.unit).astype(np.float32)


def located_findings(listing: Listing, fit: RangeFit, *, has_gaps: bool) -> Findings:
    """An entry is suspect if all of its measurements are wrong."""
    # A search for cycles through every gap of a matrix would take longer than the fit.
    triangles: Triangles = all_triangles if has_gaps else short_cycles
    trusted = np.bincount(listing.entry, ~fit.wrong) > 0
    order = np.argsort(-np.bincount(listing.entry, fit.score), kind="stable")
    suspects = order[~trusted[order]]
    return Findings(listing.entries, triangles, suspects, trusted, fit.noise, _Positions(fit))
