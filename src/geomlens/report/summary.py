"""The top of the report: the verdict in plain words, how sure it is, and what to do next."""

import math
from typing import NamedTuple

from geomlens.analysis.result import Analysis, provenance_of
from geomlens.core.result import sentences_of
from geomlens.core.wording import counted, figure, percent
from geomlens.diagnosis.result import Diagnosis
from geomlens.distances.basis import basis_words
from geomlens.spaces.layouts import model_unit

_MEANINGS = {
    "euclidean": "Ordinary coordinates suit it, and so do methods that assume them, such as PCA "
    "and k-means.",
    "spherical": "It closes in on itself, so a flat map has to stretch or tear it. Measure by "
    "angles: great-circle or cosine distances.",
    "hyperbolic": "It spreads out faster than flat space has room for, as a hierarchy does. "
    "Hyperbolic coordinates or a tree keep it in fewer dimensions.",
}
_PRODUCT = (
    "Each point has a place in each of these spaces at once, as a torus (S1xS1) is two angles. "
    "S is a sphere, E is flat and H is hyperbolic."
)
_NO_GEOMETRY = (
    "Any data can be given coordinates, and the pictures below show such a fit. Their shape comes "
    "from the fitting, so do not read it as a finding about the data."
)
_WEAK = "The pictures show the best fit found. Try more than one space before you rely on any."
_RADIUS = " The radius is in the data's own unit: the smaller, the more curved."
# An embedding that is off by more than this is worth more dimensions.
_POOR_FIT = 0.05


class NextStep(NamedTuple):
    """Advice, and the command that follows it."""

    text: str
    command: str = ""


class Fact(NamedTuple):
    label: str
    value: str
    meaning: str


class Summary(NamedTuple):
    headline: str
    paragraphs: list[str]
    facts: list[Fact]
    steps: list[NextStep]


def summarize(analysis: Analysis) -> Summary:
    diagnosis = analysis.diagnosis
    headline, *evidence = sentences_of(diagnosis)
    found = diagnosis.evidence != "none" and not diagnosis.stopped_by
    paragraphs = [_meaning(diagnosis), " ".join(evidence), f"The input has {analysis.inspection}"]
    steps = _next_steps(analysis) if found else _steps_without_geometry(analysis)
    return Summary(headline, list(filter(None, paragraphs)), _facts(analysis), steps)


def _facts(analysis: Analysis) -> list[Fact]:
    evidence, embedding, facts = analysis.diagnosis.evidence, analysis.embedding, []
    if evidence:
        facts.append(Fact("Evidence", evidence, "None, weak or strong: how sure the verdict is."))
    if evidence != "none":
        radii = [figure(model_unit(each)) for each in embedding.curvatures if each]
        meaning = "E is flat, S a sphere and H hyperbolic, with its dimension."
        if radii:
            meaning = (
                f"Compute distances from coordinates.csv with radius {' and '.join(radii)}. The "
                "verdict's radius is fitted apart, to a sample."
            )
        facts.append(Fact("Coordinates in", embedding.space, meaning))
    meaning = (
        "How far an embedded distance is from the given one, as a share of it. It is measured "
        f"against {basis_words(embedding.measured_against)}."
    )
    facts.append(Fact("Average error", percent(embedding.distortion), meaning))
    meaning = (
        "Mean average precision (MAP): 1 if each point's neighbors are embedded nearest to it."
    )
    if not math.isnan(embedding.mean_average_precision):
        facts.append(Fact("Neighbors kept", f"{embedding.mean_average_precision:.2f}", meaning))
    if evidence != "none" and (delta := analysis.delta):
        meaning = (
            "How far the worst four points are from fitting a tree, in the data's unit. It lies "
            f"between 0 and half the diameter of {figure(delta.diameter)}."
        )
        value = "at least " * (not delta.exact) + figure(delta.lower)
        facts.append(Fact("Gromov's delta", value, meaning))
    if analysis.audit:
        meaning = "Entries that the others contradict. The fits do not use their values."
        facts.append(Fact("Suspect distances", f"{len(analysis.audit.suspects):,}", meaning))
        if points := analysis.audit.suspect_points:
            meaning = "Points with many distances that are off, such as a row in another unit."
            facts.append(Fact("Suspect points", f"{len(points):,}", meaning))
    elif analysis.repair:
        meaning = "Entries that had to change to satisfy the triangle inequality."
        facts.append(Fact("Distances repaired", f"{len(analysis.repair.changes):,}", meaning))
    return facts


def _meaning(diagnosis: Diagnosis) -> str:
    if diagnosis.evidence == "none":
        return _NO_GEOMETRY
    if "x" in diagnosis.space:
        return _PRODUCT
    if diagnosis.evidence == "weak" or diagnosis.geometry is None:
        return _WEAK
    return _MEANINGS[diagnosis.geometry] + _RADIUS * bool(diagnosis.radius)


def _steps_without_geometry(analysis: Analysis) -> list[NextStep]:
    given = provenance_of(analysis).given
    if analysis.diagnosis.stopped_by:
        return [NextStep("Let the search for a geometry finish.", f"geomlens diagnose {given}")]
    return [
        NextStep("Check that the input was read as you meant it.", f"geomlens inspect {given}"),
        NextStep("Do not rely on coordinates.csv, which is only the least bad fit."),
    ]


def _next_steps(analysis: Analysis) -> list[NextStep]:
    embedding, given, steps = analysis.embedding, provenance_of(analysis).given, []
    clean = given
    if analysis.audit and len(analysis.audit.suspects):
        text, clean = "Check the suspect entries below. suspects.csv lists them all.", "clean.csv"
        steps.append(NextStep(text, f"geomlens audit {given} -o {clean}"))
    elif not analysis.repair and not analysis.inspection.is_metric:
        steps.append(NextStep("Repair the distances.", f"geomlens repair {given} -o repaired.csv"))
    if analysis.audit and (points := analysis.audit.suspect_points):
        others = f" and {counted(len(points) - 1, 'other point')}" if len(points) > 1 else ""
        steps.insert(0, NextStep(f"Check all distances of {points[0]}{others}: many are off."))
    placed = "the largest component" if embedding.left_out else "every point"
    steps.append(NextStep(f"Use coordinates.csv, which places {placed} in {embedding.space}."))
    if embedding.distortion > _POOR_FIT:
        command = f"geomlens embed {given} --dim 10 -o closer.csv"
        steps.append(
            NextStep("For a closer fit, search more dimensions and products of spaces.", command)
        )
    if embedding.mean_average_precision < 1 - _POOR_FIT:
        command = f"geomlens embed {given} --dim 10 --preserve neighbors -o neighbors.csv"
        steps.append(
            NextStep("If nearest neighbors matter more than distances, fit those.", command)
        )
    if analysis.tree and analysis.tree.distortion > 0:
        text = "tree.nwk holds a quick tree. A longer search can find a better one."
        steps.append(NextStep(text, f"geomlens tree {clean} -o best.nwk"))
    return steps
