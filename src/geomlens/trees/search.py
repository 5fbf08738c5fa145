"""Which trees to try, and how long to work on each."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Graph
from geomlens.core.errors import warned
from geomlens.core.options import option
from geomlens.core.wording import counted
from geomlens.distances.footprints import paths_bytes, quality_bytes
from geomlens.distances.tree_paths import Branches, walk_of
from geomlens.distances.view import DistanceView
from geomlens.runtime.limits import (
    refuse_large_matrix,
    refuse_many_points,
    refuse_unfit_on_threads,
)
from geomlens.runtime.run import Run
from geomlens.trees.joining import neighbor_joining
from geomlens.trees.losses import SHARP, SQUARED, Targets
from geomlens.trees.minimum_evolution import BYTES_PER_PAIR, balanced_minimum_evolution
from geomlens.trees.refit import refitted
from geomlens.trees.regraft import regrafted
from geomlens.trees.shapes import binary
from geomlens.trees.treerep import treerep

# Softness of the relative loss in each round of regrafting. The better half of the trees goes on.
_ROUNDS = ((0.3, 0.3), (0.1, 0.03), (0.03, 0.01))
_REFIT_SOFTNESS, _LAST_SOFTNESS = (0.1, 0.01), 0.003
_MOST_STARTS = 24
_SLIVER = 0.5
_FEWEST_SOURCES, _FEWEST_STEPS, _MOST_STEPS = 64, 12, 300
# A tree whose root mean square error is this share of the mean distance is exact.
_EXACT = 1e-12
NEED_MATRIX = ("nj", "bme")


def _without_matrix() -> str:
    return f"Use {option('method', 'treerep')} or {option('method', 'best')}, which need no matrix."


class Effort(NamedTuple):
    """How much work a fit may do.

    Up to `matrix_points` it holds all distances and changes the topology. `pairs` is the number of
    pairs to spend on starts, and of those sampled from a larger input. `treerep_work` is in links.
    """

    matrix_points: int
    pairs: int
    treerep_work: float


FULL, BRIEF = Effort(6000, 2**24, 2e10), Effort(1500, 2**21, 3e8)


def refuse_large_fit(data: Graph | Distances, method: str, effort: Effort, run: Run) -> None:
    """Before any work on a tree."""
    if method in NEED_MATRIX and isinstance(data, Graph):
        refuse_large_joining(len(data))
    refuse_unfit_on_threads(
        partial(tree_bytes, data, method, effort),
        run.threads,
        f"Fitting a tree to {len(data):,} points",
        (f"Use {option('method', 'treerep')}.", tree_bytes(data, "treerep", effort, run.threads)),
    )


def refuse_large_joining(points: int) -> None:
    refuse_many_points(points, _without_matrix())


def tree_bytes(data: Graph | Distances, method: str, effort: Effort, threads: int) -> float:
    points = len(data)
    matrix, holds = 8 * points**2, points <= effort.matrix_points
    rows = matrix if holds else 8 * points * _sources(points, effort)
    joins = method in NEED_MATRIX or (method == "best" and holds)
    if isinstance(data, Graph):
        made = matrix * (holds or joins)
    else:
        made = matrix * bool(np.isnan(data.matrix).any())
    # The targets are a copy of the rows, and neighbor joining and their mean take one at a time.
    targets = rows * (1.3 if holds else 2.5)
    joining = BYTES_PER_PAIR * points**2 if method == "bme" else matrix * joins
    measuring = rows + quality_bytes(data, threads)
    return paths_bytes(data) + 1000 * points + made + max(joining, targets, measuring)


def _sources(points: int, effort: Effort) -> int:
    return min(max(effort.pairs // points, _FEWEST_SOURCES), points)


class Candidate(NamedTuple):
    """A tree, the `method` that started it, and the number of points that it placed in haste."""

    tree: Branches
    method: str
    hasty: int = 0


@dataclass
class TreeSearch:
    """One fit's distances and settings. `notes` grow as it goes."""

    view: DistanceView
    run: Run
    rng: np.random.Generator
    squared: bool
    effort: Effort = FULL
    notes: tuple[str, ...] = ()

    def find(self, method: str, refit: bool) -> Candidate:
        with self.run.share_of_time(0.7 if refit else 1.0):
            starts = self._starts(method)
        if (len(starts) > 1 or refit) and starts[0].method != "bme":
            shaped = [start._replace(tree=binary(start.tree, len(self.view))) for start in starts]
            starts = self._ranked(shaped)
        best = starts[0]
        if refit and not self._is_exact(best):
            changes_topology = method == "best" and self.holds_matrix
            improved = self._regraft(starts) if changes_topology else self._refit(starts)
            # Smoothing leaves slivers of edges. They mean nothing beside the error, and an
            # embedding of the tree would need vast precision for them.
            sliver = _SLIVER * min(self._loss(improved, SHARP), 0.1) * self.targets.floor
            best = self._ranked([self._refit_one(improved, _LAST_SOFTNESS, sliver), best])[0]
        if self.run.expired:
            self.notes += ("The time limit ended the search for a better tree.",)
        if best.hasty:
            self.notes += (
                warned(
                    f"TreeRep reached its limit of time or work, and hung "
                    f"{counted(best.hasty, 'point')} from the nearest node that it had found."
                ),
            )
        return best

    @property
    def holds_matrix(self) -> bool:
        return len(self.view) <= self.effort.matrix_points

    @cached_property
    def matrix(self) -> Floats:
        """All distances, with shortest paths for the unknown ones."""
        if isinstance(self.view.data, Distances) and not self.view.has_gaps:
            return np.ascontiguousarray(self.view.data.matrix)
        refuse_large_matrix(len(self.view), _without_matrix())
        return self.view.rows(np.arange(len(self.view), dtype=np.int32), self.run)

    @property
    def _known(self) -> Floats:
        return self.view.data.matrix if isinstance(self.view.data, Distances) else self.matrix

    @cached_property
    def targets(self) -> Targets:
        """The distances that trees are ranked by and refitted to."""
        points = len(self.view)
        if self.holds_matrix:
            return Targets(np.arange(points, dtype=np.int32), self._known)
        count = _sources(points, self.effort)
        sources = self.rng.choice(points, count, replace=False).astype(np.int32)
        self.notes += (f"The tree was fitted to the distances from {count:,} random points.",)
        return Targets(sources, self.view.known_rows(sources, self.run))

    def _starts(self, method: str) -> list[Candidate]:
        if method == "nj":
            return [self._joined() or self._in_place_of("neighbor joining")]
        if method == "bme":
            tree = balanced_minimum_evolution(self.matrix, self.run)
            return [Candidate(tree, "bme") if tree else self._in_place_of("minimum evolution")]
        lazy = isinstance(self.view.data, Graph) and not self.holds_matrix
        distances = self.view.data if lazy else self.matrix
        assert not isinstance(distances, Distances)

        def grown(rng: np.random.Generator) -> Candidate:
            tree, hasty = treerep(distances, rng, self.run, self.effort.treerep_work)
            return Candidate(tree, "treerep", hasty)

        if method == "treerep":
            return [grown(self.rng)]
        if not self.holds_matrix:
            with self.run.task("Growing trees"):
                return self.run.map(grown, self.rng.spawn(2))
        count = min(max(self.effort.pairs // len(self.view) ** 2 - 1, 1), _MOST_STARTS)
        return [*self.run.map(grown, self.rng.spawn(count)), *filter(None, [self._joined()])]

    def _joined(self) -> Candidate | None:
        tree = neighbor_joining(self.matrix, self.run)
        return None if tree is None else Candidate(tree, "nj")

    def _in_place_of(self, method: str) -> Candidate:
        self.notes += (warned(f"The time limit ended {method}, so TreeRep was used."),)
        return self._starts("treerep")[0]

    def _regraft(self, candidates: list[Candidate]) -> Candidate:
        matrix, floor = np.ascontiguousarray(self._known), self.targets.floor

        def improve(
            steps: tuple[float, ...], task: tuple[Candidate, np.random.Generator]
        ) -> Candidate:
            candidate, rng = task
            tree = candidate.tree
            for softness in steps:
                tree = regrafted(tree, matrix, self._softness(softness), floor, rng, self.run)
            return candidate._replace(tree=tree)

        for steps in _ROUNDS:
            tasks = zip(candidates, self.rng.spawn(len(candidates)), strict=True)
            candidates = self._ranked(self.run.each("Regrafting", partial(improve, steps), tasks))
            candidates = candidates[: max(len(candidates) // 2, 2)]
        return candidates[0]

    def _refit(self, candidates: list[Candidate]) -> Candidate:
        for softness in _REFIT_SOFTNESS[: 1 if self.squared else None]:
            candidates = self._ranked([self._refit_one(each, softness) for each in candidates])[:1]
        return candidates[0]

    def _refit_one(self, candidate: Candidate, softness: float, shortest: float = 0.0) -> Candidate:
        softness, targets = self._softness(softness), self.targets
        steps = min(max(16 * self.effort.pairs // targets.pairs, _FEWEST_STEPS), _MOST_STEPS)
        with self.run.task("Refitting edge lengths"):
            tree = refitted(candidate.tree, targets, softness, steps, self.run, shortest)
        return candidate._replace(tree=tree)

    def _ranked(self, candidates: list[Candidate]) -> list[Candidate]:
        if len(candidates) == 1:
            return candidates
        return sorted(candidates, key=lambda each: self._loss(each, self._softness(SHARP)))

    def _is_exact(self, candidate: Candidate) -> bool:
        return bool((2 * self._loss(candidate, SQUARED)) ** 0.5 <= _EXACT * self.targets.unit)

    def _loss(self, candidate: Candidate, softness: float) -> float:
        return self.targets.slopes(walk_of(candidate.tree), softness, self.run).loss

    def _softness(self, relative: float) -> float:
        return SQUARED if self.squared else relative
