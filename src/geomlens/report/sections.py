"""Which sections each result gets, the main one first."""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any

from geomlens.core.errors import InputError
from geomlens.report.figures import Section

# By class. They are imported on use, so that a page loads the code of its own result alone.
_BUILDERS = {
    "Analysis": "analyses:analysis_sections",
    "Audit": "suspects:audit_sections",
    "Clustering": "clusters:cluster_sections",
    "Comparison": "comparison:comparison_sections",
    "Diagnosis": "verdict:diagnosis_sections",
    "Embedding": "embeddings:embedding_sections",
    "GromovDelta": "chance:chance_sections",
    "GrowthScore": "curvature:growth_sections",
    "HyperbolicMetric": "trees:nearest_sections",
    "LinkPrediction": "links:link_sections",
    "Location": "positions:position_sections",
    "Repair": "repairs:repair_sections",
    "RicciCurvature": "curvature:ricci_sections",
    "SolverResult": "repairs:solver_sections",
    "Tree": "trees:tree_sections",
    "TreeEmbedding": "embeddings:tree_embedding_sections",
    "TreeFit": "trees:fit_sections",
}


def kind_of(result: object) -> str | None:
    """The nearest of its classes that has sections."""
    return next((each.__name__ for each in type(result).mro() if each.__name__ in _BUILDERS), None)


def sections_of(result: object, color: Any = None) -> Iterable[Section]:
    kind = kind_of(result)
    if color is not None and kind not in ("Analysis", "Embedding"):
        raise InputError("Only the picture of an embedding that `embed` fitted takes colors.")
    if kind is None:
        return []
    build = resolve_name(f"geomlens.report.{_BUILDERS[kind]}")
    sections: Iterable[Section] = build(result) if color is None else build(result, color)
    return sections


def main_figure(result: object, color: Any) -> Any:
    from plotly.graph_objects import Figure

    for section in sections_of(result, color):
        if section.figure:
            return Figure(section.figure).update_layout(template="none")
    raise InputError(f"There is no picture of {result!r}.")
