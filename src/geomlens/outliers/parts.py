"""Searching parts of the entries on their own: components, and what is left without the codes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Flags, Indices
from geomlens.outliers.entries import Entries, Singles
from geomlens.outliers.findings import Estimator, Findings, Method
from geomlens.outliers.space import is_modelled
from geomlens.paths.graphs import pair_components
from geomlens.runtime.run import Run

_MOST_MODELS = 20


@dataclass(frozen=True, eq=False)
class _Models:
    """Each model, with the numbers that it gives the points: -1 outside its part."""

    method: Method
    parts: list[tuple[Estimator, Indices]]

    def estimate(self, asked: Entries, run: Run) -> Singles:
        values = np.full(len(asked), np.nan, np.float32)
        for model, numbers in self.parts:
            inside = (numbers[asked.first] >= 0) & (numbers[asked.second] >= 0)
            values[inside] = model.estimate(_renumbered(asked.take(inside), numbers), run)
        return values


def split(entries: Entries, kept: Flags) -> list[Flags]:
    """The kept entries of each component that could hold a model, and those of all the others."""
    if kept.all() and 2 * entries.per_point().min() >= entries.points:
        return [kept]
    first, second = entries.first[kept], entries.second[kept]
    labels = pair_components(entries.points, first, second)
    sizes = np.bincount(labels)
    counts = np.bincount(labels[first], minlength=len(sizes))
    largest = np.argsort(-counts, kind="stable")[:_MOST_MODELS]
    alone = [label for label in largest if is_modelled(sizes[label], counts[label])]
    of_entry = labels[entries.first]
    parts = [kept & (of_entry == label) for label in alone] + [kept & ~np.isin(of_entry, alone)]
    return [part for part in parts if part.any()]


def searched_apart(
    whole: Findings, parts: list[Flags], search: Callable[[Entries], Findings]
) -> Findings:
    """`whole`, which trusts and suspects nothing yet, with the findings of each part."""
    given = whole.entries.given.copy()
    models, noises = [], []
    for part in parts:
        is_inside = whole.entries.per_point(part) > 0
        numbers = np.where(is_inside, np.cumsum(is_inside) - 1, -1).astype(np.int32)
        found = search(_renumbered(whole.entries.take(part), numbers))
        given[part] = found.entries.given
        whole.trusted[part] = found.trusted
        points = np.flatnonzero(is_inside).tolist()
        whole.factors.update({points[point]: each for point, each in found.factors.items()})
        suspects = np.append(whole.suspects, np.flatnonzero(part)[found.suspects])
        whole = replace(whole, suspects=suspects)
        if found.model:
            models.append((found.model, numbers))
        if found.noise is not None and (found.model or not models):
            noises.append(found.noise)
    return replace(
        whole,
        entries=replace(whole.entries, given=given),
        noise=max(noises, default=None),
        model=_Models(models[0][0].method, models) if models else None,
    )


def _renumbered(entries: Entries, numbers: Indices) -> Entries:
    first, second = numbers[entries.first], numbers[entries.second]
    return replace(entries, points=int(numbers.max()) + 1, first=first, second=second)
