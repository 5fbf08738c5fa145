"""Which trees to try, and how long to work on each."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Graph
from geomlens.core.errors import warned
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.distances.tree_paths import Branches, tree_rows, walk_of
from geomlens.distances.view import DistanceView
from geomlens.runtime.limits import refuse_large_matrix
from geomlens.runtime.run import Run, row_blocks
from geomlens.trees.effort import FULL, Effort, without_matrix
from geomlens.trees.joining import neighbor_joining
from geomlens.trees.losses import SHARP, SQUARED, Targets
from geomlens.trees.minimum_evolution import minimum_evolution
from geomlens.trees.refit import refitted
from geomlens.trees.regraft import regrafted
from geomlens.trees.shapes import binary
from geomlens.trees.treerep import treerep

# Softness of the relative loss in each round of regrafting. The better half of the trees goes on.
_ROUNDS = ((0.3, 0.3), (0.1, 0.03), (0.03, 0.01))
_FIRST_SOFTNESS = 0.03
_LAST_SOFTNESS = 0.003
_MOST_STARTS = 24
_SLIVER = 0.5
_FEWEST_STEPS = 3
_MOST_STEPS = 100
_LEAST_GAIN = 2e-4
# A tree whose root mean square error is this share of the largest distance is exact.
_EXACT = 1e-12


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
        """The best tree of this method, in the binary shape."""
        with self.run.share_of_time(0.7 if refit else 1.0):
            starts = self._ranked(self._starts(method))
        regraft = method == "best" and self.holds_matrix
        best = self._improved(starts, regraft) if refit else starts[0]
        if stop := self.run.stopped_by:
            self.notes += (f"The search for a better tree was cut short by {STOP_WORDS[stop]}.",)
        if best.hasty:
            self.notes += (
                warned(
                    f"TreeRep was cut short by {STOP_WORDS[stop or 'work']}, and hung "
                    f"{counted(best.hasty, 'point')} from the nearest node that it had found."
                ),
            )
        return best

    def is_exact(self, candidate: Candidate) -> bool:
        return bool((2 * self._loss(candidate, SQUARED)) ** 0.5 <= _EXACT * self.targets.largest)

    @property
    def holds_matrix(self) -> bool:
        return len(self.view) <= self.effort.matrix_points

    @cached_property
    def matrix(self) -> Floats:
        """All distances, with shortest paths for the unknown ones."""
        if isinstance(self.view.data, Distances) and not self.view.has_gaps:
            return np.ascontiguousarray(self.view.data.matrix)
        refuse_large_matrix(len(self.view), without_matrix())
        return self.view.rows(np.arange(len(self.view), dtype=np.int32), self.run)

    @property
    def _known(self) -> Floats:
        return self.view.data.matrix if isinstance(self.view.data, Distances) else self.matrix

    @cached_property
    def targets(self) -> Targets:
        """The distances that trees are ranked by and refitted to."""
        points = len(self.view)
        if self.holds_matrix or isinstance(self.view.data, Distances):
            return Targets(np.arange(points, dtype=np.int32), self._known)
        count = self.effort.sources(points)
        sources = self.rng.choice(points, count, replace=False).astype(np.int32)
        self.notes += (f"The tree was fitted to the distances from {count:,} random points.",)
        return Targets(sources, self.view.known_rows(sources, self.run))

    def _starts(self, method: str) -> list[Candidate]:
        if method == "nj":
            return [self._joined() or self._in_place_of("Neighbor joining")]
        if method == "bme":
            return [self._evolved() or self._in_place_of("Minimum evolution")]
        lazy = isinstance(self.view.data, Graph) and not self.holds_matrix
        distances = self.view.data if lazy else self.matrix
        assert not isinstance(distances, Distances)

        def grown(rng: np.random.Generator) -> Candidate:
            tree, hasty = treerep(distances, rng, self.run, self.effort.treerep_work)
            return Candidate(binary(tree, len(self.view)), "treerep", hasty)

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

    def _evolved(self) -> Candidate | None:
        start = self._joined()
        if start and self.view.has_gaps:
            # Paths through known entries overshoot by whole branches, so a tree fills the gaps.
            with self.run.share_of_time(0.7):
                start = self._improved([start], self.holds_matrix)
            self._fill_gaps(start.tree)
        if start is None:
            return None
        return Candidate(minimum_evolution(start.tree, self.matrix, self.run), "bme")

    def _fill_gaps(self, tree: Branches) -> None:
        points = len(self.view)
        walk = walk_of(tree)
        for block in row_blocks(points, points):
            paths = tree_rows(walk, np.arange(points, dtype=np.int32)[block], points)
            np.copyto(self.matrix[block], paths, where=np.isnan(self._known[block]))

    def _in_place_of(self, method: str) -> Candidate:
        cause = STOP_WORDS[self.run.stopped_by or "time"]
        self.notes += (warned(f"{method} was cut short by {cause}, so TreeRep was used."),)
        return self._starts("treerep")[0]

    def _improved(self, starts: list[Candidate], regraft: bool) -> Candidate:
        if self.run.expired or self.is_exact(starts[0]):
            return starts[0]
        if regraft:
            best = self._regraft(starts)
        else:
            best = self._ranked([self._refit(start, _FIRST_SOFTNESS) for start in starts])[0]
        if self.run.expired:
            return best
        # Smoothing leaves slivers of edges. They mean nothing beside the error, and an embedding
        # of the tree would need vast precision for them.
        sliver = _SLIVER * min(self._loss(best, SHARP), 0.1) * self.targets.floor
        return self._ranked([self._refit(best, _LAST_SOFTNESS, sliver), starts[0]])[0]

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

    def _refit(self, candidate: Candidate, softness: float, shortest: float = 0.0) -> Candidate:
        softness = self._softness(softness)
        targets = self.targets
        steps = min(max(12 * self.effort.pairs // targets.pairs, _FEWEST_STEPS), _MOST_STEPS)
        with self.run.task("Refitting edge lengths"):
            tree = refitted(
                candidate.tree, targets, softness, steps, self.run, shortest, _LEAST_GAIN
            )
        return candidate._replace(tree=tree)

    def _ranked(self, candidates: list[Candidate]) -> list[Candidate]:
        if len(candidates) == 1:
            return candidates
        return sorted(candidates, key=lambda each: self._loss(each, self._softness(SHARP)))

    def _loss(self, candidate: Candidate, softness: float) -> float:
        return self.targets.slopes(walk_of(candidate.tree), softness, self.run).loss

    def _softness(self, relative: float) -> float:
        return SQUARED if self.squared else relative
