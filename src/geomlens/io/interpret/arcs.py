"""Pairs as an input lists them, before they become a graph, distances or scores."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats
from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.io.tables.cells import shown


@dataclass(frozen=True, kw_only=True, eq=False)
class Arcs:
    """Pairs of node numbers as the input lists them, with loops and repeats.

    `title` is that of the values, and `doubt` is raised if they are used although their column is
    a guess. Only a list of pairs `may_be_distances` without being told so. The `order` of a pair's
    ends is "directed" where the input says that they are arcs, and "none" where it says that they
    are not. For clustering, values may be weights for a pair, beside weights `against` it.
    """

    where: str
    names: Names
    first: NDArray[np.integer[Any]]
    second: NDArray[np.integer[Any]]
    values: Floats | None = None
    against: Floats | None = None
    title: Hashable = ""
    doubt: InputError | None = None
    self_similarity: float | None = None
    may_be_distances: bool = False
    order: Literal["directed", "listed", "none"] = "none"
    place: Callable[[int], str] | None = None
    notes: tuple[str, ...] = ()

    def refuse(self, arc: int, problem: str) -> InputError:
        ends = " and ".join(shown(self.names[end[arc]]) for end in (self.first, self.second))
        where = self.place(arc) if self.place else self.where
        return InputError(f"{where}: the edge between {ends} {problem}")

    def selves(self) -> Floats:
        """Each node's value with itself, or NaN."""
        found = np.full(len(self.names), self.self_similarity or np.nan)
        if self.values is not None:
            loops = self.first == self.second
            found[self.first[loops]] = self.values[loops]
        return found
