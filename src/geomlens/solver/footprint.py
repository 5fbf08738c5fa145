"""The solver's limits on size and memory. Figures are measured peaks, in bytes."""

from geomlens.core.data import Distances, Graph, unknown_pairs
from geomlens.core.errors import InputError
from geomlens.runtime.limits import fits, graph_bytes, refuse_unfit
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.rows import Rows

MOST_POINTS = 10_000
# What a problem takes with few rows. Each round then checks that its own rows fit.
_PER_PAIR, _PER_EDGE, _PER_NODE, _PER_FILLED_ENTRY = 160, 180, 50, 32
#: What the searches and the result take for each variable, beside the rows.
SCRATCH = 80
_MOST_ENTRIES = 2**31 - 1
_FIX = "Use a part of it, or give the pairs that matter as an edge list."


def refuse_past_limit(points: int) -> None:
    if points > MOST_POINTS:
        raise InputError(
            f"A matrix of {points:,} points is past the solver's limit of {MOST_POINTS:,}. {_FIX}"
        )


def refuse_large_matrix_problem(points: int, unknown: int = 0) -> None:
    """Refuse a matrix, with this many unknown pairs, that the solver has no room for."""
    refuse_past_limit(points)
    size = _matrix_bytes(points, unknown)
    refuse_unfit(size, f"Solving for a matrix of {points:,} points", fix=_FIX)


def refuse_large_problem(data: Graph | Distances) -> None:
    if isinstance(data, Distances):
        refuse_large_matrix_problem(len(data), unknown_pairs(data))
    else:
        refuse_unfit(problem_bytes(data), f"Solving for {data}")


def problem_bytes(data: Graph | Distances) -> float:
    if isinstance(data, Distances):
        return _matrix_bytes(len(data), unknown_pairs(data))
    return graph_bytes(data, _PER_NODE, _PER_EDGE)


def _matrix_bytes(points: int, unknown: int) -> float:
    known = points * (points - 1) // 2 - unknown
    return _PER_EDGE * known + _PER_FILLED_ENTRY * points**2 if unknown else _PER_PAIR * known


def next_round_fits(active: ActiveSet, kept: int, found: Rows, scratch: float) -> bool:
    """Whether there is room to merge in the found rows, and then to find as many again."""
    share = kept / max(len(active), 1)
    if share * len(active.rows.columns) + len(found.columns) > _MOST_ENTRIES:
        return False
    return fits(share * _size(active.rows) + 2 * _size(found) + scratch)


def _size(rows: Rows) -> int:
    """With a multiplier for each."""
    return sum(array.nbytes for array in rows) + 8 * len(rows.keys)
