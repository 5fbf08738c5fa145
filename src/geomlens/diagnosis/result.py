"""The result of `diagnose`."""

from dataclasses import dataclass

import pandas as pd

from geomlens.core.result import Result
from geomlens.core.wording import counted, figure, percent
from geomlens.curvature.growth.score import GrowthScore
from geomlens.diagnosis.dimensions import Rung
from geomlens.embedding.result import space_in_words
from geomlens.spaces.layouts import Shape
from geomlens.spaces.spaces import parse_space

_IN_WORDS = {
    "euclidean": "Euclidean (flat)",
    "spherical": "spherical (curved like a globe)",
    "hyperbolic": "hyperbolic (spreading out like a tree)",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagnosis(Result):
    """The space of constant curvature that the distances are most like.

    Attributes:
        geometry: "spherical", "euclidean" or "hyperbolic".
        agreement: The share of random draws of points that gave this verdict.
        uncertain: Whether the draws were split, or the points were too few or too noisy to tell.
        curvature: In 1 / unit² of the input, fitted at `dimension`. 0 when Euclidean.
        curvature_range: The lowest and highest curvature fitted to parts of the points.
        radius: 1 / sqrt(|curvature|), in the input's unit. None when Euclidean.
        dimension: The smallest beyond which the error stops falling by much.
        space: The space to embed in, such as "S2". It is a product such as "S1xS1" where one fits
            far better. The fields above always describe the best single space.
        curvatures: One for each factor of `space`, in 1 / unit² of the input.
        fits: The space, dimension, curvature and distortion of the best fit of each geometry. A
            product that `space` names has a fourth row, whose curvature is NaN.
        growth: The 3-regular growth score, which has no part in the verdict.
    """

    geometry: str
    agreement: float
    uncertain: bool
    curvature: float
    curvature_range: tuple[float, float]
    radius: float | None
    dimension: int
    space: str
    curvatures: tuple[float, ...]
    fits: pd.DataFrame
    growth: GrowthScore
    # The errors by dimension of one draw that voted for the verdict.
    _rungs: tuple[Rung, ...] = ()

    def __str__(self) -> str:
        verdict = f"The geometry is {'probably ' * self.uncertain}{_IN_WORDS[self.geometry]}"
        verdict += f", in {counted(self.dimension, 'dimension')}"
        lines = [f"{verdict}, with radius {figure(self.radius)}." if self.radius else f"{verdict}."]
        if self.agreement < 1:
            lines.append(f"This is uncertain: only {self.agreement:.0%} of random samples agree.")
        elif self.uncertain:
            lines.append("This is uncertain: there is too little to go on.")
        if len(factors := parse_space(self.space) or ()) > 1:
            shape = Shape(tuple(factor.dim for factor in factors), self.curvatures)
            lines[0] = lines[0].replace("The geometry is", "As a single space, the geometry is")
            lines.insert(0, f"The best fit by far is {self.space}, {space_in_words(shape)}.")
        errors = self.fits.sort_values("distortion", kind="stable")[["space", "distortion"]]
        listed = ", ".join(f"{percent(error)} in {space}" for space, error in errors.to_numpy())
        lines.append(f"Average error of the best fits: {listed}.")
        return "\n".join(lines)


def rungs_of(diagnosis: Diagnosis) -> tuple[Rung, ...]:
    """The errors of one sample in ever more dimensions, for the report."""
    return diagnosis._rungs
