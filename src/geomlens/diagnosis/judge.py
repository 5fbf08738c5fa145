"""The verdict, decided once from one table of tests.

A geometry is named only if the space that was read passes every test. Each test that it fails
says which other geometries stay open. benchmarks/verdict.py scores the outcome on generated data.
"""

import math
from collections.abc import Callable, Set
from typing import Literal, NamedTuple, TypeAlias

from geomlens.curvature.chance.nulls import GAUSSIAN, REWIRED
from geomlens.diagnosis.controls import Chance
from geomlens.diagnosis.measurements import Measurements
from geomlens.diagnosis.reading import (
    THRESHOLDS,
    Reading,
    beats,
    best_error,
    best_squares,
    explained_share,
    is_exactly_flat,
    root_mean,
    scaled_fit,
    signs_of_draws,
)
from geomlens.diagnosis.rivals import Rivals
from geomlens.fitting.search import NEGLIGIBLE
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SIGNS, SPHERICAL, Space

Evidence: TypeAlias = Literal["none", "weak", "strong"]
Reason: TypeAlias = Literal[
    "stopped",
    "few",
    "components",
    "center",
    "chance",
    "groups",
    "poor",
    "order",
    "product",
    "flat",
    "short",
    "cover",
    "split",
]
_ANY: Set[int] = frozenset(SIGNS)


class Verdict(NamedTuple):
    """The first test that failed, and the signs of the curvature that are not ruled out."""

    reason: Reason | None
    compatible: Set[int]

    @property
    def evidence(self) -> Evidence:
        if self.reason is None:
            return "strong"
        return "weak" if self.compatible else "none"


class Case(NamedTuple):
    """All that the tests read.

    The closer fits of all pairs give the sign that fits `closest`, any far better
    `product`, and whether the best of them `leaves_noise` and no pattern. `others` are the
    verdicts on further components, and `share` is that of the nodes whose components are large
    enough for one.
    """

    found: Measurements
    chance: Chance
    reading: Reading
    rivals: Rivals
    closest: int | None = None
    product: Space = ()
    leaves_noise: bool = False
    others: tuple[Verdict, ...] = ()
    share: float = 1.0
    stopped: bool = False

    @property
    def sign(self) -> int:
        return FLAT if self.is_torus else self.reading.space.sign

    @property
    def is_torus(self) -> bool:
        """Whether circles and lines, which make a flat space, account for all but noise."""
        return bool(self.product) and self.leaves_noise and all(f.dim == 1 for f in self.product)

    @property
    def error(self) -> float:
        return best_error(self.found.ladder)

    @property
    def explained(self) -> float:
        return explained_share(best_squares(self.found.ladder), self.found.ladder.star)

    @property
    def is_exact(self) -> bool:
        """Whether the distances are those of a tree or of flat points."""
        if self.sign == HYPERBOLIC:
            gap = max(self.found.tree_gap, NEGLIGIBLE)
            return gap < THRESHOLDS.slight_error / 2 * self.found.star_gap
        # Any table of points is flat in as many dimensions as it has columns.
        is_finding = self.chance.words != GAUSSIAN or self.explained >= THRESHOLDS.good_fit
        return is_exactly_flat(self.found) and is_finding

    @property
    def is_noise(self) -> bool:
        return not self.is_exact and (_only_center(self) or _as_chance(self))


def _few(case: Case) -> bool:
    is_hopeless = case.explained <= 0 and not case.is_exact
    return case.found.points < THRESHOLDS.least_points and not is_hopeless


def _components_differ(case: Case) -> bool:
    if case.is_noise:
        return any(other.compatible for other in case.others)
    return case.share < 0.5 or any(case.sign not in other.compatible for other in case.others)


def _of_components(case: Case) -> Set[int]:
    return _ANY if case.share < 0.5 else set[int]().union(*(o.compatible for o in case.others))


