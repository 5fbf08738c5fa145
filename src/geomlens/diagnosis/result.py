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
from geomlens.diagnosis.judge import AS_GOOD, THRESHOLDS, Evidence, Reason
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
_REASONS: dict[Reason, str] = {
    "star": "on pairs that they never saw, the fits do no better than each point's distance from "
    "one center does",
    "center": "on pairs that they never saw, the fits do no better than a function of the two "
    "points' distances from one center does",
    "chance": "{controls} have as much structure, and no fit in few dimensions is close",
    "few": "{points} are too few to tell geometries apart",
    "components": "the data falls into components that do not show one geometry. The figures are "
    "those of the largest",
    "span": "the points lie in a flat space, and curvature saves none of its dimensions",
    "groups": "the points fall into separate groups, and the few links that join them can give any "
    "shape, most often a tree's",
    "poor": "the data has more structure than {controls}, but the best fit removes only "
    "{explained:.0%} of the squared error of a model without geometry",
    "ordinary": "the fit is fair, but {controls} have as much structure",
    "flat": "flat space of many dimensions fits more closely, so the curvature may only save "
    "dimensions",
    "link": "flat data fits as well, if noise adds to every distance or long distances level off",
    "slight": "some curvature may be there, but it improves on a flat fit only a little",
    "split": "random samples of the data disagree",
    "uneven": "the nodes cover the sphere unevenly, as hop counts on a flat cloud with a sparse "
    "rim also do. Edge lengths would tell the two apart",
    "thin": "the points keep to a thin part of the sphere, as those of a flat torus also do. A box "
    "or lattice with periodic boundaries is such a torus",
    "dimensions": "negative curvature helps the fit, though no more than another flat dimension",
    "short": "paths through this many dimensions take only a few steps, which can hide curvature. "
    "Distances between all pairs would show it",
    "rival": "the closer fits of all pairs favor another space",
    "product": "no single curvature describes the data",
    "stopped": "{stop} ended the fits early",
}
# The center is worth a sentence where it holds this share of the variance, and of the best fit's.
_NOTABLE, _NEARLY_ALL = 0.05, 0.8


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagnosis(Result):
    """The space of constant curvature that the distances are most like, and the evidence for it.

    A result that an earlier release stored has None or NaN in the fields that it did not measure.

    Attributes
    ----------
    evidence : {"none", "weak", "strong"}
        With "none", the data has no geometry that could be found, and the fields below only
        describe the least bad fit. With "weak", it has structure, but the fit is poor or its
        curvature is in doubt.
    geometry : {"spherical", "euclidean", "hyperbolic"}
    uncertain : bool
        True unless the evidence is strong.
    agreement : float
        The share of random draws that give this geometry, each by itself.
    curvature : float
        In 1 / unit² of the input, fitted at `dimension`. 0 when Euclidean.
    radius : float or None
        1 / sqrt(|curvature|), in the input's unit. None when Euclidean.
    dimension : int
        The smallest beyond which the held-out error stops falling sharply.
    curvature_range, dimension_range : tuple
        Where the answer of another seed is likely to lie.
    flat_dimension : int or None
        Where the distances are exactly Euclidean, in how many dimensions.
    space : str
        The space to embed in, such as "S2". It is a product such as "S1xS1" where one fits far
        better. The fields above always describe the best single space.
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

    geometry: Geometry
    evidence: Evidence | None = None
    agreement: float
    uncertain: bool
    curvature: float
    curvature_range: tuple[float, float]
    radius: float | None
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
    _reason: Reason | None = None
    _controls_are: str = ""

    def __str__(self) -> str:
        if self.evidence == "none":
            lines = [self._no_geometry(), self._least_bad()]
        else:
            lines = [*self._verdict(), self._evidence(), self._errors(), self._rival()]
            lines += [self._held_out(self.space), self._against_chance()]
        return "\n".join(filter(None, [*lines, self._flatness(), self._center()]))

    def _why(self, reason: Reason) -> str:
        return _REASONS[reason].format(
            controls=self._controls_are,
            points=counted(len(self.names), "point"),
            explained=self.explained,
            stop=STOP_WORDS[self.stopped_by or "time"],
        )

    def _no_geometry(self) -> str:
        if self._reason == "stopped":
            return f"No geometry was found yet: {self._why('stopped')}. The data may have one."
        if len(self.names) < THRESHOLDS.least_points:
            return f"No geometry can be claimed: {self._why('few')}."
        if math.isnan(self.center_share):
            return "No geometry was found: all distances are equal."
        return f"No geometry was found: {self._why(self._reason or 'star')}."

    def _least_bad(self) -> str:
        fit = f"A fit in {counted(self.dimension, 'dimension')}"
        return "" if self.flat_dimension else self._held_out(fit)

    def _verdict(self) -> list[str]:
        verdict = f"geometry is {'probably ' * self.uncertain}{_IN_WORDS[self.geometry]}"
        verdict += f", in {counted(self.dimension, 'dimension')}"
        verdict += f", with radius {figure(self.radius)}." if self.radius else "."
        if len(factors := parse_space(self.space) or ()) == 1:
            return [f"The {verdict}"]
        shape = Shape(tuple(factor.dim for factor in factors), self.curvatures)
        best = f"The best fit by far is {self.space}, {space_in_words(shape)}."
        return [best, f"As a single space, the {verdict}"]

    def _evidence(self) -> str:
        if self.evidence is None:
            return "This is uncertain." * self.uncertain
        if self._reason:
            return f"The evidence is weak: {self._why(self._reason)}."
        return "The evidence is strong."

    def _errors(self) -> str:
        errors = self.fits.sort_values("distortion", kind="stable")[["space", "distortion"]]
        listed = ", ".join(f"{percent(error)} in {space}" for space, error in errors.to_numpy())
        against = f", against {basis_words(self.measured_against)}" if self.measured_against else ""
        return f"Average error of the best fits{against}: {listed}."

    def _rival(self) -> str:
        """A word on the errors in the line above, where they seem to speak against the verdict."""
        errors = self.fits.set_index("space")["distortion"]
        shown_lower = percent(errors.min()) != percent(errors[self.space])
        if self.geometry != "euclidean":
            as_good = errors[f"E{self.dimension}"] < AS_GOOD * errors[self.space]
            return "Flat space fits about as well, so the radius means little." * bool(as_good)
        if not shown_lower or self._reason == "stopped":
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
        if math.isnan(z):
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
        exact = (
            f"The distances are exactly Euclidean, in {counted(self.flat_dimension, 'dimension')}"
        )
        if self.geometry == "euclidean":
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
