"""The sections of the report that `analyze` writes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from geomlens.analysis.result import Analysis
from geomlens.core.data import name_index
from geomlens.report.catalog import ends_among
from geomlens.report.coloring import Coloring
from geomlens.report.curvature import SIGNS, spread_sections
from geomlens.report.embeddings import maps_and_errors
from geomlens.report.figures import Section
from geomlens.report.maps import EdgeColoring, Layers
from geomlens.report.repairs import change_table_section, solver_sections
from geomlens.report.suspects import audit_sections
from geomlens.report.trees import fitted_tree_section
from geomlens.report.verdict import diagnosis_sections

_NO_GEOMETRY = (
    "No geometry was found, so the shape of this picture comes from the fitting and says nothing "
    "about the data. Use it only to look up points and their neighbors."
)


def analysis_sections(analysis: Analysis, color: Any = None) -> Iterator[Section]:
    found = analysis.diagnosis.evidence != "none"
    layers = _curvature_layers(analysis)._replace(caution="" if found else _NO_GEOMETRY)
    maps, errors = maps_and_errors(analysis.embedding, color, layers)
    yield from (each if found else each._replace(title="The least bad fit") for each in maps)
    if analysis.audit:
        yield from audit_sections(analysis.audit)
        if np.isfinite(analysis.audit.point_factors).any():
            scaled = "Given distances of a suspect point are divided by its factor here."
            errors = [each._replace(text=f"{each.text} {scaled}") for each in errors]
    elif analysis.repair:
        yield change_table_section(analysis.repair)
        yield from solver_sections(analysis.repair)
        errors = [each._replace(text=f"{each.text} Given means repaired here.") for each in errors]
    yield from errors
    yield from diagnosis_sections(analysis.diagnosis, analysis.growth)
    if ricci := analysis.ollivier or analysis.forman:
        yield from spread_sections(ricci, own_edges=_has_edges(analysis))
    if analysis.tree and found:
        yield fitted_tree_section(analysis.tree)


def _curvature_layers(analysis: Analysis) -> Layers:
    ricci = analysis.ollivier or analysis.forman
    if ricci is None or not _has_edges(analysis):
        return Layers()
    names = analysis.embedding.names
    title = f"{ricci.method.title()} curvature"
    signs = SIGNS[ricci.method]
    ends = ends_among(names, ricci.edges)
    kept = ends.min(axis=1) >= 0
    values = ricci.edges["curvature"].to_numpy()[kept]
    return Layers(
        [Coloring(title, ricci.nodes.reindex(name_index(names)), signs)],
        EdgeColoring(f"{title} of edges", signs, ends[kept], values),
    )


def _has_edges(analysis: Analysis) -> bool:
    """Other data has a neighbor graph, whose curvature readers would take for the space's."""
    return analysis.inspection.kind == "graph"
