"""A list of pairs as it was given. Each job takes the view of it that it needs."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats

Meaning: TypeAlias = Literal["length", "similarity", "complement", "ignore"]
Order: TypeAlias = Literal["directed", "listed", "none"]
Ends: TypeAlias = NDArray[np.integer[Any]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rows:
    """The rows of a list of pairs, in their order, with loops and repeats.

    Attributes
    ----------
    first, second
        Each row's two ends, as places in the data's `names`.
    values, title
        The column of values, and its title.
    meaning
        One of the choices of `weights`, or None while nothing says what the values are.
    columns
        Every column of numbers beside the ends, by title.
    order
        "directed" where the input says that the rows are arcs, "none" where it says that they are
        not, and otherwise "listed".
    right
        Where the nodes are two sets, whether each node is in the second.
    """

    first: Ends
    second: Ends
    values: Floats | None = None
    title: Hashable = ""
    meaning: Meaning | None = None
    columns: Mapping[Hashable, NDArray[Any]] = field(default_factory=dict)
    order: Order = "none"
    right: Flags | None = None
    # The rest lets `read` give the rows another meaning, as if it had the input before it.
    where: str = "The list of pairs"
    #: Whether the caller gave the `meaning`, and whether they chose the column of `values`.
    declared: bool = False
    chosen: bool = False
    #: Raised if the values are used, although their column is a guess.
    doubt: Exception | None = None
    #: Whether the input is a plain list, and not a graph by its format.
    may_be_distances: bool = False
    #: The data's notes that hold only for this column of `values`, under this `meaning`.
    view_notes: tuple[str, ...] = ()
    #: A checksum of the edges or the matrix that were made from these rows, if it was taken.
    view_digest: int | None = None

    def __repr__(self) -> str:
        return f"<Rows: {len(self.first):,}>"

    def take(self, kept: Flags) -> Self:
        return replace(
            self,
            first=self.first[kept],
            second=self.second[kept],
            values=None if self.values is None else self.values[kept],
            columns={title: column[kept] for title, column in self.columns.items()},
            view_digest=None,
        )

    def with_values(self, values: Floats) -> Self:
        columns = {**self.columns, self.title: values} if self.columns else {}
        return replace(self, values=values, columns=columns, view_notes=(), view_digest=None)

    def among(self, nodes: Flags) -> Self:
        """The rows between these nodes, which are numbered afresh."""
        rows = self.take(nodes[self.first] & nodes[self.second])
        number = (np.cumsum(nodes) - 1).astype(np.int32)
        right = None if self.right is None else self.right[nodes]
        return replace(rows, first=number[rows.first], second=number[rows.second], right=right)


def pair_keys(first: Ends, second: Ends, points: int) -> NDArray[np.int64]:
    """One number for each pair, whichever way round it is."""
    keys = np.minimum(first, second).astype(np.int64) * points
    keys += np.maximum(first, second)
    return keys
