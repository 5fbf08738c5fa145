"""Sizes past which work is refused."""

from geomlens.core.errors import InputError

#: The most points for which an n-by-n matrix is made: 3.2 GB.
MOST_MATRIX_POINTS = 20_000


def refuse_large_matrix(points: int, fix: str) -> None:
    if points > MOST_MATRIX_POINTS:
        raise InputError(
            f"All distances between {points:,} points would take {8 * points**2 / 1e9:,.0f} GB; "
            f"the limit is {MOST_MATRIX_POINTS:,} points. {fix}"
        )
