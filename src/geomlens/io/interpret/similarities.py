"""Telling similarities from distances, and turning them into distances."""

from collections.abc import Hashable

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import Ambiguity, Choice, InputError, Question
from geomlens.core.wording import figure
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown

# A genome's estimated identity with itself can be 99.98.
_NEARLY = 1e-3
# Single precision leaves this much where a distance should be zero.
_ROUNDING = 1e-6


def why_similar(title: Hashable, selves: Floats, values: Floats) -> str | None:
    """What shows that these values are similarities, if anything does.

    `selves` has each point's value with itself, or NaN, and `values` may include them.
    """
    if top := constant_top(selves, values):
        return f"each point has {top:g} with itself"
    return f"its values are given as {shown(title)}" if titles.is_resemblance(title) else None


def constant_top(selves: Floats, values: Floats) -> float | None:
    """1 or 100, if most points have that value with themselves, and no value is larger."""
    known = selves[~np.isnan(selves)]
    if 2 * len(known) < len(selves) or len(known) < 2:
        return None
    for top in (1.0, 100.0):
        if np.allclose(known, top, rtol=_NEARLY):
            fits = np.nanmin(values) < top and np.nanmax(values) <= top * (1 + _NEARLY)
            return top if fits else None
    return None


def are_self_values(values: Floats) -> bool:
    """Whether these are all 0, all 1 or all 100, as what points have with themselves is."""
    return any(np.allclose(values, each, _NEARLY, _ROUNDING) for each in (0, 1, 100))


def are_like_identities(values: Floats) -> bool:
    """Programs report few identities below 70%, so a table of them lies within 70 to 100."""
    return bool(70 <= np.fmin.reduce(values, None) <= np.fmax.reduce(values, None) <= 100)


def self_similarities(selves: Floats, values: Floats, title: Hashable) -> Floats:
    """Each point's own, or else a typical one. Without any, 1, or 100 if a value is over 1."""
    known = np.isfinite(selves) & (selves > 0)
    if known.any():
        return np.where(known, selves, np.median(selves[known]))
    largest = values.max(initial=0, where=np.isfinite(values))
    # A kinship coefficient is half a relatedness.
    if "kinship" in titles.words_of(title) and largest <= 0.5 * (1 + _NEARLY):
        return np.full(len(selves), 0.5)
    return np.full(len(selves), 100.0 if largest > 1 + _ROUNDING else 1.0)


def complement(values: Floats, tops: Floats, where: str) -> Floats:
    """`tops` less `values`, where each top is the mean self-similarity of a pair's two points."""
    lengths = tops - values
    if (over := lengths < -_NEARLY * tops).any():
        raise Ambiguity(
            f"{where} has the similarity {figure(values[over][0])}, which is more than the "
            f"{figure(tops[over][0])} of a point with itself, so its complement is no distance.",
            [Choice({"weights": "similarity"}, "for 1 / value")],
            fix="Correct it.",
        )
    return np.maximum(lengths, 0.0, out=lengths)


def complement_note(selves: Floats) -> str:
    if np.ptp(selves) <= _NEARLY * selves.max():
        return f"Distances are {figure(selves.max())} less each similarity."
    return "A pair's distance is the mean of its two self-similarities, less its similarity."


def not_distances(where: str, reason: str) -> InputError:
    ways = {
        "complement": "to subtract each from the self-similarity",
        "similarity": "for 1 / value",
        "length": "if they are distances after all",
    }
    return Question(f"{where} holds similarities, and not distances: {reason}.", "weights", ways)


def zero_rounding(lengths: Floats) -> list[str]:
    """Set the negative lengths that are only rounding, as 1 - cosine leaves, to zero."""
    if not np.fmin.reduce(lengths, None, initial=0) < 0:
        return []
    negative = lengths < 0
    # One outsized entry must not make real negatives look small.
    typical = np.nanquantile(np.abs(lengths[lengths != 0]), 0.5, method="lower")
    negative &= lengths >= -10 * _ROUNDING * typical
    if not negative.any():
        return []
    lowest, lengths[negative] = lengths[negative].min(), 0.0
    return [f"Took negative values as small as {lowest:.2g} for rounding, and set them to zero."]
