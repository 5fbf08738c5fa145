"""Which sections each result gets, the main one first."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from geomlens.analysis import Analysis
from geomlens.clustering.cluster import Clustering
from geomlens.comparison.result import Comparison
from geomlens.core.data import name_index
from geomlens.core.errors import InputError
from geomlens.core.result import Result
from geomlens.curvature.delta.measure import GromovDelta
from geomlens.curvature.growth.score import GrowthScore
from geomlens.curvature.ricci.measures import RicciCurvature
from geomlens.diagnosis.result import Diagnosis, rungs_of
from geomlens.distances.components import covering
from geomlens.distances.quality import error_words
from geomlens.distances.tree import Tree
from geomlens.embedding.embed_tree import TreeEmbedding, laid_out_tree
from geomlens.embedding.result import Embedding, internals
from geomlens.links.result import LinkPrediction
from geomlens.locating.result import Location
from geomlens.nearness.repair import Repair
from geomlens.outliers.result import Audit
from geomlens.report.catalog import ends_among
from geomlens.report.clusters import cluster_sections
from geomlens.report.coloring import Coloring, own_colorings
from geomlens.report.comparison import comparison_section
from geomlens.report.curvature import growth_section, ricci_catalog, ricci_sections
from geomlens.report.errors import Errors, error_section, sample_errors, worst_pairs_section
from geomlens.report.figures import Section
from geomlens.report.links import link_sections
from geomlens.report.maps import EdgeColoring, map_sections
from geomlens.report.positions import position_sections
from geomlens.report.repairs import (
    change_table_section,
    changes_section,
    convergence_section,
)
from geomlens.report.suspects import audit_sections
from geomlens.report.tree_drawing import tree_section
from geomlens.report.verdict import chance_sections, dimensions_section, fits_section
from geomlens.solver.result import SolverResult
from geomlens.trees.fit import TreeFit


def sections_of(result: Result | Tree, color: Any = None) -> list[Section]:
    if color is not None and (
        isinstance(result, TreeEmbedding) or not isinstance(result, Embedding)
    ):
        raise InputError("Only the picture of an embedding that `embed` fitted takes colors.")
    match result:
        case TreeEmbedding():
            text = "No picture of the space could tell these points apart, so here is their tree."
            return [
                tree_section(laid_out_tree(result), text),
                *_error_sections(result, sample_errors(result)),
            ]
        case Location() if color is None:
            return [*position_sections(result), worst_pairs_section(result.worst_pairs)]
        case Embedding():
            maps, errors = _embedding_sections(result, color)
            return [*maps, *errors]
        case Tree():
            return [tree_section(result, f"This is {result}.")]
        case TreeFit():
            return [_fitted_tree(result), worst_pairs_section(result.worst_pairs)]
        case Diagnosis():
            return _diagnosis_sections(result, result.growth)
        case Comparison():
            return [comparison_section(result)]
        case LinkPrediction():
            return link_sections(result)
        case Audit():
            return audit_sections(result)
        case Repair():
            changed = len(result.changes)
            return [changes_section(result), *_repair_sections(result)] if changed else []
        case SolverResult():
            return [convergence_section(result.history)]
        case Clustering():
            return cluster_sections(result)
        case RicciCurvature():
            first, *tables = ricci_sections(result)
            return [
                first._replace(catalog=ricci_catalog(result), wide=True),
                *tables,
                *chance_sections(result.controls),
            ]
        case GromovDelta():
            return chance_sections(result.controls)
        case GrowthScore():
            return [growth_section(result)]
    return []


def main_figure(result: Result | Tree, color: Any) -> Any:
    if not (sections := [each for each in sections_of(result, color) if each.figure]):
        raise InputError(f"There is no picture of {result!r}.")
    return plotly_figure(sections[0])


def plotly_figure(section: Section) -> Any:
    from plotly.graph_objects import Figure

    return Figure(section.figure).update_layout(template="none")


def analysis_maps(analysis: Analysis, color: Any) -> tuple[list[Section], list[Section]]:
    """As `_embedding_sections`, with a graph's curvature among the colors."""
    maps, errors = _colored_by_curvature(analysis, color)
    if analysis.diagnosis.evidence == "none":
        text = (
            "No geometry was found, so the shape of this picture comes from the fitting and says "
            "nothing about the data. Use it only to look up points and their neighbors."
        )
        maps = [each._replace(title="The least bad fit", text=text) for each in maps]
    return maps, errors


