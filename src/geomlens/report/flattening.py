"""One factor of an embedding as a picture: a plane, a Poincaré disk or a globe."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.report.colors import FAINT, GRAY, GROUND, PAPER
from geomlens.report.figures import spaced
from geomlens.spaces.spaces import HYPERBOLIC, SPHERICAL, Factor

# In a Poincaré disk, points more than this many radii out cannot be told from the rim.
_MOST_RADII = 3.6
_STEPS_PER_GEODESIC = 13
# Points that lie within this share of the disk's radius are shown enlarged, as those of a cap are.
_NEAR_CENTER = 0.4
_FILLED_SHARE = 0.85


@dataclass(frozen=True)
class Plane:
    """Two coordinates of each point, and `words` on how to read them."""

    kind: ClassVar[str] = "plane"

    across: Floats
    up: Floats
    words: str

    def trace(self, across: Any, up: Any) -> dict[str, Any]:
        return {"type": "scatter", "x": across, "y": up}

    def labels(self, names: list[str]) -> list[str]:
        """The names that there is room for in a figure outside the page, and blanks."""
        return spaced(names, self.across, self.up)

    def geodesics(self, ends: Offsets) -> tuple[Floats, Floats]:
        """Both coordinates along each edge, which is a row of `ends`."""
        return self.across[ends], self.up[ends]

    def midpoints(self, ends: Offsets) -> tuple[Floats, Floats]:
        return self.across[ends].mean(axis=1), self.up[ends].mean(axis=1)

    @property
    def zoom(self) -> float:
        """How many times nearer than the whole surface the first view is."""
        return 1.0

    def layout(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Disk(Plane):
    """A hyperbolic plane, whose distances from the center are drawn shorter by `shrink`."""

    kind = "disk"

    reach: Floats
    turn: Floats
    shrink: float
    straight: bool = False

    def geodesics(self, ends: Offsets) -> tuple[Floats, Floats]:
        if self.straight:
            return super().geodesics(ends)
        (near, far), (start, end) = self.reach[ends].T, self.turn[ends].T
        sideways = np.sinh(near) * np.sinh(far) * np.sin((end - start) / 2) ** 2
        length = 2 * np.arcsinh(np.sqrt(np.sinh((far - near) / 2) ** 2 + sideways)) + 1e-9
        along = np.linspace(0, 1, _STEPS_PER_GEODESIC)
        shares = np.sinh(np.outer(length, along)) / np.sinh(length)[:, None]
        first, last = (np.sinh(self.reach[ends]) * np.exp(1j * self.turn[ends])).T
        path = shares[:, ::-1] * first[:, None] + shares * last[:, None]
        return _in_disk(np.arcsinh(np.abs(path)), np.angle(path), self.shrink)

    def midpoints(self, ends: Offsets) -> tuple[Floats, Floats]:
        if self.straight:
            return super().midpoints(ends)
        across, up = self.geodesics(ends)
        return across[:, _STEPS_PER_GEODESIC // 2], up[:, _STEPS_PER_GEODESIC // 2]

    @property
    def zoom(self) -> float:
        farthest = float(np.tanh(self.reach.max() / (2 * self.shrink)))
        return _FILLED_SHARE / farthest if 0 < farthest < _NEAR_CENTER else 1.0

    def layout(self) -> dict[str, Any]:
        rim = {"type": "circle", "x0": -1, "y0": -1, "x1": 1, "y1": 1, "layer": "below"}
        view = {"visible": False, "range": [-1.05 / self.zoom, 1.05 / self.zoom]}
        return {
            "shapes": [rim | {"line": {"color": GRAY, "width": 1}, "fillcolor": GROUND}],
            "xaxis": view,
            "yaxis": view | {"scaleanchor": "x"},
        }


@dataclass(frozen=True)
class Globe(Plane):
    """Longitudes and latitudes. Plotly draws edges along great circles itself."""

    kind = "globe"

    def trace(self, across: Any, up: Any) -> dict[str, Any]:
        return {"type": "scattergeo", "lon": across, "lat": up}

    def labels(self, names: list[str]) -> list[str]:
        east, north = np.radians([self.across, self.up])
        return spaced(names, np.cos(north) * np.sin(east), np.sin(north))

    def midpoints(self, ends: Offsets) -> tuple[Floats, Floats]:
        east, north = np.radians([self.across[ends], self.up[ends]])
        around, height = (np.cos(north) * np.exp(1j * east)).sum(axis=1), np.sin(north).sum(axis=1)
        return np.degrees(np.angle(around)), np.degrees(np.arctan2(height, np.abs(around)))

    @property
    def zoom(self) -> float:
        nearness = np.cos(np.radians(self.across)) * np.cos(np.radians(self.up))
        extent = np.sqrt(1 - np.clip(nearness.min(), 0.0, 0.9999) ** 2)
        return max(_FILLED_SHARE / float(extent), 1.0)

    def layout(self) -> dict[str, Any]:
        grid = {"showgrid": True, "gridcolor": FAINT, "dtick": 15}
        # Plotly cuts what lies outside a globe of scale 1, so a smaller one leaves room for labels.
        scale = self.zoom if self.zoom > 1 else _FILLED_SHARE
        # Any layer of the Earth's own would be fetched from the network.
        globe = {
            "projection": {"type": "orthographic", "scale": scale},
            "showcoastlines": False,
            "framecolor": GRAY,
            "bgcolor": PAPER,
        }
        corner = {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "showarrow": False}
        note = corner | {"text": "Some points are on the far side."}
        return {
            "geo": globe | {"lonaxis": grid, "lataxis": grid},
            "annotations": [note] if (np.abs(self.across) > 90).any() else [],
        }


def flatten(columns: Floats, factor: Factor) -> Plane:
    """The picture of a factor's model coordinates."""
    if factor.sign == HYPERBOLIC and factor.dim > 1:
        return _disk(columns[:, 1:], factor)
    if factor.sign == SPHERICAL and factor.dim > 1:
        return _globe(columns, factor)
    if factor.sign == SPHERICAL:
        return Plane(columns[:, 0], columns[:, 1], "Distances run along the circle.")
    if factor.sign == HYPERBOLIC:
        columns = np.arcsinh(columns[:, 1:])
    centered = columns - columns.mean(axis=0)
    scaled = centered / (np.abs(centered).max() or 1.0)
    # Turning a normed plane would change its distances.
    across, up = (scaled if factor.normed and factor.dim == 2 else _main_axes(scaled, 2)).T
    if factor.dim == 1:
        return Plane(across, up, "A line.")
    meaning = f" A distance is {factor.kind.distance}." if factor.normed else ""
    return Plane(across, up, f"{factor.kind.words.capitalize()}{_shown_of(factor)}.{meaning}")


