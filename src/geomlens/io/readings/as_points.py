"""The evidence that a table's rows, or its columns, are points."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from geomlens.core.data import Points
from geomlens.core.options import reading_option
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.points import Roles, counts_rows, from_rows, roles_of
from geomlens.io.readings.pair_evidence import NODE_TABLE
from geomlens.io.readings.pairing import Sample
from geomlens.io.readings.reading import Reading
from geomlens.io.readings.transposing import sample_columns, transposed
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.evidence import Evidence, likely, possible, ruled_out, shown_by, stated
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

_COLUMNS_TO_JUDGE = 50
_BARCODE = re.compile(r"[ACGT]{10,}")
_COMMON_GENES = {"ACTB", "GAPDH", "A1BG", "A2M"}
_FEATURE_NAME = re.compile(r"(?i)ens[a-z]*g\d|[kd]__|(z?otu|asv|gene)[ _]?\d|\d+(_[a-z])?_at$")


def as_rows(table: Table, options: Options) -> Iterator[Reading]:
    roles = roles_of(table, options.label_column)
    # Names on both axes say nothing of which one has the points.
    has_features = _weigh_columns(table) is not None
    evidence = likely("its rows have names") if has_features else _weigh_rows(table, roles)
    if options.kind == "points" and roles.axes:
        evidence = max(evidence, shown_by("points were asked for"))
    if roles.axes or not options.kind:
        choice = {"kind": "points"} | ({"transpose": False} if has_features else {})
        build = partial(from_rows, table, roles)
        yield Reading("its rows are points", choice, evidence, build)


def as_columns(table: Table, options: Options) -> Iterator[Reading]:
    """A table of counts has its samples in columns."""
    if options.transpose is None and (evidence := _weigh_columns(table)):
        choice = {"kind": "points", "transpose": True}
        build = partial(_from_columns, table, evidence)
        yield Reading("its columns are points", choice, evidence, build)


def _against_rows(sample: Sample, roles: Roles) -> str | None:
    """What shows that the table's numbers are only facts about its rows."""
    table = sample.table
    header = list(map(titles.plain, table.titles[:_COLUMNS_TO_JUDGE]))
    if {"name", "interaction"} <= {title.removeprefix("shared") for title in header}:
        return (
            "it is Cytoscape's table of edges, which lacks their ends (SIF and GraphML have them)"
        )
    if header[:2] == ["id", "label"]:
        label = table.columns[1]
        if not roles.axes or (sample.sort(label) == "text" and sample.is_distinct(label)):
            return NODE_TABLE
    if len(roles.axes) != 1:
        return None if roles.axes else "it has no numbers that could be coordinates"
    if len(roles.labels) > 1:
        return "it has only one column of numbers, among several of labels"
    has_few = 10 * len(sample.names(roles.axes[0])) <= len(sample.cells)
    is_class = sample.sort(roles.axes[0]) == "whole" and (
        has_few or sample.are_about_nodes(roles.axes)
    )
    return NODE_TABLE if is_class and roles.names is not None else None


def _weigh_rows(table: Table, roles: Roles) -> Evidence:
    header, sample = table.titles[:_COLUMNS_TO_JUDGE], Sample(table)
    has_axes = sum(map(titles.is_axis, header)) >= 2 or f"{titles.COORDINATE}1" in header
    if roles.axes and has_axes:
        return shown_by("columns are titled as axes")
    if reason := _against_rows(sample, roles):
        return ruled_out(reason)
    if all(titles.is_blank(table.title(axis)) for axis in roles.axes[:_COLUMNS_TO_JUDGE]):
        return _weigh_untitled(sample, roles)
    paired = {place for pair in end_titles.suggested_ends(header) for place in pair}
    paired |= end_titles.about_ends(header, [header[place] for place in paired])
    marks = (titles.is_value, titles.is_two_faced, titles.is_aside)
    measures = [
        axis
        for axis in roles.axes[:_COLUMNS_TO_JUDGE]
        if not any(mark(table.title(axis)) for mark in marks)
        and not any(table.columns[place] == axis for place in paired)
        and not (table.role(axis) == "integer" and end_titles.is_about_nodes(table.title(axis)))
    ]
    if len(roles.axes) > MOST_EDGE_COLUMNS and not paired:
        measures = measures or roles.axes
    # An id or a row's number may as well be an edge's.
    title = None if roles.names is None else table.title(roles.names)
    is_index = title == "" and table.role(table.columns[0]) == "text"
    if len(measures) > 1 and (is_index or titles.names_things(title)):
        return shown_by("each row has a name of its own, and several measurements")
    return likely("it has columns of measurements") if measures else possible()