def _colored_by_curvature(analysis: Analysis, color: Any) -> tuple[list[Section], list[Section]]:
    embedding, ricci = analysis.embedding, analysis.ollivier or analysis.forman
    if ricci is None or not _has_edges(analysis):
        return _embedding_sections(embedding, color)
    title, names = f"{ricci.method.title()} curvature", name_index(embedding.names)
    nodes = Coloring(title, ricci.nodes.reindex(names), signed=True)
    ends = ends_among(embedding.names, ricci.edges)
    kept = ends.min(axis=1) >= 0
    edges = EdgeColoring(f"{title} of edges", ends[kept], ricci.edges["curvature"].to_numpy()[kept])
    return _embedding_sections(embedding, color, [nodes], edges)


def _has_edges(analysis: Analysis) -> bool:
    """Other data has a neighbor graph, whose curvature readers would take for the space's."""
    return analysis.inspection.kind == "graph"


def analysis_sections(analysis: Analysis, color: Any) -> list[Section]:
    ricci = analysis.ollivier or analysis.forman
    sections, errors = analysis_maps(analysis, color)
    if analysis.repair and not analysis.audit:
        errors = [each._replace(text=f"{each.text} Given means repaired here.") for each in errors]
    if analysis.audit:
        sections += audit_sections(analysis.audit)
    elif analysis.repair:
        sections += _repair_sections(analysis.repair)
    sections += errors
    sections += _diagnosis_sections(
        analysis.diagnosis, analysis.growth or analysis.diagnosis.growth
    )
    sections += ricci_sections(ricci, own_edges=_has_edges(analysis)) if ricci else []
    if analysis.tree and analysis.diagnosis.evidence != "none":
        sections.append(_fitted_tree(analysis.tree))
    return sections


def _embedding_sections(
    embedding: Embedding,
    color: Any,
    local: Sequence[Coloring] = (),
    edges: EdgeColoring | None = None,
) -> tuple[list[Section], list[Section]]:
    """The pictures, and the sections on their errors."""
    # Fits to links or to a hierarchy do not try to keep distances.
    keeps_distances = embedding.preserve not in ("links", "hierarchy")
    errors = sample_errors(embedding) if keeps_distances else None
    attributes = internals(embedding).attributes
    colorings, notes = own_colorings(color, embedding.names, attributes, embedding.left_out)
    colorings += local
    if errors:
        colorings.append(Coloring("Error, %", pd.Series(100 * errors.by_point)))
    first, *others = map_sections(embedding, colorings, edges)
    maps = [first._replace(notes=notes), *others]
    return maps, _error_sections(embedding, errors) if keeps_distances else []


def _error_sections(embedding: Embedding, errors: Errors | None) -> list[Section]:
    # A pair's relative error says nothing where only the order was fitted.
    worst = [worst_pairs_section(embedding.worst_pairs)] if embedding.stress is None else []
    return [error_section(embedding, errors), *worst] if errors else worst


def _diagnosis_sections(diagnosis: Diagnosis, growth: GrowthScore) -> list[Section]:
    sections = [fits_section(diagnosis)]
    if rungs_of(diagnosis):
        sections.append(dimensions_section(diagnosis))
    sections += chance_sections(diagnosis.controls, drawn=True)
    # The growth score names a geometry for any data.
    return sections if diagnosis.evidence == "none" else [*sections, growth_section(growth)]


def _repair_sections(repair: Repair) -> list[Section]:
    return [change_table_section(repair), convergence_section(repair.history)]


def _fitted_tree(fit: TreeFit) -> Section:
    error = error_words(fit.distortion, fit.measured_against)
    return tree_section(fit.tree, f"Its paths{covering(fit.left_out)} are {error}.")
