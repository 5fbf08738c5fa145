"""The result of `embed`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import counted, name_index
from geomlens.core.errors import InputError
from geomlens.core.limits import refuse_large_matrix
from geomlens.core.result import BULK, Result, figure
from geomlens.core.run import row_blocks
from geomlens.embedding.spaces import (
    FLAT,
    HYPERBOLIC,
    SPHERICAL,
    Space,
    candidate_spaces,
    model_rows,
    model_unit,
)

_PLACES = {FLAT: "flat space", SPHERICAL: "a sphere", HYPERBOLIC: "hyperbolic space"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Embedding(Result):
    """Coordinates for every name, and how well they keep the distances.

    Attributes:
        space: Such as "E2", "S2" or "H10".
        coordinates: One row per name. Ed has d columns. Sd has d + 1, a unit vector. Hd has
            d + 1, on the unit hyperboloid with time first.
        curvatures: One per factor of the space, in 1 / unit² of the input.
        precision: The bits in each coordinate's mantissa.
        distortion: The mean of |embedded - given| / given over the pairs with a positive distance.
        mean_average_precision: 1 where every node's neighbors are its nearest points.
        additive_distortion: The largest |embedded - given|.
        multiplicative_distortion: The largest ratio embedded / given over the smallest.
        worst_pairs: The pairs of largest relative error, worst first.
        worst_nodes: The nodes of largest mean relative error, worst first.
    """

    space: str
    coordinates: Floats = field(metadata=BULK)
    curvatures: tuple[float, ...]
    precision: int = 53
    distortion: float
    mean_average_precision: float
    additive_distortion: float
    multiplicative_distortion: float
    worst_pairs: pd.DataFrame
    worst_nodes: pd.DataFrame

    @property
    def _factor(self) -> Space:
        return candidate_spaces(self.space, None)[0]

    def pairwise(self) -> Floats:
        """The square matrix of embedded distances, in the input's unit."""
        size = len(self.names)
        refuse_large_matrix(size, "Compute the pairs that you need from `coordinates`.")
        everyone, matrix = np.arange(size, dtype=np.int32), np.empty((size, size))
        for block in row_blocks(size, size):
            matrix[block] = model_rows(self.coordinates, self.curvatures[0], everyone[block])
        return matrix

    def to_poincare(self) -> Floats:
        """A hyperbolic embedding's coordinates in the unit Poincaré ball."""
        if self._factor.sign != HYPERBOLIC:
            raise InputError(
                f"Only a hyperbolic embedding has Poincaré coordinates, and this is {self.space}. "
                f"Embed with space='H{self._factor.dim}'."
            )
        return self.coordinates[:, 1:] / (1 + self.coordinates[:, :1])

    def to_frame(self) -> pd.DataFrame:
        """The coordinates by name. Columns are x1 to xd, after x0 in a curved space."""
        sign, dim = self._factor
        columns = [f"x{axis}" for axis in range(1 if sign == FLAT else 0, dim + 1)]
        return pd.DataFrame(self.coordinates, name_index(self.names), columns, copy=True)

    def __str__(self) -> str:
        sign, dim = self._factor
        place = f"{_PLACES[sign]} of {counted(dim, 'dimension')}"
        if sign != FLAT:
            place += f" and radius {figure(model_unit(self.curvatures[0]))}"
        lines = [
            f"Embedded {counted(len(self.names), 'point')} in {self.space}, {place}: "
            f"distances are off by {percent(self.distortion)} on average.",
            f"Nearest neighbors are kept with a score of {self.mean_average_precision:.2f} "
            "out of 1 (mean average precision).",
        ]
        for worst in self.worst_pairs.head(1).to_dict("records"):
            if worst["relative_error"] >= 1e-4:
                lines.append(
                    f"The worst pair is {worst['source']} and {worst['target']}: "
                    f"{figure(worst['distance'])} apart in the data, "
                    f"and {figure(worst['embedded'])} here."
                )
        return "\n".join(lines)


def percent(share: float) -> str:
    """An error for people to read."""
    if share < 1e-5:
        return "less than 0.001%"
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"
