"""Sizes past which work is refused."""

from collections.abc import Callable

from geomlens.core.data import Data, Graph
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.core.wording import in_words
from geomlens.runtime.memory import room

#: The most points for which an n-by-n matrix is made: 3.2 GB.
MOST_MATRIX_POINTS = 20_000
USE_A_PART = "Use a part of the data, or allow more memory."
# Less than this is not worth a look at the limits.
_TRIFLE = 1e6

#: Advice, and the bytes that the work would need if it were followed.
Leaner = tuple[str, float]


def fits(size: float) -> bool:
    return size <= _TRIFLE or size <= room().free


def refuse_unfit(size: float, work: str, *leaner: Leaner, fix: str = USE_A_PART) -> None:
    """Refuse `work` that needs `size` more bytes, with the first `leaner` way that would fit.

    Callers count bytes as benchmarks/memory.py measures them, and err a little high.
    """
    if not fits(size):
        fix = next((advice for advice, less in leaner if fits(less)), fix)
        raise InputError(
            f"{work} needs about {in_words(size)} of memory, more than {room().limit}. {fix}"
        )


def refuse_unfit_on_threads(
    size: Callable[[int], float], threads: int, work: str, *leaner: Leaner, fix: str = USE_A_PART
) -> None:
    """As `refuse_unfit`, where the `size` depends on the threads. Fewer are the first advice."""
    if not fits(size(threads)):
        halves = (threads >> shift for shift in range(1, threads.bit_length()))
        fewer = [(f"Give {option('threads', count)}.", size(count)) for count in halves]
        refuse_unfit(size(threads), work, *fewer, *leaner, fix=fix)


def graph_bytes(data: Data, per_node: float, per_edge: float) -> float:
    """What grows with a graph. The other kinds of data have their own estimates."""
    return per_node * len(data) + per_edge * len(data.sources) if isinstance(data, Graph) else 0


def refuse_large_matrix(points: int, fix: str, *, entry_bytes: float = 8) -> None:
    """Refuse all distances, where each takes `entry_bytes` while the matrix is being made."""
    refuse_many_points(points, fix)
    refuse_unfit(entry_bytes * points**2, f"A matrix of {points:,} points", fix=fix)


def refuse_many_points(points: int, fix: str) -> None:
    """Refuse a matrix that is past the limit with any amount of memory."""
    if points > MOST_MATRIX_POINTS:
        raise InputError(
            f"All distances between {points:,} points would take {8 * points**2 / 1e9:,.0f} GB; "
            f"the limit is {MOST_MATRIX_POINTS:,} points. {fix}"
        )
