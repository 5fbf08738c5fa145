"""The nearest delta-hyperbolic metric, as a series of convex problems for the solver."""

from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.nearness.norm import ChangeNorm, norm
from geomlens.runtime.run import Run
from geomlens.solver.certificates import relative_gap
from geomlens.solver.loop import Costs, Problem, Standing, project_and_forget
from geomlens.solver.projectors import SquaresProjector
from geomlens.solver.result import Solved
from geomlens.solver.terms import Box, Powers
from geomlens.solver.triangles import TriangleOracle
from geomlens.trees.four_points import FourPointOracle, MixedRows, Reference, scan_seconds

# The references are compared at this gap, and only the last problem is solved to the tolerance.
_ROUGH_TOL = 0.02
_MOST_RESTARTS, _LEAST_GAIN = 4, 0.01
# Noise that breaks the ties among a reference's sums, as a share of its largest entry.
_TIE_BREAK = 1e-11


@dataclass(frozen=True)
class Hyperbolic:
    """The `given` entries of a complete matrix, and the `gap` allowed between two largest sums."""

    triangles: TriangleOracle
    given: Floats
    gap: float
    rng: np.random.Generator

    def solve(self, tree: Floats, hops: Floats, tol: float, run: Run) -> Solved:
        """Start from the input's own order of sums, and from that of a binary tree.

        `tree` has that tree's distances, and `hops` its edge counts, which split all quadruples.
        """
        rough = max(tol, _ROUGH_TOL)
        with run.share_of_time(0.3):
            best = self.solve_rows(self.reference(hops, is_tree=True), rough, run, tree)
        if not run.expired:
            with run.share_of_time(0.4):
                from_input = self.solve_rows(self.reference(self.given), rough, run)
            best = min(from_input, best, key=self._change)
        # A result meets the rows that its own order picks, so solving for those can only gain.
        with run.share_of_time(0.5):
            for _ in range(_MOST_RESTARTS):
                if run.expired:
                    break
                before = self._change(best)
                best = self.solve_rows(self.reference(best.x), rough, run, best.x)
                if self._change(best) > (1 - _LEAST_GAIN) * before:
                    break
        if run.expired:
            return best._replace(stopped_by=run.stopped_by)
        return self.solve_rows(self.reference(best.x), tol, run, best.x)

    def reference(self, x: Floats, *, is_tree: bool = False) -> Reference:
        noise = self.rng.random(len(x)) * _TIE_BREAK * x.max()
        return Reference(self.triangles.matrix(x + noise), is_tree)

    def solve_rows(
        self, reference: Reference, tol: float, run: Run, known: Floats | None = None
    ) -> Solved:
        """The nearest metric that meets a reference's rows, and is no worse than a `known` one."""
        terms = Powers(self.given, 2.0)
        size = ChangeNorm(terms, Box())
        oracle = FourPointOracle(self.triangles, reference, self.gap, self.rng)
        # Equal distances are a metric with no gap at all.
        best = np.full(len(self.given), self.given.mean()) if known is None else known
        problem = Problem(
            SquaresProjector(terms, Box(), size.bound),
            oracle,
            _BlendGap(size, oracle, self.gap, tol, best),
            remembered=MixedRows(self.gap),
            costs=Costs(scan_seconds(len(reference.matrix))),
        )
        return project_and_forget(problem, run, "Fitting a hyperbolic metric")[0]

    def _change(self, solved: Solved) -> float:
        return norm(solved.x - self.given, 2)


@dataclass
class _BlendGap:
    """Stops on the gap to an exactly feasible point: the iterate, shrunk and raised.

    Shrinking closes the worst quadruple. Raising all entries alike changes no quadruple's gaps,
    closes the worst triangle, and gives back most of what the shrinking took.
    """

    size: ChangeNorm
    oracle: FourPointOracle
    gap: float
    tol: float
    best: Floats

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        return True

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing:
        triangle, quadruple = self.oracle.violations
        share = self.gap / (self.gap + quadruple)
        lift = max(share * triangle, float((self.size.terms.target - share * x).mean()))
        feasible = np.maximum(share * x + lift, 0.0)
        self.best = min(self.best, feasible, key=self.size.value)
        gap, shortfall = self._standing(self.best, lower_bound)
        # A known point can stay the best for long, which is no lack of progress.
        return Standing(
            gap, shortfall if shortfall <= 1 else self._standing(feasible, lower_bound)[1]
        )

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        return self.best, self._standing(self.best, lower_bound)

    def _standing(self, x: Floats, lower_bound: float) -> Standing:
        gap = max(relative_gap(self.size.value(x), lower_bound), 0.0)
        return Standing(gap, gap / self.tol)