def _only_center(case: Case) -> bool:
    ladder = case.found.ladder
    is_good = case.explained >= THRESHOLDS.good_fit
    beats_star = is_good or beats(best_squares(ladder), ladder.star, THRESHOLDS)
    return not beats_star or case.rivals.center < case.error


def _as_chance(case: Case) -> bool:
    # Paths share their edges, so that even a random graph can be predicted fairly well.
    enough = THRESHOLDS.close_fit if case.chance.words == REWIRED else THRESHOLDS.good_fit
    is_unusual = case.chance.z >= THRESHOLDS.beyond_chance or case.explained >= enough
    return not (is_unusual or (case.found.direct and _has_groups(case)))


def _has_groups(case: Case) -> bool:
    star = root_mean(case.found.ladder.star)
    return case.rivals.groups**2 < THRESHOLDS.decisive * star**2


def _only_groups(case: Case) -> bool:
    groups = case.rivals.groups
    # A real tree has groups too, so there they must do better and not just as well.
    slack = THRESHOLDS.as_good if case.sign == SPHERICAL else 1.0
    suffice = case.sign != FLAT and groups < slack * case.error
    no_space = suffice or _poor(case) or _needs_many_dimensions(case)
    return case.found.grouped or (no_space and _has_groups(case) and groups < case.rivals.order)


def _poor(case: Case) -> bool:
    error = case.error
    if case.sign == FLAT and case.found.flat_dimension is None:
        error = min(error, scaled_fit(case.found)[1])
    # No fit can predict how a distance rounds to whole hops.
    rounding = case.found.hop**2 / 12
    star = root_mean(case.found.ladder.star)
    return error**2 - rounding > (1 - THRESHOLDS.good_fit) * (star**2 - rounding)


