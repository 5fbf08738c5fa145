"""How far each call passes a time limit, on large generated inputs that are already read.

    python benchmarks/time_limits.py [SECONDS] [WORD ...]

The limit is 2 s unless given. With words, only the rows that hold one of them are run.
"""

import sys
import warnings
from contextlib import suppress
from functools import cache, partial

import numpy as np

import geomlens as gl
from inputs import table
from measure import timed

SIZES = {"matrix": 4000, "cloud": 50_000, "hubs": 200_000, "lengths": 100_000}
SIZES |= {"gaps": 4000, "hub-lengths": 100_000, "signs": 200_000, "classes": 50_000, "marks": 4000}
ANY = ("matrix", "cloud", "hubs", "lengths")
MEASURED = ("matrix", "gaps", "lengths", "hub-lengths")
CALLS = {
    "analyze": (gl.analyze, (*ANY, "gaps", "hub-lengths")),
    "audit": (gl.audit, MEASURED),
    "repair": (gl.repair, MEASURED),
    "repair p=2": (partial(gl.repair, p=2), ("matrix", "lengths")),
    "repair p=3": (partial(gl.repair, p=3), ("matrix",)),
    "repair p=inf": (partial(gl.repair, p=np.inf), ("matrix", "hub-lengths")),
    "repair raise": (partial(gl.repair, direction="raise"), ("matrix", "hub-lengths")),
    "repair lower": (partial(gl.repair, direction="lower"), ("matrix",)),
    "solve": (partial(gl.solve, gl.WeightedSquares()), ("matrix", "hub-lengths")),
    "diagnose": (gl.diagnose, (*ANY, "gaps", "hub-lengths")),
    "compare": (gl.compare, ANY),
    "embed": (gl.embed, ANY),
    **{
        f"embed {preserve}": (partial(gl.embed, preserve=preserve), ("matrix", "cloud", "hubs"))
        for preserve in ("order", "balanced", "neighbors", "links")
    },
    "locate": (gl.locate, ("lengths", "gaps", "hub-lengths")),
    "predict_links": (gl.predict_links, ("hubs",)),
    "ollivier_ricci": (gl.ollivier_ricci, ("cloud", "hubs", "lengths")),
    "gromov_delta": (gl.gromov_delta, ANY),
    "growth_score": (gl.growth_score, ("hubs",)),
    "fit_tree": (gl.fit_tree, ANY),
    "cluster": (gl.cluster, ("signs",)),
    "learn_metric": (lambda data, **how: gl.learn_metric(*data, **how), ("marks",)),
    "learn_mahalanobis": (partial(gl.learn_mahalanobis, classes="class"), ("classes",)),
}


@cache
def generated(kind, points):
    if kind == "cloud":
        return gl.read(np.random.default_rng(0).normal(size=(points, 30)), kind="points")
    if kind == "gaps":
        unknown = np.triu(np.random.default_rng(1).random((points, points)) < 0.1, 1)
        return gl.read(table("matrix", points).mask(unknown | unknown.T))
    if kind == "marks":
        # Pairs of similar and of dissimilar points, ten to a point.
        pairs = np.random.default_rng(0).integers(points, size=(10 * points, 2))
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        alike = pairs[:, 0] % 4 == pairs[:, 1] % 4
        return pairs[alike], pairs[~alike]
    rows = table(kind, points)
    return rows if kind in ("signs", "classes") else gl.read(rows)


def overrun(call, kind, limit):
    """The seconds past the limit, and what stopped the call."""
    # Small runs compile the kernels or load them.
    with suppress(gl.InputError):
        call(generated(kind, 200), time_limit=0.3)
    try:
        seconds, result = timed(partial(call, generated(kind, SIZES[kind]), time_limit=limit))
    except gl.InputError as error:
        return f"refused: {error}"
    rough = ", rough" if getattr(result, "rough", False) else ""
    return f"{seconds - limit:+.1f} s, stopped by {result.stopped_by}{rough}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    limit, *words = sys.argv[1:] or ["2"]
    for name, (call, kinds) in CALLS.items():
        for kind in kinds:
            row = f"{name}, {kind} of {SIZES[kind]:,}"
            if not words or any(word in row for word in words):
                print(f"{row}: {overrun(call, kind, float(limit))}", flush=True)