def _weigh_untitled(sample: Sample, roles: Roles) -> Evidence:
    table, columns = sample.table, sample.table.columns
    if len(columns) < 2 or not all(map(sample.holds_ids, columns[:2])):
        return likely("it has columns of measurements") if len(roles.axes) > 1 else possible()
    is_named = roles.names is not None and (
        titles.is_name(table.title(roles.names)) or counts_rows(table, roles.names)
    )
    if is_named and len(roles.axes) > 1:
        return likely("each row has a name or a number, and several measurements")
    has_many = len(columns) > MOST_EDGE_COLUMNS and len(roles.axes) > 2
    return likely("it has many columns of numbers") if has_many else possible()


def _weigh_columns(table: Table) -> Evidence | None:
    """None unless names on both axes stand around numbers from 0 up."""
    corner, *header = table.titles or [""]
    first = table.columns[0]
    ends = end_titles.standard_ends(table.titles[:3])
    if len(header) < 2 or (ends and ends.sure):
        return None
    is_marked = titles.lists_features(corner) and str(corner).startswith("#")
    if not is_marked and (table.role(first) != "text" or any(map(titles.is_axis, header[:9]))):
        return None
    rows = list(map(str, table.labels(first)))
    columns = sample_columns(table)
    if len(columns) < 2 or len(set(rows)) < len(rows) or set(rows) == set(map(str, header)):
        return None
    some = [column for column in columns[:_COLUMNS_TO_JUDGE] if table.is_parsed(column)]
    values = table.numbers(some)
    are_counts = bool((values == np.floor(values)).all()) or titles.plain(corner) == "cladename"
    are_amounts = len(some) > 1 and (values >= 0).all()
    if is_marked or (are_amounts and are_counts and titles.lists_features(corner)):
        return stated(f"{table.describe(first)} lists their features")
    if not are_amounts:
        return None
    if all(_BARCODE.search(str(table.title(column))) for column in some):
        return stated("they are titled by the barcodes of cells")
    sums, across = values.sum(axis=0), values.sum(axis=1)
    is_even = np.allclose(sums, sums[0], rtol=1e-4) and not np.allclose(
        across, across[0], rtol=1e-4
    )
    # Ranks have one sum too, but are whole and never 0.
    if is_even and 3 < len(rows) != len(columns) and (not are_counts or (values == 0).any()):
        return stated(f"each column sums to {sums[0]:.0f}")
    has_genes = not _COMMON_GENES.isdisjoint(map(str.upper, rows))
    is_titled = titles.lists_features(corner) or titles.may_list_features(corner)
    if is_titled or has_genes or all(map(_FEATURE_NAME.match, rows[:20])):
        return likely("its rows are named as genes or taxa are")
    return None


def _from_columns(table: Table, evidence: Evidence) -> Points:
    note = (
        f"The columns were read as the points, because {evidence.reason}; give "
        f"{reading_option('transpose', False)} for the rows."
    )
    turned = transposed(replace(table, notes=(*table.notes, note)))
    points = from_rows(turned, Roles(names=0, axes=list(turned.columns[1:]), labels=[], notes=[]))
    return replace(points, column_roles=table.roles(points=sample_columns(table)))
