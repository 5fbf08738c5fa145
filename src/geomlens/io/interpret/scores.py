"""Edge values as scores for clustering: which columns hold them, and how rows add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Graph
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option, spoken
from geomlens.core.wording import counted
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.options import Options
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table

# Probabilities stay this far from 0 and 1, so that one certain pair cannot outweigh all others.
_LEAST_DOUBT = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scored(Graph):
    """Pairs with their summed `scores`. `two_sided` says whether the input could score below 0."""

    where: str
    scores: Floats
    constant: float
    two_sided: bool
    titled_probabilities: bool


def jaccard_option() -> str:
    return spoken(python="jaccard_signs(graph)", command=option("jaccard", True))


def with_scores(arcs: Arcs, table: Table, columns: Sequence[int], options: Options) -> Arcs:
    """Add the weights for and against, or else the likeliest column of scores."""
    sides = [[c for c in columns if titles.side(table.title(c)) == side] for side in (1, -1)]
    numeric = [
        column
        for column in columns
        if table.role(column) in ("integer", "number") and not titles.is_group(table.title(column))
    ]
    if all(sides) and options.threshold is None:
        used = [sides[0][0], sides[1][0]]
    else:
        wanted = titles.is_score if options.threshold is None else titles.is_probability
        named = [c for c in numeric if wanted(table.title(c))]
        named += [c for c in numeric if titles.is_value(table.title(c))]
        labels = [c for c in columns if table.role(c) in ("integer", "number")]
        used = (named + numeric + labels)[:1]
    if sides[1] and used == sides[1][:1]:
        raise InputError(
            f"{arcs.where}: {table.describe(used[0])} holds weights against, and no column holds "
            "weights for. Add one titled positive, or give signed values titled score."
        )
    if skipped := [column for column in columns if column not in used]:
        source = " and ".join(map(table.describe, used))
        note = f"Skipped {', '.join(map(table.describe, skipped[:5]))}"
        note += f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        note += f"; scores come from {source}." if used else ", so every listed pair scores 1."
        # Any of them could hold the signs, or the true ends of the pairs.
        arcs = replace(arcs, notes=(*arcs.notes, warned(note)))
    if not used:
        return arcs
    values = table.numbers(used)
    against = values[:, 1] if len(used) == 2 else None
    return replace(arcs, values=values[:, 0], against=against, title=table.title(used[0]))


def sum_scores(arcs: Arcs, options: Options, repeats: Indices | None = None) -> Scored:
    """Drop loops, score each row, and sum the rows of each pair. A row counts `repeats` times."""
    notes = list(arcs.notes)
    kept = arcs.first != arcs.second
    if loops := len(kept) - int(np.count_nonzero(kept)):
        notes.append(f"Dropped {counted(loops, 'loop')}.")
    size = len(arcs.names)
    keys = np.minimum(arcs.first, arcs.second).astype(np.int64) * size
    keys, pairs = np.unique((keys + np.maximum(arcs.first, arcs.second))[kept], return_inverse=True)
    scores, constant = np.ones(len(keys)), 0.0
    if arcs.values is not None:
        rows = _row_scores(arcs, arcs.values, kept, options.threshold, notes)
        scores = _sums(pairs, (rows if repeats is None else rows * repeats)[kept])
    elif options.threshold is not None:
        raise InputError(
            f"{arcs.where} has no column of probabilities, which {option('threshold')} needs. Add "
            "one, or leave out the option."
        )
    if arcs.against is not None:
        against = _sums(pairs, arcs.against[kept])
        scores, constant = scores - against, float(np.minimum(scores, against).sum())
    if merged := len(pairs) - len(keys):
        how = "" if arcs.values is None else ", and summed their scores"
        notes.append(f"Merged {counted(merged, 'repeated or reversed pair')}{how}.")
    sources, targets = np.divmod(keys, size)
    return Scored(
        names=arcs.names,
        notes=tuple(notes),
        where=arcs.where,
        sources=sources.astype(np.int32),
        targets=targets.astype(np.int32),
        scores=scores,
        constant=constant,
        titled_probabilities=titles.is_probability(arcs.title),
        two_sided=options.threshold is not None
        or arcs.against is not None
        or (arcs.values is not None and bool((arcs.values[kept] < 0).any())),
    )


def _logit(probabilities: Floats) -> Floats:
    return np.log(probabilities / (1 - probabilities))


def _sums(pairs: Offsets, rows: Floats) -> Floats:
    return np.bincount(pairs, rows).astype(np.float64)


def _row_scores(
    arcs: Arcs, values: Floats, kept: Flags, threshold: float | None, notes: list[str]
) -> Floats:
    def refuse(wrong: Flags, problem: str) -> None:
        if (wrong & kept).any():
            raise arcs.refuse(int(np.argmax(wrong & kept)), problem)

    for column in (values,) if arcs.against is None else (values, arcs.against):
        refuse(np.isnan(column), "has no value. Fill it in, or remove the pair.")
        refuse(np.isinf(column), "has an infinite value. Give a large number instead.")
        if arcs.against is not None:
            refuse(column < 0, "has a negative weight. Give both weights as sizes, from 0 up.")
    if titles.is_length(arcs.title) and not (values < 0).any():
        raise InputError(
            f"{arcs.where} has lengths, and clustering needs scores, which are larger for pairs "
            "that are more alike. Give a cutoff minus each length as a column titled score, or "
            f"give {jaccard_option()} to use the edges alone."
        )
    outside = (values < 0) | (values > 1)
    if threshold is not None:
        refuse(
            outside,
            "has a value outside 0 to 1, which is no probability. Divide percentages by 100, or "
            f"leave out {option('threshold')} if the values are signed scores.",
        )
        doubt = min(_LEAST_DOUBT, threshold / 2, (1 - threshold) / 2)
        return _logit(values.clip(doubt, 1 - doubt)) - _logit(np.array([threshold], float))
    if arcs.against is None and not outside.any() and (values[kept] < 1).any():
        notes.append(
            warned(
                "Every value is from 0 to 1, so none counts against its pair; give "
                f"{option('threshold')} if they are probabilities."
            )
        )
    return values
