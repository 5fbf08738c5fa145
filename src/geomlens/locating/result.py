"""What `locate` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import Names
from geomlens.core.result import BULK
from geomlens.core.wording import counted, figure, percent
from geomlens.embedding.result import Embedding

_SHOWN = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Location(Embedding):
    """An `Embedding` in flat space, with the errors of its positions.

    Its distortion and worst pairs are those of the ranges that are not suspect.

    Attributes
    ----------
    standard_errors
        By name, the root mean square distance from the true position. It is 0 for an anchor, and
        infinite for a point that is free to move. Without anchors it holds once the points that
        are not ambiguous have been turned and shifted onto the truth.
    radii
        By name, the radius of a ball that holds the true position with a chance of 95%.
    covariances
        A matrix for each name, which gives the shape of its error. NaN for a point that is free.
    ambiguous
        The points that the ranges do not pin down.
    folded
        The points in regions that fit far worse than the rest.
    anchors
        The points that held still. Those that most of their ranges contradict are `suspect_points`.
    suspects
        One row for each wrong range, surest first, with the columns source, target, given,
        estimate, and the low and high that the other ranges allow.
    held_out_error
        The median relative error of a range that is predicted from all the others. NaN if no
        range can be.
    absolute_noise, relative_noise
        A range of length d has the standard deviation ``absolute_noise + relative_noise * d``.
        With a column of deviations, `absolute_noise` is their median, scaled to the residuals.
    dimension_errors
        For each dimension that was tried, the median relative error of hidden ranges in a sample.
    fits
        False if the positions predict the ranges little better than a constant would.
    checked
        The number of ranges.
    rough
        True if the time ran out before the errors were found. They and the noise are then NaN, and
        no point or range has been checked.
    """

    standard_errors: "pd.Series[float]" = field(metadata=BULK)
    radii: "pd.Series[float]" = field(metadata=BULK)
    covariances: Floats = field(metadata=BULK)
    ambiguous: Names
    folded: Names
    anchors: Names
    suspects: pd.DataFrame
    held_out_error: float
    absolute_noise: float
    relative_noise: float
    dimension_errors: dict[int, float]
    fits: bool
    checked: int
    rough: bool = False

    def to_table(self) -> pd.DataFrame:
        """`to_frame`, with the columns standard_error, radius_95 and status.

        The status is "anchor", "ambiguous", "folded", "located" or, in a `rough` result, "rough".
        """
        table = self.to_frame()
        marks = {"anchor": self.anchors, "ambiguous": self.ambiguous, "folded": self.folded}
        marked = [table.index.isin(names) for names in marks.values()]
        status = np.select(marked, [*marks], "rough" if self.rough else "located")
        return table.assign(
            standard_error=self.standard_errors, radius_95=self.radii, status=status
        )

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "suspect_count": len(self.suspects)}

    def _outcome(self) -> list[str]:
        dims = counted(self.coordinates.shape[1], "dimension")
        ranges = counted(self.checked, "range")
        if self.rough:
            return [
                f"Placed {counted(len(self.names), 'point')} roughly in {dims}, where they miss "
                f"the {ranges} by {percent(self.distortion)} on average.",
                "There was no time to find the errors of the positions, or any wrong range.",
            ]
        if not self.fits:
            most = max(self.coordinates.shape[1], *self.dimension_errors, 0)
            tried = f"up to {most} dimensions" if 1 in self.dimension_errors and most > 1 else dims
            return [
                f"The {ranges} fit no space: in flat space of {tried}, they are predicted little "
                "better than by one constant. The positions mean nothing."
            ]
        around = f" and {counted(len(self.anchors), 'anchor')}" if self.anchors else ""
        points = counted(len(self.names) - len(self.anchors), "point")
        located = self.to_table().query("status == 'located'")["standard_error"]
        errors = located.dropna()
        some = f"{len(located):,} of " if self.ambiguous or self.folded else ""
        lines = [f"Located {some}{points} in {dims}, from {ranges}{around}."]
        if len(errors):
            lines.append(
                f"The median standard error is {errors.median():.3g}, and the largest "
                f"{errors.max():.3g}."
            )
        lines.append(self._noise_in_words())
        if self.ambiguous:
            lines.append(f"The ranges do not pin down {_some(self.ambiguous)}.")
        if self.suspect_points:
            lines.append(
                f"Most ranges contradict the anchors at {_some(self.suspect_points)}. Check their "
                "coordinates, and that they are in the unit of the ranges."
            )
        if self.folded:
            lines.append(
                f"The fit is far above the noise, and may be folded, at {_some(self.folded)}."
            )
        return lines

    def _sentences(self) -> list[str]:
        return self._outcome() + [f"{claim}." for claim in self._accusation()]

    def _accusation(self) -> list[str]:
        if not (self.fits and (count := len(self.suspects))):
            return []
        return [f"{counted(count, 'range')} {'looks' if count == 1 else 'look'} wrong"]

    def __str__(self) -> str:
        lines = self._outcome()
        for claim in self._accusation():
            lines.append(f"{claim}:")
            lines += [
                f"  {source} - {target}: {figure(given)} should be about {figure(estimate)}"
                for source, target, given, estimate, *_ in self.suspects.head(_SHOWN).to_numpy(
                    object
                )
            ]
            if (more := len(self.suspects) - _SHOWN) > 0:
                lines.append(f"  and {more:,} more")
        return "\n".join(lines)

    def _noise_in_words(self) -> str:
        if np.isnan(self.held_out_error):
            return "No range is checked by the others, so a wrong one would go unnoticed."
        if self.held_out_error < 1e-6:
            return "The ranges are exact: the others predict each to within a millionth."
        parts = []
        if self.absolute_noise:
            parts.append(f"{self.absolute_noise:.2g}")
        if self.relative_noise:
            parts.append(f"{percent(self.relative_noise)} of a range")
        return (
            f"The noise is {' plus '.join(parts)}, and a held-out range is typically off by "
            f"{percent(self.held_out_error)}."
        )


def _some(names: Names) -> str:
    listed = ", ".join(map(str, names[:_SHOWN]))
    more = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return f"{counted(len(names), 'point')}: {listed}{more}"
