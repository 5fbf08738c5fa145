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
SIZES |= {"signs": 200_000, "classes": 50_000, "marks": 100_000}
ANY = ("matrix", "cloud", "hubs", "lengths")
CALLS = {
    "analyze": (gl.analyze, ANY),
    "audit": (gl.audit, ("matrix", "lengths")),
    "repair": (gl.repair, ("matrix", "lengths")),
    "diagnose": (gl.diagnose, ANY),
    "compare": (gl.compare, ANY),
    "embed": (gl.embed, ANY),
    "embed neighbors": (partial(gl.embed, preserve="neighbors"), ("cloud", "hubs")),
    "locate": (gl.locate, ("lengths",)),
    "predict_links": (gl.predict_links, ("hubs",)),
    "ollivier_ricci": (gl.ollivier_ricci, ("cloud", "hubs", "lengths")),
    "gromov_delta": (gl.gromov_delta, ANY),
    "growth_score": (gl.growth_score, ("hubs",)),
    "fit_tree": (gl.fit_tree, ANY),
    "cluster": (gl.cluster, ("signs",)),
    "learn_metric": (gl.learn_metric, ("marks",)),
    "learn_mahalanobis": (lambda data, **how: gl.learn_mahalanobis(*data, **how), ("classes",)),
}


@cache
def generated(kind, points):
    if kind == "cloud":
        return gl.read(np.random.default_rng(0).normal(size=(points, 30)), kind="points")
    rows = table(kind, points)
    if kind == "classes":
        return rows.drop(columns="class").to_numpy(), rows["class"].to_numpy()
    return rows if kind in ("signs", "marks") else gl.read(rows)


def overrun(call, kind, limit):
    """The seconds past the limit, and what stopped the call."""
    # Small runs compile the kernels or load them.
    with suppress(gl.InputError):
        call(generated(kind, 200), time_limit=limit)
    try:
        seconds, result = timed(partial(call, generated(kind, SIZES[kind]), time_limit=limit))
    except gl.InputError as error:
        return f"refused: {error}"
    return f"{seconds - limit:+.1f} s, stopped by {result.stopped_by}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    limit, *words = sys.argv[1:] or ["2"]
    for name, (call, kinds) in CALLS.items():
        for kind in kinds:
            row = f"{name}, {kind} of {SIZES[kind]:,}"
            if not words or any(word in row for word in words):
                print(f"{row}: {overrun(call, kind, float(limit))}", flush=True)
