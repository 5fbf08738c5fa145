"""The result of `embed`."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Data, Names, Points, attributes_of, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.result import BULK
from geomlens.core.rows import Meaning
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, figure, percent
from geomlens.distances.basis import Basis
from geomlens.distances.quality import (
    error_words,
    sample_words,
    suspect_point_words,
    worst_pair_words,
)
from geomlens.distances.view import DistanceView
from geomlens.embedding.coordinates import Coordinates
from geomlens.embedding.keep_order import as_distances
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.embedding.likelihood.new_nodes import place_new_nodes
from geomlens.embedding.new_points import Known, read_new_points
from geomlens.embedding.transform import Placed, transform
from geomlens.io.named_pairs import known_places
from geomlens.runtime.run import Run
from geomlens.spaces.isometries import with_origin_at
from geomlens.spaces.layouts import Shape, model_unit, rescaled
from geomlens.spaces.spaces import Space

Preserve: TypeAlias = Literal["distances", "order", "balanced", "neighbors", "links", "hierarchy"]
PRESERVED = get_args(Preserve)
#: What the spaces in `candidates` can be compared by.
MEASURES = {
    "distortion": "Average error",
    "stress": "Stress",
    "stress_2": "Stress by formula 2",
    "auc": "AUC on hidden edges",
}
_RUNNERS_UP = 3
# Beyond this many radii, 53 bits place a point no better than to a ten-thousandth of a radius.
_MOST_RADII = 27


def _no_candidates() -> pd.DataFrame:
    return pd.DataFrame({"space": pd.Series(dtype=str), "distortion": pd.Series(dtype=float)})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Embedding(Coordinates):
    """Coordinates for every name, and how well they keep the distances.

    Attributes
    ----------
    space
        Such as "E2", "S2", "H10" or the product "H5xS5".
    coordinates
        One row per name, with the factors side by side. A flat factor has d columns. Sd has d + 1,
        a unit vector. Hd has d + 1, on the unit hyperboloid with time first.
    curvatures
        One per factor of the space, in 1 / unit² of the input.
    precision
        The bits in each coordinate's mantissa.
    components
        Each point's component, numbered from the largest down, or None if there is only one.
        Points in different ones are infinitely far apart, whatever their coordinates.
    suspect_points
        The points whose distances seem wrong as a whole. Their places mean little.
    measured_against
        The given distances that the errors refer to: "direct" ones, the lengths of shortest
        "paths", or "hops". Entries that were set aside as wrong do not count.
    distortion
        The mean of ``|embedded - given| / given`` over the pairs with a positive distance.
    mean_average_precision
        1 where every node's neighbors are its nearest points, or in a hierarchy its ancestors. NaN
        where too few other pairs are known for it to fail.
    additive_distortion
        The largest ``|embedded - given|``.
    multiplicative_distortion
        The largest ratio embedded / given over the smallest.
    worst_pairs
        The 20 pairs of largest relative error, worst first.
    worst_nodes
        The 20 nodes of largest mean relative error, worst first.
    sampled_points
        The number of random points that the six measures above were taken from, or None if they
        cover all pairs.
    preserve
        What the fit kept: "distances", "order", "balanced", "neighbors", "links" or "hierarchy".
    candidates
        The spaces that were compared, the chosen one first. Each has its `distortion` on the
        points that the curvature was fitted to, for an order its `stress` there (`stress_2`, by
        formula 2, if any is hyperbolic), or for links its `auc` on hidden edges.
    stress
        For an order, Kruskal's formula 1: the root of ``sum((embedded - disparity)²)`` over
        ``sum(embedded²)``. Disparities are the nearest values that rise with the given distances.
    shuffled_stress
        The stress that the same values get on random pairs, and so what no structure looks like.
    disparities
        For an order, up to 200 `given` distances and the `embedded` one that each stands for.
        `transform` reads new values by this curve.
    temperature, connection_radius
        For links, the T and R of ``P(edge) = 1 / (1 + exp(z * (distance - R) / (2 * T)))``, where
        z is ``sqrt(-curvature)`` in a single hyperbolic space, and 1 in any other.
    mean_rank
        For a hierarchy, an ancestor's mean rank: one more than the non-ancestors that are nearer.
    ancestors_inside
        For a hierarchy, the share of ancestors that are nearer the origin than their descendant.
    """

    measured_against: Basis = "direct"
    distortion: float
    mean_average_precision: float
    additive_distortion: float
    multiplicative_distortion: float
    worst_pairs: pd.DataFrame
    worst_nodes: pd.DataFrame
    sampled_points: int | None = None
    preserve: str = "distances"
    candidates: pd.DataFrame = field(default_factory=_no_candidates)
    stress: float | None = None
    shuffled_stress: float | None = None
    disparities: pd.DataFrame | None = field(default=None, metadata=BULK)
    temperature: float | None = None
    connection_radius: float | None = None
    mean_rank: float | None = None
    ancestors_inside: float | None = None
    suspect_points: Names = ()
    # What the values on the edges meant, which holds for new edges too.
    _meaning: Meaning | None = None
    # For links between two sets of points, the second set.
    _right: Flags | None = None
    # The data and its text columns, for pictures. A loaded embedding has neither.
    _view: DistanceView | None = None
    _attributes: pd.DataFrame | None = None

    def recentered(self, name: Hashable) -> "Embedding":
        """The same embedding, moved so that one point lies at the origin.

        With a root there, each point's radius is its depth or pseudotime. No distance changes but
        by rounding, which in hyperbolic space grows with the radius, and then gets a warning.

        Parameters
        ----------
        name
            The point to put at the origin.

        Returns
        -------
        Embedding
        """
        self._need_floats("recentered")
        (place,) = known_places([name], self.names, self.left_out).tolist()
        points = with_origin_at(self.coordinates, self._shape, place)
        notes = [f"The points were moved so that {self.names[place]} lies at the origin."]
        times = [part[:, 0].max() for part, bend in self._shape.parts(points) if bend < 0]
        if (farthest := np.arccosh(max(times, default=1.0))) > _MOST_RADII:
            notes.append(
                warned(
                    f"Some points are now {farthest:.0f} radii from the origin. Their distances "
                    "from it are right, but those among them have lost digits."
                )
            )
        kept: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(Embedding)}
        kept |= {"coordinates": points, "notes": (*self.notes, *notes), "ancestors_inside": None}
        return Embedding(**kept)

    def transform(
        self,
        new: Any,
        *,
        weights: Meaning | None = None,
        seed: Seed = 0,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """The coordinates of new points, as in `to_frame`. The known points do not move.

        Parameters
        ----------
        new
            Distances to known points: a table with a row for each new point and a column for any
            of the known ones (NaN where unknown), an array with a column for each name, or
            ``{new: {known: distance}}``. Or a list of pairs, a graph or a square matrix that holds
            new and known names, in any form that `read` takes. Pairs are edges if a graph was
            embedded, and distances if a matrix was.
        weights
            What the values on new edges are. By default they mean what the known ones did.
        seed, time_limit, threads, progress
            As in `embed`.

        Returns
        -------
        pandas.DataFrame
            A row for each new point. Its ``attrs["stopped_by"]`` is as in every result, and its
            ``attrs["components"]`` has each point's component if there are several.
        """
        self._need_floats("transform")
        if self.preserve == "hierarchy":
            raise InputError(
                "New nodes change the ranks of the known ones in a hierarchy. Add their rows, "
                "and embed it again."
            )
        rng = np.random.default_rng(whole_seed(seed))
        labels = self._labels
        known = Known(self.names, self.left_out, labels, self.measured_against, self._meaning)
        with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
            fresh = read_new_points(new, known, weights)
            if self.temperature is not None and self.connection_radius is not None:
                slope = link_slope(self._shape, self.temperature)
                points, shape = rescaled(self.coordinates, self._shape, slope)
                fit = LinkFit(points, shape, slope * self.connection_radius)
                points = place_new_nodes(fit, self.names, self._right, fresh, rng, run)
                points = rescaled(points, shape, 1 / slope)[0]
            else:
                if self.disparities is not None:
                    fresh.links.data = as_distances(fresh.links.data, self.disparities)
                error = self.distortion if self.stress is None else self.stress
                fixed = Placed(self.coordinates, labels, self._shape, self.preserve, error)
                points = transform(fixed, fresh, rng, run)
        placed = pd.DataFrame(points, name_index(fresh.names), self._columns())
        placed.attrs["stopped_by"] = stop = run.stopped_by
        if stop:
            warned(f"Placing the new points was cut short by {STOP_WORDS[stop]}.")
        if self.components is not None:
            placed.attrs["components"] = dict(zip(fresh.names, fresh.labels.tolist(), strict=True))
        return placed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one JSON file for `load_embedding`, compressed if it ends in .gz."""
        from geomlens.embedding.stored import save_embedding

        save_embedding(self, path)

    def _sentences(self) -> list[str]:
        lines = self._findings() + suspect_point_words(self.suspect_points)
        if self.components is not None:
            lines.append(
                f"There are {self.components.max() + 1:,} components. Distances between them are "
                "infinite, and the figures are measured within them."
            )
        lines[0] = (
            f"Embedded {counted(len(self.names), 'point')} in {self.space}, "
            f"{space_in_words(self._shape)}: {lines[0]}"
        )
        if len(self.candidates) > 1:
            measure = self.candidates.columns[1]
            listed = (
                f"{percent(value) if measure == 'distortion' else f'{value:.3f}'} in {space}"
                for space, value in self.candidates.head(1 + _RUNNERS_UP).to_numpy()
            )
            lines.append(f"{MEASURES[measure]} when the spaces were compared: {', '.join(listed)}.")
        return list(filter(None, lines))

    def _findings(self) -> list[str]:
        score = f"a score of {self.mean_average_precision:.2f} out of 1 (mean average precision)"
        if self.mean_rank is not None:
            lines = [
                f"ancestors are nearest with {score}, and have a mean rank of {self.mean_rank:.2f}."
            ]
            if (inside := self.ancestors_inside) is not None:
                lines.append(f"{inside:.1%} of them are nearer the origin than their descendant.")
            return lines
        kept = (
            ""
            if np.isnan(self.mean_average_precision)
            else f"Nearest neighbors are kept with {score}{sample_words(self)}."
        )
        if self.stress is not None:
            stress = f"{self.stress:.3f}, against {self.shuffled_stress:.3f} when shuffled"
            return [f"the distances keep their order with a stress of {stress}.", kept]
        if self.temperature is not None:
            return [
                "the chance of an edge falls with distance, "
                f"at a temperature of {self.temperature:.2g}.",
                kept,
            ]
        error = f"distances are {error_words(self)}."
        return [error, kept, *worst_pair_words(self.worst_pairs, self, "here")]