def _needs_many_dimensions(case: Case) -> bool:
    """Whether flat space holds the data far better, but only with dimensions to spare."""
    found = case.found
    if case.sign == FLAT:
        return case.reading.space.dim > found.points / 2
    exactly = found.flat_dimension is not None and case.error > THRESHOLDS.slight_error / 2
    nearly = found.scaling_errors[: found.points // 2].min() < THRESHOLDS.decisive * case.error
    return bool(exactly or nearly)


def _order_suffices(case: Case) -> bool:
    # The fit of the order stops short of exact, which only an exact curved fit can tell.
    unfinished = min(3 * case.error, THRESHOLDS.slight_error / 2)
    return case.rivals.order < math.hypot(THRESHOLDS.as_good * case.error, unfinished)


def _flat_suffices(case: Case) -> bool:
    # A slight curvature is believed where it accounts for all but noise.
    is_settled = case.reading.contest is None or (case.sign != FLAT and case.leaves_noise)
    return not is_settled or _needs_many_dimensions(case)


def _short(case: Case) -> bool:
    by_paths = not case.found.direct and case.found.flat_dimension is None
    is_blurred = case.reading.space.dim >= THRESHOLDS.blurred_dimensions
    return case.sign == FLAT and by_paths and is_blurred


def _hidden_by_paths(case: Case) -> Set[int]:
    hides_sphere = case.reading.space.dim >= THRESHOLDS.blurred_dimensions + 2
    return _ANY if hides_sphere else {HYPERBOLIC}


def _covers_badly(case: Case) -> bool:
    if case.sign != SPHERICAL:
        return False
    dim = case.reading.space.dim
    # No torus fits a sphere closely, but a few tight clusters on a sphere are thin too.
    is_loose = dim > 1 and case.error > 2 * THRESHOLDS.slight_error
    may_be_thin = case.found.thicknesses.get(dim, 0.0) < THRESHOLDS.thin
    return case.found.unevenness > THRESHOLDS.uneven or (is_loose and may_be_thin)


def _dissent(case: Case) -> Set[int]:
    """The other signs that the closer fits give, or more than a quarter of the draws."""
    signs = signs_of_draws(case.found)
    # One draw alone may be too small to show a curvature that accounts for all but noise.
    is_settled = case.reading.contest == FLAT and case.leaves_noise
    others = set() if is_settled or 4 * signs.count(case.sign) >= 3 * len(signs) else set(signs)
    # A curved space can always imitate a flat one, so that a closer fit in it shows nothing.
    if case.sign != FLAT and case.closest is not None:
        others.add(case.closest)
    return others - {case.sign}


def _flat_or_curved(case: Case) -> Set[int]:
    """Flat, and the curvature that was read. With none, the one that saves dimensions."""
    return {FLAT, case.sign or case.reading.contest or HYPERBOLIC}


class Test(NamedTuple):
    """Where it `fails`, it `opens` other signs than the one read. With None, there is no geometry.

    `words` give the cause, and `remedy` says what would settle the matter. Exact distances and
    flat tori take only the tests that apply `always`.
    """

    fails: Callable[[Case], bool]
    opens: Callable[[Case], Set[int]] | None
    words: str
    remedy: str = ""
    always: bool = False


TESTS: dict[Reason, Test] = {
    "stopped": Test(
        lambda case: case.stopped,
        lambda _: _ANY,
        "{stop} ended the fits early",
        "Let them finish.",
        always=True,
    ),
    "few": Test(
        _few,
        lambda _: _ANY,
        "{points} are too few to tell geometries apart",
        f"It takes at least {THRESHOLDS.least_points}.",
        always=True,
    ),
    "components": Test(
        _components_differ,
        _of_components,
        "its components do not show one and the same geometry",
        "Diagnose each component by itself.",
        always=True,
    ),
    "center": Test(
        _only_center,
        None,
        "on pairs that they never saw, the fits do no better than the points' distances from one "
        "center do",
    ),
    "chance": Test(
        _as_chance, None, "{controls} have as much structure, and no fit in few dimensions is close"
    ),
    "groups": Test(
        _only_groups,
        _flat_or_curved,
        "the distances depend on which groups two points are in, and no space shows more than that",
        "Points between the groups would show a geometry, and so may one group by itself.",
    ),
    "poor": Test(
        _poor,
        _flat_or_curved,
        "every fit is poor, though the data has more structure than {controls}",
        "Less noisy distances, or lengths in place of hops, would settle it.",
    ),
    "order": Test(
        _order_suffices,
        _flat_or_curved,
        "a flat fit of the distances' rank order does as well, as with dissimilarities that level "
        "off or have a noise floor",
        "A measure that adds up along a straight line would settle it.",
    ),
    "product": Test(
        lambda case: bool(case.product),
        lambda case: {FLAT, *(factor.sign for factor in case.product)},
        "a product of spaces fits far better than any single curvature",
    ),
    "flat": Test(
        _flat_suffices,
        _flat_or_curved,
        "curvature gains little that further flat dimensions do not",
        "More precise distances, or points from a wider region, would settle it.",
    ),
    "short": Test(
        _short,
        _hidden_by_paths,
        "paths through this many dimensions take only a few steps, which can hide curvature",
        "Direct distances would settle it.",
    ),
    "cover": Test(
        _covers_badly,
        _flat_or_curved,
        "the points are not seen to cover the sphere that fits them. A flat torus, such as a box "
        "with periodic boundaries, fits one too, and so do hops in a flat cloud with a sparse rim",
        "More points, or lengths in place of hops, would settle it.",
    ),
    "split": Test(
        lambda case: bool(_dissent(case)),
        _dissent,
        "fits to different samples of it disagree",
        "More precise distances would settle it.",
    ),
}


def judge(case: Case) -> Verdict:
    exact = case.is_exact or case.is_torus
    taken = {name: test for name, test in TESTS.items() if test.always or not exact}
    failed = {name: test for name, test in taken.items() if test.fails(case)}
    reason = next(iter(failed), None)
    if reason and failed[reason].opens is None:
        return Verdict(reason, set())
    opened = [test.opens(case) for test in failed.values() if test.opens]
    return Verdict(reason, {case.sign}.union(*opened))
