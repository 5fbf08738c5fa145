"""`load_signed`: from anything that a user has to a signed graph."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Distances, Graph, Points
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option, reading_option
from geomlens.core.signed import SignedGraph, typical_weight
from geomlens.core.wording import figure
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.columns import refuse_columns, refuse_key
from geomlens.io.interpret.edges import with_values_in_use
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.scores import Scored, jaccard_option, sum_scores
from geomlens.io.reader import Source, load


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
    found = _scored(source, given | {"kind": "graph", "purpose": "scores", "threshold": threshold})
    needs_negatives = missing in (None, "unknown")
    needs_negatives &= not constrained or found.titled_probabilities
    if needs_negatives and not found.two_sided:
        raise InputError(
            f"{found.where} has no negative score, so nothing speaks against one cluster for all. "
            f"Give {option('threshold')} if the values are probabilities, "
            f"{option('missing', 'negative')} if pairs that are not listed are unlike, or "
            f"{jaccard_option()} for a plain graph."
        )
    notes = found.notes
    if needs_negatives and not (found.scores < 0).any():
        notes += (
            warned(
                "No pair scores below zero, so the clusters are just the connected components. If "
                f"unlikely pairs were filtered out, give {option('missing', 'negative')} or a "
                f"higher {option('threshold')}."
            ),
        )
    signed = SignedGraph(
        names=found.names,
        notes=notes,
        column_roles=found.column_roles,
        sources=found.sources,
        targets=found.targets,
        scores=found.scores,
        constant=found.constant,
    )
    return _with_missing(_checked(signed), missing)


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


def _scored(source: Source, settings: dict[str, Any]) -> Scored:
    if not isinstance(source, Graph | Distances | Points):
        found = load(source, **settings)
        if isinstance(found, Scored):
            return found
        source = found
    options = Options(**settings)
    if isinstance(source, Graph):
        if (
            options.threshold is not None
            and source.repeats is not None
            and source.repeats.max() > 1
        ):
            raise InputError(
                f"{source!r} has averaged the probabilities of repeated pairs, which changes their "
                "scores. Give the file or table directly, without `read`."
            )
        arcs = _arcs(source, source.sources, source.targets)
        if source.lengths is None:
            return sum_scores(replace(arcs, values=source.values), options, source.repeats)
        lengths = replace(arcs, values=source.lengths, title="length")
        return sum_scores(lengths, options, source.repeats)
    # `read` takes a square table, or a list of all pairs, for distances even if it holds scores.
    if isinstance(source, Distances) and (source.matrix < 0).any():
        first, second = np.nonzero(np.triu(np.nan_to_num(source.matrix), 1))
        note = warned(
            "The scores were first read as distances, so repeats are averaged and zeros count as "
            "unlisted. Give the file or table directly, without `read`, to sum them."
        )
        arcs = _arcs(replace(source, notes=(*source.notes, note)), first, second)
        return sum_scores(replace(arcs, values=source.matrix[first, second]), options)
    raise InputError(
        f"{source!r} holds no scores. Give pairs or a matrix of scores or probabilities directly, "
        "without `read`. They must be larger for pairs that are more alike."
    )


def _arcs(data: Graph | Distances, first: Any, second: Any) -> Arcs:
    notes = with_values_in_use(data.notes)
    return Arcs(where=repr(data), names=data.names, first=first, second=second, notes=notes)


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
