"""What the values of pairs mean, as the caller or their title says, or else the question."""

from collections.abc import Hashable

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Graph
from geomlens.core.errors import InputError, Question
from geomlens.core.options import reading_option
from geomlens.core.rows import Meaning, Rows
from geomlens.io.interpret import similarities
from geomlens.io.interpret.arcs import Arcs, arcs_of_data, rows_of
from geomlens.io.interpret.options import Options
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown

_SAMPLED_POINTS = 100
# In standard errors.
_LIKELY = 2.0
_SURE = 3.0


def meaning_of(arcs: Arcs, options: Options) -> Meaning | None:
    """None where the values differ and nothing says what they are."""
    if arcs.values is None or options.weights == "ignore":
        _refuse_to_use_none(arcs, options)
        return "ignore"
    if options.purpose in ("scores", "pairs"):
        return None
    if options.weights or options.kind == "distances":
        return options.weights or "length"
    is_length = titles.is_length(arcs.title)
    if _is_in_doubt(arcs) or titles.is_similarity(arcs.title):
        if options.needs_lengths or is_length:
            raise _question(arcs)
        are_strengths = titles.is_strength(arcs.title) and not (arcs.values < 0).any()
        return "similarity" if are_strengths else None
    return "length" if options.needs_lengths or is_length else None


def are_distances_by_content(arcs: Arcs, graph: Graph) -> bool:
    """Whether a list of most pairs, whose title does not say so, shows that it holds distances."""
    assert graph.values is not None
    if _is_in_doubt(arcs) or titles.is_similarity(arcs.title) or titles.is_match_value(arcs.title):
        return False
    # Values that are all alike, or only 0 and 1, mark links.
    known = graph.values[~np.isnan(graph.values)]
    if len(known) > 1 and (np.ptp(known) == 0 or np.isin(known, (0, 1)).all()):
        return False
    if (arcs.selves() == 0).any():
        return True
    if similarities.are_like_identities(graph.values):
        return False
    size = min(len(graph), _SAMPLED_POINTS)
    inner = graph.targets < size
    matrix = np.full((size, size), np.nan)
    matrix[graph.sources[inner], graph.targets[inner]] = graph.values[inner]
    matrix = np.fmin(matrix, matrix.T)
    skew = _skew_of_triangles(matrix)
    detours = np.fmin.reduce(matrix[:, :, None] + matrix, axis=1)
    if (matrix > 1.001 * detours).any():
        return skew < -_SURE
    # A metric is taken for one, unless its title is also a usual one for strengths.
    return skew < (-_LIKELY if titles.is_value(arcs.title) else _LIKELY)


def _skew_of_triangles(matrix: Floats) -> float:
    """The mean product of a triangle's three sides about their mean rank, in standard errors.

    Two points that are near a third are near each other. So three low values meet in distances,
    which makes this negative, and three high ones in similarities.
    """
    known = ~np.isnan(matrix)
    if not known.any():
        return 0.0
    ranks = np.unique(matrix[known], return_inverse=True)[1]
    sides = np.zeros(matrix.shape)
    sides[known] = ranks - ranks.mean()
    # An outlying point makes all of its sides long, which says nothing.
    rows = sides.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    sides = np.where(known, sides - rows[:, None] - rows, 0.0)
    squares = sides**2
    variance = 6 * np.sum(squares @ squares * squares)
    return float(np.sum(sides @ sides * sides) / np.sqrt(variance)) if variance else 0.0


def _is_in_doubt(arcs: Arcs) -> bool:
    """Whether the values are similarities, or have a title that similarities have too."""
    assert arcs.values is not None
    selves = arcs.selves()
    is_two_faced = titles.is_two_faced(arcs.title) and not (selves == 0).any()
    return is_two_faced or bool(similarities.why_similar(arcs.title, selves, arcs.values))


def _refuse_to_use_none(arcs: Arcs, options: Options) -> None:
    if options.kind == "distances" or options.declares_values:
        given = ("weights", options.weights) if options.declares_values else ("kind", "distances")
        raise InputError(
            f"{arcs.where} has no edge values to use, which {reading_option(*given)} needs. "
            "Add a column of values, or leave out that option."
        )


def ask_for_meaning(graph: Graph, *, links_only: bool) -> None:
    """Stop a job whose answer depends on values that have no meaning yet.

    One that takes `links_only` must know only whether some values say "not linked".
    """
    if has_unexplained_values(graph):
        arcs = arcs_of_data(graph, rows_of(graph))
        if not links_only or _between_nodes(arcs).min() <= 0:
            raise _question(arcs)


def has_unexplained_values(data: Data) -> bool:
    """Values that are all alike say no more than the edges do."""
    if not isinstance(data, Graph) or data.values is None:
        return False
    values = _between_nodes(rows_of(data))
    return len(values) > 0 and values.min() < values.max()


def _between_nodes(rows: Rows) -> Floats:
    assert rows.values is not None
    return np.asarray(rows.values[(rows.first != rows.second) & ~np.isnan(rows.values)])


def _question(arcs: Arcs) -> Question:
    """It offers only the choices that these values allow."""
    assert arcs.values is not None
    values, selves = _between_nodes(arcs), arcs.selves()
    top = np.median(similarities.self_similarities(selves, values, arcs.title))
    similar = similarities.why_similar(arcs.title, selves, arcs.values)
    is_whole = not np.isnan(arcs.values).any()
    choices = {}
    if (similar or top == 1 or similarities.are_like_identities(values)) and (values <= top).all():
        choices["complement"] = f"for lengths of {top:g} less each"
    elif (selves > 0).all():
        choices["complement"] = "for the mean of two points' own values less that of their pair"
    if is_whole and (values >= 0).all():
        unlinked = " and 0 is no link" if (values == 0).any() else ""
        choices["similarity"] = f"if larger is nearer{unlinked} (length = 1 / value)"
    if is_whole:
        choices["length"] = "if they are lengths"
    choices["ignore"] = "to count every row as one hop"
    if similar:
        problem = f"{arcs.where} holds similarities, and not distances: {similar}."
    elif titles.is_similarity(arcs.title):
        problem = f"{arcs.where}: the values{_titled(arcs.title)} seem to be no lengths."
    else:
        problem = f"{arcs.where}: nothing says what the values{_titled(arcs.title)} mean."
    return Question(problem, "weights", choices)


def _titled(title: Hashable) -> str:
    if not str(title):
        return ""
    return f" in {title}" if str(title).startswith("column ") else f" titled {shown(title)}"
