"""Turning scores into probabilities: a logistic regression, which boosted trees then correct."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from geomlens.core.arrays import Flags, Floats, Offsets, Singles
from geomlens.embedding.likelihood.held_out import PARTS
from geomlens.links.evidence import BASELINES, GEOMETRY, OF_DEGREES, PAIRS_PER_TASK, Evidence
from geomlens.runtime.run import Run, blocks

if TYPE_CHECKING:
    from lightgbm import Booster


class Settings(NamedTuple):
    #: The inverse variances of normal priors on the coefficients of the standardized scores. With
    #: few edges, the blend stays close to the scores that are known to work by themselves.
    ridge: float = 200.0
    ridge_of_proven: float = 1.0
    #: A sum enters once for each knee: as itself below that multiple of its median among edges,
    #: and by its logarithm above.
    knees: tuple[float, ...] = (0.4, 8.0)
    #: How many non-edges are learned from. The least is for the regression alone.
    non_edges_per_edge: int = 8
    least_non_edges: int = 40_000
    most_non_edges: int = 120_000
    trees: int = 120
    #: The share of the log odds beyond those of the check that is taken back.
    doubt: float = 0.8
    newton_steps: int = 30
    #: The gain in log-likelihood below which the regression stops.
    tolerance: float = 1.0


SETTINGS = Settings()
# The links that are really missing stand among the non-edges, and deep or free trees would learn
# by heart that they are none. One thread keeps the result the same everywhere, and is safe to fork.
_TREES = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 8,
    "min_data_in_leaf": 40,
    "lambda_l2": 300,
    "max_delta_step": 2,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 5000,
    "enable_bundle": False,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
_PROVEN = GEOMETRY, *BASELINES, *OF_DEGREES
_MOST_DRIFT = 30.0


class Examples(NamedTuple):
    """Pairs to learn from, of which each stands for `weights` pairs."""

    evidence: Evidence
    hidden: Flags
    weights: Floats

    def only(self, names: Collection[str]) -> "Examples":
        return self._replace(evidence=self.evidence.only(names))

    def take(self, kept: Flags) -> "Examples":
        return Examples(
            self.evidence.take(np.flatnonzero(kept)), self.hidden[kept], self.weights[kept]
        )


class Scaling(NamedTuple):
    """Standardizes the `rows` of a table, after evening out the tails of those that have a knee."""

    rows: Offsets
    knees: Singles
    means: Singles
    spreads: Singles

    def __call__(self, table: Singles) -> Singles:
        scores, sums = table[self.rows], slice(len(self.rows) - len(self.knees), None)
        scores[sums] = np.arcsinh(scores[sums] / self.knees[:, None])
        scores -= self.means[:, None]
        scores /= self.spreads[:, None]
        return scores

    def for_trees(self, scores: Singles, logits: Floats) -> Singles:
        """A row for each pair, with each score once and the regression's log odds."""
        distinct = scores[: len(np.unique(self.rows))]
        return np.ascontiguousarray(np.vstack([distinct, logits.astype(np.float32)]).T)


class Blend(NamedTuple):
    """The log odds of an edge, from the named scores. The first coefficient is the intercept."""

    names: tuple[str, ...]
    scaling: Scaling
    coefficients: Floats
    trees: "Booster | None" = None
    shift: float = 0.0
    #: A regression on the best baseline alone.
    check: "Blend | None" = None

    def logits(self, evidence: Evidence, run: Run) -> Floats:
        rows = [evidence.names.index(name) for name in self.names]

        def part(block: slice) -> Floats:
            scores = self.scaling(evidence.table[rows, block])
            logits: Floats = np.full(scores.shape[1], self.coefficients[0])
            for coefficient, score in zip(self.coefficients[1:], scores, strict=True):
                logits += coefficient * score
            if self.trees is not None:
                inputs = self.scaling.for_trees(scores, logits)
                logits += np.asarray(self.trees.predict(inputs, raw_score=True, num_threads=1))
            return logits

        parts = run.map(part, blocks(len(evidence.ceiling), PAIRS_PER_TASK))
        logits: Floats = np.concatenate([np.empty(0), *parts])
        if self.check is not None:
            # The missing links count as non-edges, so no example shows odds far above even. Such
            # odds are a guess, and stand mostly as far as the best baseline agrees.
            agreed = np.logaddexp(0, self.check.logits(evidence, run))
            logits -= SETTINGS.doubt * np.maximum(logits - agreed, 0)
        logits += self.shift
        # One score alone keeps its own order.
        if len(self.names) > 1:
            logits = np.minimum(logits, evidence.ceiling)
        return logits

    def leveled(self, before: Evidence, after: Evidence, weights: Floats, run: Run) -> "Blend":
        """The blend under which these pairs are expected to hold as many edges `after` the hidden
        edges are put back as they were `before`."""
        wanted, logits = weights @ expit(self.logits(before, run)), self.logits(after, run)

        def excess(shift: float) -> float:
            return float(weights @ expit(logits + shift) - wanted)

        if excess(-_MOST_DRIFT) >= 0 or excess(_MOST_DRIFT) <= 0:
            return self
        return self._replace(
            shift=self.shift + brentq(excess, -_MOST_DRIFT, _MOST_DRIFT, xtol=1e-3)
        )


