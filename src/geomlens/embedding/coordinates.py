"""Named points in a space: their distances, and their other systems of coordinates."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import name_index
from geomlens.core.errors import InputError, whole_number
from geomlens.core.result import BULK, Result
from geomlens.embedding.nearest import nearest_points
from geomlens.io.named_pairs import known_places, read_pairs
from geomlens.runtime.limits import refuse_large_matrix, refuse_unfit
from geomlens.runtime.run import Run, row_blocks
from geomlens.spaces.layouts import Shape, from_model, model_rows, pair_distances, shape_of
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SPHERICAL, Factor, Space, parse_space


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Coordinates(Result):
    """The part of an `Embedding` that does not depend on how it was fitted."""

    space: str
    coordinates: Floats = field(metadata=BULK)
    curvatures: tuple[float, ...]
    precision: int = 53
    components: Indices | None = field(default=None, metadata=BULK)

    @property
    def _labels(self) -> Indices:
        return np.zeros(len(self.names), np.int32) if self.components is None else self.components

    @property
    def _factors(self) -> Space:
        return parse_space(self.space) or ()

    @property
    def _shape(self) -> Shape:
        return shape_of(self._factors, self.curvatures)

    def _rows(self, sources: Indices) -> Floats:
        """The distances from these points to all."""
        rows = model_rows(self.coordinates[sources], self.coordinates, self._shape)
        if self.components is not None:
            rows[self.components[sources, None] != self.components] = np.inf
        return rows

    def _between(self, first: Indices, second: Indices) -> Floats:
        distances = pair_distances(self.coordinates, self._shape, first, second)
        return np.where(self._labels[first] == self._labels[second], distances, np.inf)

    def distances(self, pairs: Any) -> Floats:
        """The embedded distances of chosen pairs, in the input's unit.

        Parameters
        ----------
        pairs
            Pairs of names: a list, an array or a table of two columns, or the path of one.

        Returns
        -------
        numpy.ndarray
            One distance for each pair, in their order. It is infinite between two components.
        """
        first, second, _ = read_pairs(pairs, self.names, self.left_out)
        return self._between(first, second)

    def nearest(
        self,
        k: int = 10,
        names: Iterable[Hashable] | None = None,
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """Each point's nearest other points. The search is exact, and makes no square matrix.

        Parameters
        ----------
        k
            How many to list for each point, or all others of its component if there are fewer.
        names
            The points to search from. The default is all of them, which takes quadratic time.
        threads, progress
            As in `embed`.

        Returns
        -------
        pandas.DataFrame
            `source`, `target` and `distance`, with up to k rows for each source, the nearest first.
        """
        size, index = len(self.names), name_index(self.names)
        count = min(whole_number("k", k, least=1), size - 1)
        sources = np.arange(size, dtype=np.int32)
        if names is not None:
            is_name = isinstance(names, str) or (isinstance(names, tuple) and names in self.names)
            if is_name or not isinstance(names, Iterable):
                names = [cast("Hashable", names)]
            sources = known_places(names, self.names, self.left_out)
        with Run(threads=threads, progress=progress) as run:
            first, second, lengths = nearest_points(self._rows, size, sources, count, run)
        return pd.DataFrame({"source": index[first], "target": index[second], "distance": lengths})

    def to_tangent(self, placed: Any = None) -> Floats:
        """Flat features: the logarithmic map at the origin, in the input's unit.

        Each row points from the origin toward its point, and in E, S and H it is as long as the
        distance between the two. Distances between rows are exact only in E, or in M and C under
        their own norms.

        Parameters
        ----------
        placed
            Points from `transform`, to convert in place of the known ones.

        Returns
        -------
        numpy.ndarray
            One row for each point, and one column for each dimension of the space.
        """
        self._need_floats("to_tangent")
        return from_model(self._own_or(placed), self._shape).normal

    def pairwise(self, placed: Any = None) -> Floats:
        """The square matrix of embedded distances, in the input's unit.

        With points that `transform` has `placed`, it has a row for each of those instead.
        """
        if placed is not None:
            self._need_floats("Measuring new points")
            rows, columns = len(points := self._own_or(placed)), len(self.names)
            work = f"A table of {rows:,} by {columns:,} distances"
            refuse_unfit(8 * rows * columns, work, fix="Pass fewer points at a time.")
            table = model_rows(points, self.coordinates, self._shape)
            # Bare coordinates belong to the component of their nearest point.
            labels = self._labels[table.argmin(axis=1)]
            if said := getattr(placed, "attrs", {}).get("components"):
                labels = np.array([*map(said.get, getattr(placed, "index", ()), labels)])
            table[labels[:, None] != self._labels] = np.inf
            return table
        size = len(self.names)
        refuse_large_matrix(
            size, "For a few rows, pass their coordinates: pairwise(coordinates[:9])."
        )
        everyone, matrix = np.arange(size, dtype=np.int32), np.empty((size, size))
        for block in row_blocks(size, size):
            matrix[block] = self._rows(everyone[block])
        return matrix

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
