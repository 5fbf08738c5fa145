"""The top of the report: the verdict in plain words, how sure it is, and what to do next."""

import shlex
from pathlib import Path
from typing import NamedTuple

from geomlens.analysis import Analysis, provenance_of
from geomlens.core.wording import figure, percent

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
    if not diagnosis.uncertain:
        evidence.insert(0, "Every random sample of the points gave this verdict.")
    facts = [("Space", embedding.space), ("Average error", percent(embedding.distortion))]
    facts.append(("Neighbors kept, of 1", f"{embedding.mean_average_precision:.2f}"))
    if delta := analysis.delta:
        facts.append(("Gromov's delta", "at least " * (not delta.exact) + figure(delta.lower)))
    if analysis.repair:
        facts.append(("Distances repaired", f"{len(analysis.repair.changes):,}"))
    meaning = _MEANINGS[diagnosis.geometry]
    if diagnosis.radius:
        meaning += " The radius is in the data's own unit: the smaller, the more curved."
    if "x" in diagnosis.space:
        meaning = _PRODUCT
    paragraphs = [meaning, " ".join(evidence), f"The input has {analysis.inspection}"]
    return Summary(headline, paragraphs, facts, _next_steps(analysis, folder))


def _next_steps(analysis: Analysis, folder: Path) -> list[NextStep]:
    embedding, given, steps = analysis.embedding, provenance_of(analysis).given, []
    if analysis.repair:
        steps.append(NextStep("Check the suspect entries below. changes.csv lists every change."))
        given = shlex.quote(str(folder / "repaired.csv"))
    elif not analysis.inspection.is_metric:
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
        steps.append(NextStep(text, f"geomlens tree {given} -o best.nwk"))
    return steps
