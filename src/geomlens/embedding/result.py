"""The result of `embed`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, name_index
from geomlens.core.errors import InputError, whole_number
from geomlens.core.result import BULK, Result
from geomlens.core.wording import counted, figure, percent
from geomlens.distances.quality import worst_pair_words
from geomlens.distances.view import DistanceView
from geomlens.embedding.transform import Placed, transform
from geomlens.runtime.limits import refuse_large_matrix, refuse_unfit
from geomlens.runtime.run import row_blocks
from geomlens.spaces.layouts import Shape, model_rows, model_unit, shape_of
from geomlens.spaces.spaces import (
    CHEBYSHEV,
    FLAT,
    HYPERBOLIC,
    MANHATTAN,
    SPHERICAL,
    Factor,
    Space,
    parse_space,
)

PRESERVED = ("distances", "balanced", "neighbors")
GIVEN = ("distances", "hops", "lengths")
_PLACES = {FLAT: "flat space", SPHERICAL: "a sphere", HYPERBOLIC: "hyperbolic space"}
_NORMED_PLACES = {MANHATTAN: "Manhattan space", CHEBYSHEV: "Chebyshev space"}
_RUNNERS_UP = 3


def _no_candidates() -> pd.DataFrame:
    return pd.DataFrame({"space": pd.Series(dtype=str), "distortion": pd.Series(dtype=float)})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Embedding(Result):
    """Coordinates for every name, and how well they keep the distances.

    Attributes:
        space: Such as "E2", "S2", "H10" or the product "H5xS5".
        coordinates: One row per name, with the factors side by side. Ed has d columns. Sd has
            d + 1, a unit vector. Hd has d + 1, on the unit hyperboloid with time first.
        curvatures: One per factor of the space, in 1 / unit² of the input.
        precision: The bits in each coordinate's mantissa.
        distortion: The mean of |embedded - given| / given over the pairs with a positive distance.
        mean_average_precision: 1 where every node's neighbors are its nearest points.
        additive_distortion: The largest |embedded - given|.
        multiplicative_distortion: The largest ratio embedded / given over the smallest.
        worst_pairs: The pairs of largest relative error, worst first.
        worst_nodes: The nodes of largest mean relative error, worst first.
        preserve: What the fit kept: "distances", "balanced" or "neighbors".
        candidates: The spaces that were compared, the chosen one first, and their distortion on
            the points that the curvature was fitted to.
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
    preserve: str = "distances"
    candidates: pd.DataFrame = field(default_factory=_no_candidates)
    # What was embedded, which says how to read new points: one of `GIVEN`.
    _given: str = "distances"
    # The data and its text columns, for pictures. A loaded embedding has neither.
    _view: DistanceView | None = None
    _attributes: pd.DataFrame | None = None

    @property
    def _factors(self) -> Space:
        return parse_space(self.space) or ()

    @property
    def _shape(self) -> Shape:
        return shape_of(self._factors, self.curvatures)

    def _rows(self, sources: Indices) -> Floats:
        """The distances from these points to all. Every distance among them comes from here."""
        return model_rows(self.coordinates[sources], self.coordinates, self._shape)

    def pairwise(self, placed: Any = None) -> Floats:
        """The square matrix of embedded distances, in the input's unit.

        With points that `transform` has `placed`, it has a row for each of those instead.
        """
        if placed is not None:
            self._need_floats("Measuring new points")
            rows, columns = len(points := self._own_or(placed)), len(self.names)
            work = f"A table of {rows:,} by {columns:,} distances"
            refuse_unfit(8 * rows * columns, work, fix="Pass fewer points at a time.")
            return model_rows(points, self.coordinates, self._shape)
        size = len(self.names)
        refuse_large_matrix(
            size, "For a few rows, pass their coordinates: pairwise(coordinates[:9])."
        )
        everyone, matrix = np.arange(size, dtype=np.int32), np.empty((size, size))
        for block in row_blocks(size, size):
            matrix[block] = self._rows(everyone[block])
        return matrix

    def transform(
        self, new: Any, *, seed: int = 0, threads: int | None = None, progress: bool = False
    ) -> pd.DataFrame:
        """The coordinates of new points, as in `to_frame`. The known points do not move.

        Args:
            new: Distances to known points: a table with a row for each new point and a column for
                any of the known ones (NaN where unknown), an array with a column for each name, or
                ``{new: {known: distance}}``. Or a list of pairs, a graph or a square matrix that
                holds new and known names, in any form that `read` takes. Pairs are edges if a
                graph was embedded, and distances if a matrix was.
            seed, threads, progress: As in `embed`.
        """
        self._need_floats("transform")
        known = Placed(
            self.names,
            self.left_out,
            self.coordinates,
            self._shape,
            self.space,
            self._given,
            self.preserve,
            self.distortion,
        )
        names, points = transform(known, new, seed=seed, threads=threads, progress=progress)
        return pd.DataFrame(points, name_index(names), self._columns())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one JSON file for `load_embedding`, compressed if it ends in .gz."""
        from geomlens.embedding.stored import save_embedding

        save_embedding(self, path)

    def to_hyperboloid(self, placed: Any = None, *, factor: int | None = None) -> Floats:
        """A hyperbolic factor's coordinates on the unit hyperboloid, time first.

        `factor` counts from 0. `placed` points from `transform` stand in for the known ones.
        """
        return self._hyperbolic("hyperboloid", placed, factor).copy()

    def to_poincare(self, placed: Any = None, *, factor: int | None = None) -> Floats:
        """A hyperbolic factor's coordinates in the unit Poincaré ball. See `to_hyperboloid`."""
        points = self._hyperbolic("Poincaré", placed, factor)
        return points[:, 1:] / (1 + points[:, :1])

    def to_latlon(self, placed: Any = None, *, factor: int | None = None) -> pd.DataFrame:
        """The latitude and longitude in degrees on a factor S2. See `to_hyperboloid`.

        The points' center is at 0, 0, and north is arbitrary.
        """
        wanted = [at for at, each in enumerate(self._factors) if each == Factor(SPHERICAL, 2)]
        parts = self._parts(wanted, "latitudes and longitudes", "S2", placed, factor)
        if len(parts) > 1:
            raise InputError(
                f"{self.space} has several spheres. Choose one with factor={wanted[0]}."
            )
        x, y, z = parts[0].T
        angles = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T
        index = placed.index if isinstance(placed, pd.DataFrame) else None
        index = name_index(self.names) if placed is None else index
        return pd.DataFrame(angles, index, ["latitude", "longitude"])

    def to_frame(self) -> pd.DataFrame:
        """The coordinates by name. Columns are x1 to xd, after x0 in a curved space.

        In a product, each has its factor's number in front, as in f0_x1.
        """
        return pd.DataFrame(self.coordinates, name_index(self.names), self._columns(), copy=True)

    def _columns(self) -> list[str]:
        return [
            f"f{at}_x{axis}" if len(self._factors) > 1 else f"x{axis}"
            for at, (sign, dim, _) in enumerate(self._factors)
            for axis in range(1 if sign == FLAT else 0, dim + 1)
        ]

    def _need_floats(self, action: str) -> None:
        if self.precision > 53:
            raise InputError(
                f"{action} works in 53 bits, and these coordinates need {self.precision:,}. "
                "Fit an embedding with `embed` instead."
            )

    def _own_or(self, placed: Any) -> Floats:
        if placed is None:
            return self.coordinates
        points, columns = (
            np.array(placed, self.coordinates.dtype, ndmin=2),
            self.coordinates.shape[1],
        )
        if points.shape[1:] != (columns,):
            raise InputError(
                f"Points in {self.space} have {columns} columns, and these have the shape "
                f"{points.shape}. Give what `transform` returned."
            )
        return points

    def _hyperbolic(self, model: str, placed: Any, factor: int | None) -> Floats:
        wanted = [at for at, each in enumerate(self._factors) if each.sign == HYPERBOLIC]
        suited = f"H{sum(self._shape.dims)}"
        parts = self._parts(wanted, f"{model} coordinates", suited, placed, factor)
        if factor is None and len(self._factors) > 1:
            raise InputError(
                f"{self.space} is a product, and no one factor gives its distances. Name one with "
                f"factor={wanted[0]}, or embed with space='{suited}'."
            )
        return parts[0]

    def _parts(
        self, wanted: list[int], what: str, suited: str, placed: Any, factor: int | None
    ) -> list[Floats]:
        """The columns of the `wanted` factors, or of the one among them that was asked for."""
        kind = "S2" if suited == "S2" else "a hyperbolic space"
        if not wanted:
            raise InputError(
                f"Only {kind} has {what}, and this is {self.space}. Embed with space='{suited}'."
            )
        if factor is not None:
            if whole_number("factor", factor, least=0) not in wanted:
                raise InputError(f"Factor {factor} of {self.space} is not {kind}. Try {wanted[0]}.")
            wanted = [factor]
        parts = [part for part, _ in self._shape.parts(self._own_or(placed))]
        return [parts[at] for at in wanted]

    def __str__(self) -> str:
        lines = [
            f"Embedded {counted(len(self.names), 'point')} in {self.space}, "
            f"{space_in_words(self._shape)}: "
            f"distances are off by {percent(self.distortion)} on average.",
            f"Nearest neighbors are kept with a score of {self.mean_average_precision:.2f} "
            "out of 1 (mean average precision).",
        ]
        lines += worst_pair_words(self.worst_pairs, "here")
        if len(self.candidates) > 1:
            shown = self.candidates.head(1 + _RUNNERS_UP).to_numpy()
            listed = ", ".join(f"{percent(error)} in {space}" for space, error in shown)
            lines.append(f"Average error when the spaces were compared: {listed}.")
        return "\n".join(lines)


