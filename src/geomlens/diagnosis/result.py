"""The result of `diagnose`, and its words."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pandas as pd

from geomlens.core.result import Result
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, figure, percent
from geomlens.curvature.chance.nulls import SHUFFLED
from geomlens.curvature.growth.score import GrowthScore
from geomlens.diagnosis.dimensions import Rung
from geomlens.diagnosis.judge import TESTS, Evidence, Reason
from geomlens.diagnosis.reading import THRESHOLDS
from geomlens.distances.basis import Basis, basis_words
from geomlens.embedding.result import space_in_words
from geomlens.spaces.layouts import Shape
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SPHERICAL, parse_space

Geometry: TypeAlias = Literal["spherical", "euclidean", "hyperbolic"]
GEOMETRIES: dict[int, Geometry] = {
    FLAT: "euclidean",
    SPHERICAL: "spherical",
    HYPERBOLIC: "hyperbolic",
}
_IN_WORDS = {
    "euclidean": "Euclidean (flat)",
    "spherical": "spherical (curved like a globe)",
    "hyperbolic": "hyperbolic (spreading out like a tree)",
}
# The center is worth a sentence where it holds this share of the variance, and of the best fit's.
_NOTABLE, _NEARLY_ALL = 0.05, 0.8


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagnosis(Result):
    """The geometry of the distances where the evidence is strong, and the best fit in any case.

    A result that an earlier release stored has None or NaN in the fields that it did not measure.

    Attributes
    ----------
    geometry : {"spherical", "euclidean", "hyperbolic"} or None
        None unless the evidence is strong.
    compatible : tuple of str
        The geometries that the data does not rule out. It is empty for noise.
    evidence : {"none", "weak", "strong"}
        With "none", no geometry could be found. With "weak", the data cannot tell which it is.
    reason : str or None
        Unless the evidence is strong, the first test that failed, such as "few" or "order".
    curvature : float or None
        In 1 / unit² of the input, fitted at `dimension`. 0 when Euclidean, and None without a
        `geometry`.
    radius : float or None
        1 / sqrt(|curvature|), in the input's unit. None without a curved `geometry`.
    curvature_range, dimension_range : tuple or None
        Where the answer of another seed is likely to lie. None without a `geometry`.
    dimension : int
        That of the best single space: where the held-out error stops falling sharply.
    agreement : float
        The share of random draws that favor the sign of that space, each by itself. NaN for noise.
    flat_dimension : int or None
        Where the distances are exactly Euclidean, in how many dimensions.
    space : str
        The best fit found, such as "S2", which any data has. It is a product such as "S1xS1" where
        one fits far better.
    curvatures : tuple of float
        One for each factor of `space`, in 1 / unit² of the input.
    fits : DataFrame
        The space, dimension, curvature and distortion of the best fit of each geometry. A product
        that `space` names has a fourth row, whose curvature is NaN.
    held_out_distortion : float
        The mean relative error of a fit in `space`, on pairs that were left out of it.
    explained : float
        The share of the held-out squared error of the star model d = a_i + a_j that the best fit,
        in any dimension, removes. It is negative where the star model does better.
    center_share : float
        The share of the distances' variance that the star model predicts.
    controls : DataFrame
        For each statistic: its value in the ``data``, its mean in the ``controls``, their ``sd``
        and ``count``, and ``z``.
    measured_against : {"direct", "paths", "hops"}
        Which distances the verdict and its errors are about.
    growth : GrowthScore
        The 3-regular growth score, which has no part in the verdict.
    """

    geometry: Geometry | None = None
    compatible: tuple[Geometry, ...]
    evidence: Evidence
    reason: Reason | None = None
    agreement: float
    curvature: float | None = None
    curvature_range: tuple[float, float] | None = None
    radius: float | None = None
    dimension: int
    dimension_range: tuple[int, int] | None = None
    flat_dimension: int | None = None
    space: str
    curvatures: tuple[float, ...]
    fits: pd.DataFrame
    held_out_distortion: float = math.nan
    explained: float = math.nan
    center_share: float = math.nan
    controls: pd.DataFrame | None = None
    measured_against: Basis | None = None
    growth: GrowthScore
    _rungs: tuple[Rung, ...] = ()
    _controls_are: str = ""

    def _sentences(self) -> list[str]:
        if self.evidence == "none":
            lines = [self._no_geometry(), self._least_bad()]
        else:
            lines = self._named() if self.evidence == "strong" else self._undecided()
            lines += [self._errors(), self._rival(), self._held_out(self.space)]
            lines.append(self._against_chance())
        return list(filter(None, [*lines, self._flatness(), self._center()]))

    def _why(self) -> str:
        if self.reason is None:
            return "the evidence is weak"
        return TESTS[self.reason].words.format(
            controls=self._controls_are,
            points=counted(len(self.names), "point"),
            stop=STOP_WORDS[self.stopped_by or "time"],
        )

    def _no_geometry(self) -> str:
        if math.isnan(self.center_share):
            return "No geometry was found: all distances are equal."
        return f"No geometry was found: {self._why()}."

    def _least_bad(self) -> str:
        fit = f"A fit in {counted(self.dimension, 'dimension')}"
        return "" if self.flat_dimension else self._held_out(fit)

    def _named(self) -> list[str]:
        assert self.geometry
        size = f"in {counted(self.dimension, 'dimension')}"
        size += f", with radius {figure(self.radius)}" if self.radius else ""
        verdict = f"The geometry is {_IN_WORDS[self.geometry]}, {size}."
        return [verdict, self._product(), "The evidence is strong."]

    def _product(self) -> str:
        if len(factors := parse_space(self.space) or ()) < 2:
            return ""
        shape = Shape(tuple(factor.dim for factor in factors), self.curvatures)
        return f"The best fit by far is {self.space}, {space_in_words(shape)}."

    def _undecided(self) -> list[str]:
        *others, last = (name.replace("euclidean", "flat") for name in self.compatible)
        choice = f"{', '.join(others)} or {last}" if others else f"perhaps {last}"
        verdict = f"{choice.capitalize()}: the data cannot tell, because {self._why()}."
        remedy = TESTS[self.reason].remedy if self.reason else ""
        if self.reason == "groups":
            # The hubs of a hyperbolic network make groups too, so the geometry stays open.
            verdict = f"Groups, but no space of few dimensions is shown: {self._why()}."
            remedy = f"The data may still be {choice}. {remedy}"
        if self.reason == "stopped":
            verdict = f"No geometry was found yet: {self._why()}."
        best = self._product() or f"The best fit found is {self.space}."
        return [verdict, remedy, best]

    def _errors(self) -> str:
        errors = self.fits.sort_values("distortion", kind="stable")[["space", "distortion"]]
        listed = ", ".join(f"{percent(error)} in {space}" for space, error in errors.to_numpy())
        against = f", against {basis_words(self.measured_against)}" if self.measured_against else ""
        return f"Average error of the best fits{against}: {listed}."

    def _rival(self) -> str:
        """A word on the errors in the line above, where they seem to speak against the verdict."""
        errors = self.fits.set_index("space")["distortion"]
        shown_lower = percent(errors.min()) != percent(errors[self.space])
        if self.geometry != "euclidean" or not shown_lower:
            return ""
        if self.flat_dimension:
            return f"{errors.idxmin()} only makes up for the flat dimensions that are left out."
        causes = "noise" if self._controls_are == SHUFFLED else "the zigzag of paths"
        return (
            f"{errors.idxmin()} fits more closely, but that happens with flat data too, where "
            f"curvature makes up for {causes} and for dimensions that are left out."
        )

    def _held_out(self, fit: str) -> str:
        if math.isnan(self.held_out_distortion):
            return ""
        return f"{fit} is off by {percent(self.held_out_distortion)} on pairs that it never saw."

    def _against_chance(self) -> str:
        if self.controls is None or self.geometry != "hyperbolic" or self._controls_are == SHUFFLED:
            return ""
        own, usual, z = (self.controls[key]["curvature_gain"] for key in ("data", "controls", "z"))
        # A control whose curved fit fails has a gain far below zero, which is no share of anything.
        if math.isnan(z) or min(own, usual) < 0:
            return ""
        more = "more" if z >= THRESHOLDS.beyond_chance else "no more"
        words = (
            f"Curvature removes {own:.0%} of the flat fit's error here, and {usual:.0%} in "
            f"{self._controls_are}: by that measure, the data is {more} hyperbolic than chance."
        )
        structure = self.controls["z"]["structure"]
        if z < THRESHOLDS.beyond_chance <= structure:
            words += (
                f" What sets it apart from them is its structure (z = {structure:.0f}), which "
                "hyperbolic space holds best."
            )
        return words

    def _flatness(self) -> str:
        if self.flat_dimension is None:
            return ""
        dims = counted(self.flat_dimension, "dimension")
        exact = f"The distances are exactly Euclidean, to about five digits, in {dims}"
        if self.evidence == "none" or not any(self.curvatures):
            return f"{exact}."
        return f"{exact}, so curvature saves dimensions here and is not needed."

    def _center(self) -> str:
        center = self.center_share
        best = 1 - (1 - center) * (1 - max(self.explained, 0.0))
        if not center >= max(_NOTABLE, _NEARLY_ALL * best):
            return ""
        rest = (
            f"where the best fit explains {best:.0%}" if self.explained > 0 else "and no fit more"
        )
        return (
            "Distance from a center explains nearly everything"
            f"{' that any fit does' * (center < _NEARLY_ALL)}: {center:.0%} of the variance in "
            f"the distances, {rest}."
        )


def rungs_of(diagnosis: Diagnosis) -> tuple[Rung, ...]:
    """The held-out errors in ever more dimensions, for the report."""
    return diagnosis._rungs
