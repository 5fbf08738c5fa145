"""The rows of a list as scores: votes add up, and a probability counts once."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy

from geomlens.core.arrays import Flags, Floats
from geomlens.core.errors import InputError
from geomlens.core.options import option, spoken
from geomlens.core.rows import pair_keys
from geomlens.core.signed import SignedGraph
from geomlens.core.wording import counted
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown

# Certainty counts as this near to it, or nearer than any other probability if that is nearer.
_LEAST_DOUBT = 1e-6


class Scored(NamedTuple):
    """The scores, the titles of their `columns`, and whether the input could score below 0."""

    signed: SignedGraph
    columns: tuple[Hashable, ...]
    two_sided: bool


def jaccard_option() -> str:
    return spoken(python="jaccard_signs(graph)", command=option("jaccard", True))


def scores_of(arcs: Arcs, threshold: float | None) -> Scored:
    """Drop loops, score each row, and give each pair its score."""
    notes = list(arcs.notes)
    kept = arcs.first != arcs.second
    if loops := len(kept) - int(np.count_nonzero(kept)):
        notes.append(f"Dropped {counted(loops, 'loop')}.")
    size = len(arcs.names)
    keys, pairs = np.unique(pair_keys(arcs.first, arcs.second, size)[kept], return_inverse=True)

    def sums(values: Floats) -> Floats:
        return np.bincount(pairs, values[kept]).astype(np.float64)

    columns = _score_columns(arcs, threshold)
    for title, values in columns.items():
        _check(arcs, title, values, kept, threshold, are_sizes=len(columns) == 2)
    constant, how, two_sided = 0.0, ", and summed their scores", True
    probabilities = None
    match list(columns.values()):
        case []:
            scores, how, two_sided = np.ones(len(keys)), "", False
        case [values] if threshold is not None:
            scores = sums(_log_odds(arcs, values, threshold)) / np.bincount(pairs)
            probabilities = sums(values) / np.bincount(pairs)
            how = ", each of which counts once"
        case [values]:
            scores, two_sided = sums(values), bool((values[kept] < 0).any())
        case both:
            favor, against = map(sums, both)
            scores, constant = favor - against, float(np.minimum(favor, against).sum())
    if repeats := len(pairs) - len(keys):
        notes.append(f"Merged {counted(repeats, 'repeated or reversed pair')}{how}.")
    sources, targets = (ends.astype(np.int32) for ends in np.divmod(keys, size))
    signed = SignedGraph(
        names=arcs.names,
        notes=tuple(notes),
        sources=sources,
        targets=targets,
        scores=scores,
        constant=constant,
        probabilities=probabilities,
    )
    return Scored(signed, tuple(columns), two_sided)


def _score_columns(arcs: Arcs, threshold: float | None) -> dict[Hashable, Floats]:
    """The weights for and against, or else the likeliest column of scores, if there is any."""
    likeliest = {} if arcs.values is None else {arcs.title: arcs.values}
    if arcs.chosen:
        return likeliest
    favor, against = ([t for t in arcs.columns if titles.side(t) == side] for side in (1, -1))
    is_wanted = titles.is_score if threshold is None else titles.is_probability
    if favor and against and threshold is None:
        used = [favor[0], against[0]]
    elif not (used := list(filter(is_wanted, arcs.columns))[:1]):
        if arcs.doubt:
            raise arcs.doubt
        used = list(likeliest or arcs.columns)[:1]
    if against and used == against[:1]:
        raise InputError(
            f"{arcs.where}: column {shown(used[0])} holds weights against, and no column holds "
            "weights for. Add one titled positive, or give signed values titled score."
        )
    if threshold is not None and not used:
        raise InputError(
            f"{arcs.where} has no column of probabilities, which {option('threshold')} needs. Add "
            "one, or leave out the option."
        )
    return {title: np.asarray({**arcs.columns, **likeliest}[title], np.float64) for title in used}


def _check(
    arcs: Arcs,
    title: Hashable,
    values: Floats,
    kept: Flags,
    threshold: float | None,
    *,
    are_sizes: bool,
) -> None:
    def refuse(wrong: Flags, problem: str) -> None:
        if (wrong & kept).any():
            raise arcs.refuse(int(np.argmax(wrong & kept)), problem)

    refuse(np.isnan(values), "has no value. Fill it in, or remove the pair.")
    refuse(np.isinf(values), "has an infinite value. Give a large number instead.")
    if are_sizes:
        refuse(values < 0, "has a negative weight. Give both weights as sizes, from 0 up.")
    are_lengths = titles.is_length(title) or (arcs.declared and arcs.meaning == "length")
    if are_lengths and not (values < 0).any():
        raise InputError(
            f"{arcs.where} has lengths, and clustering needs scores, which are larger for pairs "
            "that are more alike. Give a cutoff minus each length as a column titled score, or "
            f"give {jaccard_option()} to use the edges alone."
        )
    if threshold is not None:
        refuse(
            (values < 0) | (values > 1),
            "has a value outside 0 to 1, which is no probability. Divide percentages by 100, or "
            f"leave out {option('threshold')} if the values are signed scores.",
        )


def _log_odds(arcs: Arcs, chances: Floats, threshold: float) -> Floats:
    """How much each probability's log odds exceed the threshold's."""
    inner = np.append(chances[(chances > 0) & (chances < 1)], threshold)
    lowest = min(_LEAST_DOUBT, max(inner.min() / 2, math.ulp(0)))
    highest = min(1 - min(_LEAST_DOUBT, (1 - inner.max()) / 2), math.nextafter(1, 0))
    odds = _logit(chances.clip(lowest, highest))
    # A matcher's own log odds, in nats or bits, have the digits that are lost next to 0 and 1.
    is_extreme = np.minimum(chances, 1 - chances) < _LEAST_DOUBT
    for column in arcs.columns.values() if is_extreme.any() else ():
        for own in (column * 1.0, column * math.log(2)):
            agrees = np.allclose(scipy.special.expit(own), chances, 0, _LEAST_DOUBT)
            if agrees and np.isfinite(own).all():
                odds = np.where(is_extreme, own, odds)
    return np.asarray(odds - _logit(np.array([threshold], float)))


def _logit(chances: Floats) -> Floats:
    return np.log(chances / (1 - chances))