class Internals(NamedTuple):
    """What other packages may know of an embedding, and users may not."""

    factors: Space
    shape: Shape
    rows: Callable[[Indices], Floats]
    given: str
    view: DistanceView | None
    attributes: pd.DataFrame | None


def internals(embedding: Embedding) -> Internals:
    return Internals(
        embedding._factors,
        embedding._shape,
        embedding._rows,
        embedding._given,
        embedding._view,
        embedding._attributes,
    )


def given_kind(view: DistanceView) -> str:
    """What is embedded, as one of `GIVEN`."""
    if isinstance(view.data, Distances):
        return "distances"
    return "hops" if view.data.lengths is None else "lengths"


def space_in_words(shape: Shape) -> str:
    """A space and its radii, for people to read."""
    radii = [figure(model_unit(curvature)) for curvature in shape.curvatures if curvature]
    if len(shape.dims) == 1:
        ((sign, dim, norm),) = shape.space
        place = _NORMED_PLACES.get(norm, _PLACES[sign])
        return " and radius ".join([f"{place} of {counted(dim, 'dimension')}", *radii])
    product = f"a product of {len(shape.dims)} spaces"
    if len(radii) > 1:
        return f"{product} with radii {', '.join(radii[:-1])} and {radii[-1]}"
    return f"{product}, of which the curved one has radius {radii[0]}" if radii else product