class Internals(NamedTuple):
    """What other packages may know of an embedding, and users may not."""

    factors: Space
    shape: Shape
    rows: Callable[[Indices], Floats]
    view: DistanceView | None
    attributes: pd.DataFrame | None


def internals(embedding: Embedding) -> Internals:
    return Internals(
        embedding._factors,
        embedding._shape,
        embedding._rows,
        embedding._view,
        embedding._attributes,
    )


def with_input(embedding: Embedding, data: Data) -> Embedding:
    """The embedding, with what pictures and new points need to know of its input."""
    meaning = None if isinstance(data, Points) or data.rows is None else data.rows.meaning
    return replace(embedding, _attributes=attributes_of(data), _meaning=meaning)


def link_slope(shape: Shape, temperature: float) -> float:
    """How far the logit of an edge falls over one unit of distance."""
    in_radii = len(shape.dims) == 1 and shape.curvatures[0] < 0
    return 1 / (2 * temperature * (model_unit(shape.curvatures[0]) if in_radii else 1))


def space_in_words(shape: Shape) -> str:
    """A space and its radii, for people to read."""
    radii = [figure(model_unit(curvature)) for curvature in shape.curvatures if curvature]
    if len(shape.dims) == 1:
        (factor,) = shape.space
        return " and radius ".join(
            [f"{factor.kind.words} of {counted(factor.dim, 'dimension')}", *radii]
        )
    product = f"a product of {len(shape.dims)} spaces"
    if len(radii) > 1:
        return f"{product} with radii {', '.join(radii[:-1])} and {radii[-1]}"
    return f"{product}, of which the curved one has radius {radii[0]}" if radii else product
