"""`load_signed`: from anything that a user has to a signed graph."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Distances, Graph, Named, Points
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option, reading_option
from geomlens.core.signed import SignedGraph, typical_weight
from geomlens.core.wording import figure
from geomlens.distances.measurements import as_given
from geomlens.distances.tree import Tree
from geomlens.io.interpret.arcs import Arcs, arcs_of_data, rows_of
from geomlens.io.interpret.columns import refuse_columns, refuse_key
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square
from geomlens.io.interpret.suited import with_values_from
from geomlens.io.reader import Source, load_as_given
from geomlens.io.scores import jaccard_option, scores_of
from geomlens.io.tables import titles


def load_signed(
    source: "Source | SignedGraph | pd.Series[Any]",
    *,
    missing: str | float | None = None,
    threshold: float | None = None,
    constrained: bool = False,
    **given: Any,
) -> SignedGraph:
    """Read edge values as scores. The other options are those of `read`.

    Where constraints keep nodes apart, the input is `constrained`, and needs no negative score
    unless its values are titled as probabilities.
    """
    is_score = isinstance(missing, Real) and -math.inf < float(missing) < 0
    if not is_score and missing not in (None, "unknown", "negative"):
        raise InputError(
            f"{option('missing')} must be unknown, negative or a negative score, not {missing!r}."
        )
    if isinstance(source, SignedGraph):
        if threshold is not None:
            raise InputError(f"{source!r} has scores already. Leave out {option('threshold')}.")
        options = Options(**given)
        refuse_columns("A SignedGraph", options)
        refuse_key("A SignedGraph", options)
        return _with_missing(_checked(source), missing)
    if isinstance(source, pd.Series):
        source = _listed(source, own_titles=given.get("source_column") is not None)
    if given.get("kind") not in (None, "graph") or given.get("weights") not in (None, "ignore"):
        raise InputError(
            f"Clustering reads edge values as scores. Leave out {reading_option('kind')} and "
            f"{reading_option('weights')}."
        )
    settings = given | {"kind": "graph", "purpose": "scores", "threshold": threshold}
    data = _listing(source, settings)
    rows = rows_of(data) if isinstance(data, Graph) else data.rows
    assert rows is not None
    arcs = replace(arcs_of_data(data, rows), place=rows.place if isinstance(rows, Arcs) else None)
    if given.get("weights"):
        arcs = replace(arcs, values=None, columns={})
    found = scores_of(arcs, threshold)
    signed = replace(found.signed, column_roles=with_values_from(data.column_roles, found.columns))
    needs_negatives = missing in (None, "unknown")
    needs_negatives &= not constrained or any(map(titles.is_probability, found.columns))
    if needs_negatives and not found.two_sided:
        raise InputError(
            f"{arcs.where} has no negative score, so nothing speaks against one cluster for all. "
            f"Give {option('threshold')} if the values are probabilities, "
            f"{option('missing', 'negative')} if pairs that are not listed are unlike, or "
            f"{jaccard_option()} for a plain graph."
        )
    if needs_negatives and not (signed.scores < 0).any():
        note = (
            "No pair scores below zero, so the clusters are just the connected components. If "
            f"unlikely pairs were filtered out, give {option('missing', 'negative')} or a "
            f"higher {option('threshold')}."
        )
        signed = replace(signed, notes=(*signed.notes, warned(note)))
    if not found.two_sided and found.columns and _are_shares(signed):
        note = (
            "Every value is from 0 to 1, so none counts against its pair; give "
            f"{option('threshold')} if they are probabilities."
        )
        signed = replace(signed, notes=(*signed.notes, warned(note)))
    return _with_missing(_checked(signed), missing)


def _are_shares(signed: SignedGraph) -> bool:
    return bool((signed.scores <= 1).all() and (signed.scores < 1).any())


def _listed(scores: "pd.Series[Any]", *, own_titles: bool) -> pd.DataFrame:
    """A Series that is indexed by pairs, as a table."""
    pairs = scores.index
    if pairs.nlevels == 1 and len(pairs) and {type(pair) for pair in pairs} == {tuple}:
        pairs = pd.MultiIndex.from_tuples(pairs.tolist())
    if pairs.nlevels != 2:
        raise InputError("A Series of scores must be indexed by pairs of names, in two levels.")
    titled = pairs.names if own_titles and all(pairs.names) else ("source", "target")
    ends = {title: pairs.get_level_values(level) for level, title in enumerate(titled)}
    # The name is kept, since it may show that the values are distances.
    title = scores.name if isinstance(scores.name, str) and scores.name not in ends else "score"
    return pd.DataFrame({**ends, title: scores.array})


def _listing(source: Source, settings: dict[str, Any]) -> Graph | Distances:
    """The source as data that has rows. A matrix lists its entries, read before or not."""
    data = load_as_given(source) if isinstance(source, Named) else load_as_given(source, **settings)
    if isinstance(data, Points | Tree):
        raise InputError(
            f"{data!r} holds no scores. Give pairs or a matrix of scores or probabilities, which "
            "are larger for pairs that are more alike."
        )
    if isinstance(data, Graph) or data.rows is not None:
        return data
    square = Square(where=repr(data), names=data.names, matrix=as_given(data).copy())
    return from_square(square, Options(**settings))


def _checked(signed: SignedGraph) -> SignedGraph:
    """Kernels trust the arrays, and users may have made them."""
    sources, targets = (np.array(ends, np.int32) for ends in (signed.sources, signed.targets))
    scores = np.array(signed.scores, np.float64)
    if not (
        len(signed) > 0
        and sources.shape == targets.shape == scores.shape == (scores.size,)
        and ((sources >= 0) & (sources < targets) & (targets < len(signed))).all()
        and (np.diff(sources.astype(np.int64) * len(signed) + targets) > 0).all()
        and np.array_equal([sources, targets], [signed.sources, signed.targets])
        and signed.unlisted <= 0 <= signed.constant
    ):
        raise InputError(
            "A SignedGraph needs nodes, sorted and distinct pairs with source < target, a score "
            "for each, and unlisted <= 0 <= constant. Give a list of pairs instead."
        )
    with np.errstate(over="ignore"):
        if not math.isfinite(np.abs(scores).sum() + signed.unlisted + signed.constant):
            raise InputError("The scores do not add up to a finite number. Scale them down.")
    return replace(
        signed, sources=sources, targets=targets, scores=scores, unlisted=float(signed.unlisted)
    )


def _with_missing(signed: SignedGraph, missing: str | float | None) -> SignedGraph:
    if missing is None or (missing == "negative" and signed.unlisted < 0):
        return signed
    if missing != "negative":
        return replace(signed, unlisted=0.0 if missing == "unknown" else float(missing))
    unlisted = -typical_weight(signed)
    note = f"Each unlisted pair scores {figure(unlisted)}; {option('missing')} also takes a score."
    return replace(signed, unlisted=unlisted, notes=(*signed.notes, note))
