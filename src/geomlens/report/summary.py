"""The top of the report: the verdict in plain words, how sure it is, and what to do next."""

import shlex
from pathlib import Path
from typing import NamedTuple

from geomlens.analysis import Analysis, provenance_of
from geomlens.core.wording import figure, percent
from geomlens.diagnosis.result import Diagnosis

_MEANINGS = {
    "euclidean": "Ordinary coordinates suit it, and so do methods that assume them, such as PCA "
    "and k-means.",
    "spherical": "It closes in on itself, so a flat map has to stretch or tear it. Measure by "
    "angles: great-circle or cosine distances.",
    "hyperbolic": "Its neighborhoods grow faster than flat space has room for, as in a hierarchy. "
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
_WEAK = "Take this as a lead, and try more than one space before you rely on any."
_RADIUS = " The radius is in the data's own unit: the smaller, the more curved."
# An embedding that is off by more than this is worth more dimensions.
_POOR_FIT = 0.05


class NextStep(NamedTuple):
    """Advice, and the command that follows it."""

    text: str
    command: str = ""


class Summary(NamedTuple):
    """`facts` are pairs of a label and a value."""

    headline: str
    paragraphs: list[str]
    facts: list[tuple[str, str]]
    steps: list[NextStep]


def summarize(analysis: Analysis, folder: Path) -> Summary:
    diagnosis, embedding = analysis.diagnosis, analysis.embedding
    headline, *evidence = str(diagnosis).splitlines()
    found = diagnosis.evidence != "none"
    facts = [("Evidence", str(diagnosis.evidence))] if diagnosis.evidence else []
    facts += [("Space", embedding.space)] * found
    facts.append(("Average error", percent(embedding.distortion)))
    facts.append(("Neighbors kept, of 1", f"{embedding.mean_average_precision:.2f}"))
    if found and (delta := analysis.delta):
        facts.append(("Gromov's delta", "at least " * (not delta.exact) + figure(delta.lower)))
    if analysis.audit:
        facts.append(("Suspect distances", f"{len(analysis.audit.suspects):,}"))
    elif analysis.repair:
        facts.append(("Distances repaired", f"{len(analysis.repair.changes):,}"))
    paragraphs = [_meaning(diagnosis), " ".join(evidence), f"The input has {analysis.inspection}"]
    steps = _next_steps(analysis, folder) if found else _steps_without_geometry(analysis)
    return Summary(headline, list(filter(None, paragraphs)), facts, steps)


def _meaning(diagnosis: Diagnosis) -> str:
    if diagnosis.evidence == "none":
        return _NO_GEOMETRY
    if "x" in diagnosis.space:
        return _PRODUCT
    if diagnosis.evidence == "weak":
        return _WEAK + _RADIUS * bool(diagnosis.radius)
    return _MEANINGS[diagnosis.geometry] + _RADIUS * bool(diagnosis.radius)


def _steps_without_geometry(analysis: Analysis) -> list[NextStep]:
    given = provenance_of(analysis).given
    if analysis.diagnosis.stopped_by:
        return [NextStep("Let the search for a geometry finish.", f"geomlens diagnose {given}")]
    return [
        NextStep("Check that the input was read as you meant it.", f"geomlens inspect {given}"),
        NextStep("Do not rely on coordinates.csv, which is only the least bad fit."),
    ]


def _next_steps(analysis: Analysis, folder: Path) -> list[NextStep]:
    embedding, given, steps = analysis.embedding, provenance_of(analysis).given, []
    clean = given
    if analysis.audit and len(analysis.audit.suspects):
        text, clean = "Check the suspect entries below. suspects.csv lists them all.", "clean.csv"
        steps.append(NextStep(text, f"geomlens audit {given} -o {clean}"))
    elif analysis.repair and not analysis.audit:
        # A stored result from before there were audits was fitted to its repair.
        steps.append(NextStep("Check the suspect entries below. changes.csv lists every change."))
        given = clean = shlex.quote(str(folder / "repaired.csv"))
    elif not analysis.repair and not analysis.inspection.is_metric:
        steps.append(NextStep("Repair the distances.", f"geomlens repair {given} -o repaired.csv"))
    placed = "every point"
    if analysis.left_out:
        placed = f"only the largest component, without {len(analysis.left_out):,} other points,"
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
