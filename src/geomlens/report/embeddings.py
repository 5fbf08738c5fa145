"""An embedding's sections: its pictures, and those on its errors."""

from typing import Any

import pandas as pd

from geomlens.embedding.embed_tree import TreeEmbedding, laid_out_tree
from geomlens.embedding.result import Embedding, internals
from geomlens.report.coloring import Coloring, own_colorings
from geomlens.report.errors import Errors, error_section, sample_errors
from geomlens.report.figures import Section
from geomlens.report.maps import Layers, map_sections
from geomlens.report.tables import worst_pairs_section
from geomlens.report.trees import tree_section


def embedding_sections(embedding: Embedding, color: Any = None) -> list[Section]:
    maps, errors = maps_and_errors(embedding, color, Layers())
    return [*maps, *errors]


def tree_embedding_sections(embedding: TreeEmbedding) -> list[Section]:
    text = "No picture of the space could tell these points apart, so here is their tree."
    return [
        tree_section(laid_out_tree(embedding), text),
        *_error_sections(embedding, sample_errors(embedding)),
    ]


def maps_and_errors(
    embedding: Embedding, color: Any, layers: Layers
) -> tuple[list[Section], list[Section]]:
    """The pictures, with the user's colors before those of `layers`, and the errors' sections."""
    # Fits to links or to a hierarchy do not try to keep distances.
    keeps_distances = embedding.preserve not in ("links", "hierarchy")
    errors = sample_errors(embedding) if keeps_distances else None
    attributes = internals(embedding).attributes
    colorings, notes = own_colorings(color, embedding.names, attributes, embedding.left_out)
    colorings += layers.colorings
    if errors:
        colorings.append(Coloring("Error, %", pd.Series(100 * errors.by_point)))
    first, *others = map_sections(embedding, layers._replace(colorings=colorings))
    maps = [first._replace(notes=notes), *others]
    return maps, _error_sections(embedding, errors) if keeps_distances else []


def _error_sections(embedding: Embedding, errors: Errors | None) -> list[Section]:
    # A pair's relative error says nothing where only the order was fitted.
    worst = [worst_pairs_section(embedding.worst_pairs)] if embedding.stress is None else []
    return [error_section(embedding, errors), *worst] if errors else worst
