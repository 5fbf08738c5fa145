"""How coarsely values were rounded, and rounding new ones to match."""

import math

import numpy as np

from geomlens.core.arrays import Flags, Floats

# The share of values that must end at one decimal place. Wrong ones may end anywhere.
_ROUNDED_SHARE, _NEARLY_ALL = 0.6, 0.9
_STEPS = np.array([1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.05, 0.1, 0.5, 1])
# A coarser step is in use where its multiples are this many times more common than by chance.
_ABOVE_CHANCE, _FEWEST_MULTIPLES = 1.6, 5
_MULTIPLE_WITHIN = 0.01
_DIGITS = 6


def last_place(values: Floats, typical: float) -> float:
    """The largest of 1, 5, 10, 50 and so on of which most of these values are multiples, or 0."""
    values, largest = np.minimum(values, 1e6 * typical), math.floor(math.log10(typical))
    for step in (10.0 ** max(largest, -290) * _STEPS[::-1]).tolist():
        if len(values) and _are_multiples(values, step).mean() >= _ROUNDED_SHARE:
            return float(f"{step:.1g}")
    return 0.0


def own_steps(values: Floats, among: Floats) -> Floats:
    """For each value, the coarsest step to which it may have been rounded, or 0.

    That is its last significant digit, if the values that it is `among` have few. Or it is a step
    that is common among those of its size, as where part of a table is rounded more than the rest.
    """
    steps, among = np.zeros(len(values)), among[among > 0]
    decades, others = (
        10 ** np.floor(np.log10(np.where(v > 0, v, np.nan))) for v in (values, among)
    )
    for last in (0.01, 0.1):
        if len(among) and _are_multiples(among / others, last).mean() > _NEARLY_ALL:
            steps = np.nan_to_num(last * decades)
    for decade in np.intersect1d(decades, others).tolist():
        own, peers = np.flatnonzero(decades == decade), among[others == decade]
        finer, count = decade * _STEPS[0], len(peers)
        for step in decade * _STEPS[1:-1]:
            multiples = peers[_are_multiples(peers, step)]
            chance = count * max(finer / step, 2 * _MULTIPLE_WITHIN)
            is_common = len(multiples) > max(_ABOVE_CHANCE * chance, chance + _FEWEST_MULTIPLES)
            # One value that is repeated, such as a code for unknown, is no sign of rounding.
            if is_common and len(np.unique(multiples)) > 2:
                chosen = own[_are_multiples(values[own], step)]
                steps[chosen] = np.maximum(steps[chosen], step)
                finer, count = step, len(multiples)
    return steps


def _are_multiples(values: Floats, step: float) -> Flags:
    return np.asarray(np.abs(values / step - (values / step).round()) < _MULTIPLE_WITHIN)


def rounded(values: Floats, place: float) -> Floats:
    """To a multiple of `place`, unless it is 0 or would make a value zero."""
    if not place:
        return significant(values)
    nearest = ((values / place).round() * place).round(-math.floor(math.log10(place)))
    return np.where(nearest != 0, nearest, significant(values))


def widened(low: Floats, high: Floats, place: float) -> tuple[Floats, Floats]:
    """A range whose ends are rounded outward."""
    if not place:
        return significant(low, np.floor), significant(high, np.ceil)
    low, high = np.floor(low / place + _MULTIPLE_WITHIN), np.ceil(high / place - _MULTIPLE_WITHIN)
    return rounded(low * place, place), rounded(high * place, place)


def significant(values: Floats, rounding: np.ufunc = np.rint) -> Floats:
    """Without the digits that single precision made up."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        places = _DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        up, down = 10.0 ** places.clip(min=0), 10.0 ** (-places).clip(min=0)
        shortened = rounding(values * up / down) * down / up
    return np.where(np.isfinite(shortened), shortened, values)