def _disk(spatial: Floats, factor: Factor) -> Disk:
    sizes = np.linalg.norm(spatial, axis=1)
    across, up = _main_axes(spatial / np.where(sizes > 0, sizes, 1.0)[:, None], 2).T
    reach, turn = np.arcsinh(sizes), np.arctan2(up, across)
    shrink = max(float(np.quantile(reach, 0.98)) / _MOST_RADII, 1.0)
    words = (
        f"The Poincaré disk{_shown_of(factor)}. Space grows toward the rim, so points there are "
        "much farther apart than they look."
    )
    if shrink > 1.05:
        words += f" To keep them off it, distances from the center are divided by {shrink:.2g}."
    disk = Disk(*_in_disk(reach, turn, shrink), words, reach, turn, shrink)
    if disk.zoom > 1:
        return replace(
            disk, words=f"{words} These points lie far from the rim, which is not shown."
        )
    return disk


def _in_disk(reach: Floats, turn: Floats, shrink: float) -> tuple[Floats, Floats]:
    radius = np.tanh(reach / (2 * shrink))
    return radius * np.cos(turn), radius * np.sin(turn)


def _globe(columns: Floats, factor: Factor) -> Globe:
    # The embedding is centered on its first axis, which then faces the reader.
    x, (y, z) = columns[:, 0], _main_axes(columns[:, 1:], 2).T
    longitude, latitude = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    words = (
        f"A globe{_shown_of(factor)}. Drag to turn it. Distances alone fix neither north nor which "
        "way round it is."
    )
    return Globe(longitude, latitude, words)


def _main_axes(vectors: Floats, count: int) -> Floats:
    vectors = np.pad(vectors, ((0, 0), (0, max(count - vectors.shape[1], 0))))
    return np.asarray(vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, : -count - 1 : -1])


def _shown_of(factor: Factor) -> str:
    if factor.dim <= 2:
        return ""
    return (
        f", showing the two main directions of {factor.dim}, so points may overlap that lie apart"
    )
