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
from geomlens.distances.tree_paths import Branches, walk_of
from geomlens.distances.view import DistanceView
from geomlens.runtime.run import Run
from geomlens.trees.effort import FULL, TreeEffort
from geomlens.trees.filling import fill_from_tree, whole_matrix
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
    effort: TreeEffort = FULL
    notes: tuple[str, ...] = ()

    def find(self, method: str, refit: bool) -> Candidate:
        """The best tree of this method, in the binary shape."""
        with self.run.share_of_time(0.7 if refit else 1.0):
            starts = self._ranked(self._starts(method))
        best = self._improved(starts, regraft=method == "best") if refit else starts[0]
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

    @cached_property
    def matrix(self) -> Floats | None:
        """All distances, with guesses for the unknown ones, or None if there was no time."""
        with self.run.share_of_time(0.5):
            return whole_matrix(self.view, self.run)

    @property
    def small_matrix(self) -> Floats | None:
        """The `matrix`, if it is small enough for every method to hold and work on."""
        return self.matrix if len(self.view) <= self.effort.matrix_points else None

    @property
    def _known(self) -> Floats | None:
        data = self.view.data
        return data.matrix if isinstance(data, Distances) else self.small_matrix

    @cached_property
    def targets(self) -> Targets:
        """The distances that trees are ranked by and refitted to."""
        points = len(self.view)
        if self._known is not None:
            return Targets(np.arange(points, dtype=np.int32), self._known)
        sources = self.rng.choice(points, self.effort.sources(points), False).astype(np.int32)
        with self.run.share_of_time(0.4):
            rows = self.view.timely_known_rows(sources, self.run)
        self.notes += (f"The tree was fitted to the distances from {len(rows):,} random points.",)
        return Targets(sources[: len(rows)], rows)

    def _starts(self, method: str) -> list[Candidate]:
        if method == "nj":
            return [self._joined() or self._in_place_of("Neighbor joining")]
        if method == "bme":
            return [self._evolved() or self._in_place_of("Minimum evolution")]
        data = self.view.data
        matrix = self.small_matrix if isinstance(data, Graph) else self.matrix
        graph = data if isinstance(data, Graph) else self.view.paths

        def grown(rng: np.random.Generator) -> Candidate:
            distances = graph if matrix is None else matrix
            assert distances is not None
            tree, hasty = treerep(distances, rng, self.run, self.effort.treerep_work)
            return Candidate(binary(tree, len(data)), "treerep", hasty)

        if method == "treerep" or self.run.expired:
            return [grown(self.rng)]
        if self.small_matrix is None:
            return self.run.each("Growing trees", grown, self.rng.spawn(2))
        count = min(max(self.effort.pairs // len(data) ** 2 - 1, 1), _MOST_STARTS)
        return [*self.run.map(grown, self.rng.spawn(count)), *filter(None, [self._joined()])]

    def _joined(self) -> Candidate | None:
        tree = None if self.matrix is None else neighbor_joining(self.matrix, self.run)
        return None if tree is None else Candidate(tree, "nj")

    def _evolved(self) -> Candidate | None:
        start = self._joined()
        if start is None or self.matrix is None:
            return None
        if self.view.has_gaps and self._known is not None:
            # A detour overshoots by a whole branch, so a fitted tree fills the gaps again.
            with self.run.share_of_time(0.7):
                start = self._improved([start], regraft=True)
            fill_from_tree(self.matrix, self._known, start.tree)
        return Candidate(minimum_evolution(start.tree, self.matrix, self.run), "bme")

    def _in_place_of(self, method: str) -> Candidate:
        cause = STOP_WORDS[self.run.stopped_by or "time"]
        self.notes += (warned(f"{method} was cut short by {cause}, so TreeRep was used."),)
        return self._starts("treerep")[0]

    def _improved(self, starts: list[Candidate], *, regraft: bool) -> Candidate:
        if self.run.expired or self.is_exact(starts[0]):
            return starts[0]
        if regraft and self.small_matrix is not None and self._known is not None:
            best = self._regraft(starts, np.ascontiguousarray(self._known))
        else:
            best = self._ranked([self._refit(start, _FIRST_SOFTNESS) for start in starts])[0]
        if self.run.expired:
            return best
        # Smoothing leaves slivers of edges. They mean nothing beside the error, and an embedding
        # of the tree would need vast precision for them.
        sliver = _SLIVER * min(self._loss(best, SHARP), 0.1) * self.targets.floor
        return self._ranked([self._refit(best, _LAST_SOFTNESS, sliver), starts[0]])[0]

    def _regraft(self, candidates: list[Candidate], matrix: Floats) -> Candidate:
        floor = self.targets.floor

        def improve(
            steps: tuple[float, ...], task: tuple[Candidate, np.random.Generator]
        ) -> Candidate:
            candidate, rng = task
            tree = candidate.tree
            for softness in steps:
                tree = regrafted(tree, matrix, self._softness(softness), floor, rng, self.run)
            return candidate._replace(tree=tree)

        for steps in _ROUNDS:
            if self.run.expired:
                break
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