def learn(examples: Examples, baseline: str | None, rng: np.random.Generator, run: Run) -> Blend:
    """A regression on the examples' scores. With a `baseline` as its check, it gets trees too."""
    evidence, hidden, weights = examples
    count = min(SETTINGS.non_edges_per_edge * int(hidden.sum()), SETTINGS.most_non_edges)
    first = _sampled(examples, np.ones(len(hidden)), max(count, SETTINGS.least_non_edges), rng)
    scaling = _scaling(first)
    proven = np.isin(evidence.names, _PROVEN)[scaling.rows]
    ridge = np.where(proven, SETTINGS.ridge_of_proven, SETTINGS.ridge)
    coefficients = _regress(scaling(first.evidence.table), first.hidden, first.weights, ridge)
    blend = Blend(evidence.names, scaling, coefficients)
    if baseline and first.hidden.any() and not first.hidden.all() and not run.expired:
        # The trees see the non-edges that the regression finds hard, and a sample of the others.
        chances = expit(blend.logits(evidence, run))
        sizes = weights * [chances, chances**0.5]
        hardness = (sizes / sizes[:, ~hidden].sum(axis=1, keepdims=True)).sum(axis=0)
        hard = _sampled(examples, hardness, count, rng)
        trees = _boost(blend, hard, rng, run)
        check = learn(hard.only([baseline]), None, rng, run)._replace(shift=0.0)
        blend = blend._replace(trees=trees, check=check)
    # Only a tenth of the edges stood against all of the non-edges.
    return blend._replace(shift=np.log(PARTS))


def _sampled(examples: Examples, sizes: Floats, count: int, rng: np.random.Generator) -> Examples:
    """The edges, and up to about `count` non-edges with chances in proportion to their `sizes`."""
    hidden = examples.hidden
    chances = np.where(hidden, 1, count * sizes / (sizes[~hidden].sum() or 1)).clip(max=1)
    kept = rng.random(len(chances)) < chances
    sample = examples.take(kept)
    return sample._replace(weights=sample.weights / chances[kept])


def _scaling(examples: Examples) -> Scaling:
    table = examples.evidence.table
    rows = np.arange(len(table))
    sums = rows[examples.evidence.logs :]
    sizes = np.abs(table[:, examples.hidden][sums])
    medians = [np.median(each[each > 0]) if each.any() else 1 for each in sizes]
    # With two knees, the chance would not have to rise with a score that stands alone.
    multiples = SETTINGS.knees if len(rows) > 1 else SETTINGS.knees[:1]
    knees = np.outer(multiples, medians).clip(1e-6).astype(np.float32).ravel()
    rows = np.append(rows, np.tile(sums, len(multiples) - 1))
    plain = Scaling(rows, knees, np.zeros(len(rows), np.float32), np.ones(len(rows), np.float32))
    if not (scores := plain(table)).size:
        return plain
    # A score that hardly varies holds nothing but rounding.
    return plain._replace(means=scores.mean(axis=1), spreads=np.maximum(scores.std(axis=1), 0.05))


def _regress(scores: Singles, labels: Flags, weights: Floats, ridge: Floats) -> Floats:
    """Weighted logistic regression by Newton's method, whose step is halved until it gains."""
    features = np.vstack([np.ones(len(labels), np.float32), scores])
    ridge = np.append(1e-3, ridge)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = (coefficients.astype(np.float32) @ features).astype(np.float64)
        chances = expit(np.where(labels, logits, -logits))
        misses = np.log(np.maximum(chances, 1e-300))
        return float(ridge @ coefficients**2 / 2 - weights @ misses), 1 - chances

    coefficients = np.zeros(len(features))
    coefficients[0] = np.log((weights[labels].sum() + 0.5) / (weights[~labels].sum() + 0.5))
    value, errors = loss(coefficients)
    for _ in range(SETTINGS.newton_steps):
        residuals = (weights * np.where(labels, -errors, errors)).astype(np.float32)
        gradient = features @ residuals + ridge * coefficients
        weighted = features * np.sqrt(weights * errors * (1 - errors)).astype(np.float32)
        step = np.linalg.solve(weighted @ weighted.T + np.diag(ridge), gradient)
        if step @ gradient < SETTINGS.tolerance:
            break
        while (trial := loss(coefficients - step))[0] > value:
            step /= 2
        coefficients, (value, errors) = coefficients - step, trial
    return coefficients


def _boost(blend: Blend, examples: Examples, rng: np.random.Generator, run: Run) -> "Booster":
    # It takes a while to import, and nothing else needs it.
    import lightgbm

    evidence = examples.evidence._replace(ceiling=np.full(len(examples.hidden), np.inf, np.float32))
    logits = blend.logits(evidence, run)
    inputs = blend.scaling.for_trees(blend.scaling(evidence.table), logits)
    options = _TREES | {"seed": int(rng.integers(2**31))}
    data = lightgbm.Dataset(
        inputs, examples.hidden, weight=examples.weights, init_score=logits, params=options
    )
    trees = lightgbm.Booster(options, data)
    for _ in range(SETTINGS.trees):
        trees.update()
        if run.expired:
            break
    return trees.free_dataset()
