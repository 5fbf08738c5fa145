"""Whether distances are a metric, with a witness where they are not."""

from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Distances, Graph, Names, entries_of, unknown_pairs
from geomlens.core.errors import warned
from geomlens.core.options import call
from geomlens.core.wording import figure
from geomlens.distances.view import DistanceView, known_pairs, submatrix, view_distances
from geomlens.paths.detours import Grid
from geomlens.paths.graphs import edge_closure, shortest_path
from geomlens.paths.minplus import closure
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import Run

#: Violations up to this share of the largest distance are rounding, not faults.
TOLERANCE = 1e-9
#: The exact check is cubic. Stages that check only in passing sample past this many points.
MOST_CHECKED_POINTS = 3000
# On one core: for each triple of a matrix's points, and at worst for each edge in each search.
_SECONDS_PER_TRIPLE, _SECONDS_PER_VISIT = 3e-11, 1e-9


@dataclass(frozen=True)
class Violation:
    """The distance between the ends of `detour` exceeds the detour's length by `size`.

    A detour of two points stands for a negative distance between them.
    """

    size: float
    detour: Names

    def __str__(self) -> str:
        first, *stops, last = self.detour
        if not stops:
            return f"the distance between {first} and {last} is negative ({figure(-self.size)})"
        way = ", ".join(map(str, stops)) if len(stops) <= 3 else f"{len(stops)} other points"
        return f"{first} to {last} is {figure(self.size)} longer than the way through {way}"


def outsized_notes(data: Graph | Distances) -> tuple[str, ...]:
    """A warning where the largest entry looks like a code for "unknown"."""
    entries = entries_of(data).ravel()
    sample = entries[:: entries.size // 100_003 + 1]
    if not (positive := sample[sample > 0]).size:
        return ()
    largest = float(np.nanmax(entries))
    all_nines = largest >= 999 and set(f"{largest:.17g}") == {"9"}
    if not all_nines or largest < 10 * np.median(positive):
        return ()
    return (
        warned(
            f"The largest distance, {largest:.0f}, is taken at its word. If it stands for an "
            "unknown one, leave those cells empty: beside it, real faults can pass as rounding."
        ),
    )


def worst_violation(data: Graph | Distances, run: Run) -> Violation | None:
    """The most broken triangle, or the most broken cycle where not every pair has a distance."""
    entries = entries_of(data)
    if not entries.size:
        return None
    refuse_unfit(_check_bytes(data), f"Checking {len(data):,} points for shorter detours")
    graph = data if isinstance(data, Graph) else known_pairs(data)
    if graph is None:
        size, detour = worst_triangle(entries, run)
    else:
        size, detour = _worst_cycle(data, graph, run)
    if size <= TOLERANCE * max(np.nanmax(entries), -np.nanmin(entries)):
        return None
    return Violation(size, tuple(data.names[point] for point in detour))


def check_seconds(data: Graph | Distances) -> float:
    """About the most that `worst_violation` takes on one core."""
    if isinstance(data, Distances):
        return matrix_path_seconds(len(data))
    return graph_path_seconds(len(data), entries_of(data).size)


def matrix_path_seconds(points: int) -> float:
    return _SECONDS_PER_TRIPLE * points**3


def graph_path_seconds(points: int, edges: int) -> float:
    return _SECONDS_PER_VISIT * points * edges


def _check_bytes(data: Graph | Distances) -> float:
    if isinstance(data, Graph):
        return graph_bytes(data, 100, 100)
    entries, unknown = data.matrix.size, 2 * unknown_pairs(data)
    if not unknown:
        return 9 * entries + 4000 * len(data)
    # Listing the known pairs, and then their shortest paths.
    return max(53 * (entries - unknown), 21 * entries + 8 * (entries - unknown))


def worst_triangle(matrix: Floats, run: Run) -> tuple[float, list[int]]:
    """The largest violation in a complete matrix, and its detour."""
    grid = Grid(len(matrix))
    entries = grid.entries[: len(matrix), : len(matrix)]
    np.rint(np.multiply(matrix, grid.fit(matrix), out=entries), out=entries)

    def worst_in(band: slice) -> tuple[float, list[int]]:
        savings, stops = grid.shortcuts(band)
        row, j = divmod(int(savings.argmax()), savings.shape[1])
        if not savings[row, j]:
            return 0.0, []
        i, k = band.start + row, int(stops[row, j])
        return float(matrix[i, j] - matrix[i, k] - matrix[k, j]), [i, k, j]

    negative = (float(-matrix.min()), list(divmod(int(matrix.argmin()), len(matrix))))
    return max(negative, *run.each("Checking triangles", worst_in, grid.bands))


def _worst_cycle(data: Graph | Distances, graph: Graph, run: Run) -> tuple[float, list[int]]:
    lengths = graph.lengths
    if lengths is None or not lengths.size:
        return 0.0, []
    if isinstance(data, Distances):
        shortest = closure(data.matrix, run)[graph.sources, graph.targets]
    else:
        shortest = edge_closure(graph, lengths, run)
    edge = int(np.abs(lengths - shortest).argmax())
    ends = int(graph.sources[edge]), int(graph.targets[edge])
    detour = list(ends) if lengths[edge] < 0 else shortest_path(graph, lengths, *ends)[0]
    return float(abs(lengths[edge] - shortest[edge])), detour


def sample_for_check(distances: Distances) -> tuple[Distances, tuple[str, ...]]:
    """The distances themselves or, with a note, those of an evenly spread sample of the points."""
    if len(distances) <= MOST_CHECKED_POINTS:
        return distances, ()
    kept = np.zeros(len(distances), np.bool_)
    kept[np.linspace(0, len(distances) - 1, MOST_CHECKED_POINTS).astype(np.int64)] = True
    note = (
        f"Triangles were checked among {MOST_CHECKED_POINTS:,} of the {len(distances):,} points; "
        f"{call('inspect')} checks them all."
    )
    return submatrix(distances, kept), (note,)


def checked_view(data: Data, run: Run) -> DistanceView:
    """`view_distances`, with a note where a matrix is no metric."""
    view = view_distances(data, run)
    if isinstance(view.data, Graph):
        return view
    sample, notes = sample_for_check(view.data)
    return replace(view, notes=(*view.notes, *notes, *metric_note(worst_violation(sample, run))))


def metric_note(violation: Violation | None) -> tuple[str, ...]:
    if violation is None:
        return ()
    fault = f"The distances are not a metric: {violation}."
    advice = f"Noise can do this, and so can wrong entries, which {call('audit')} looks for."
    return (warned(f"{fault} They are used as they are. {advice}"),)
