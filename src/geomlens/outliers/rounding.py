"""How coarsely values were rounded, and rounding new ones to match."""

import math

import numpy as np

from geomlens.core.arrays import Flags, Floats

# The share of values that must end at one decimal place. Wrong ones may end anywhere.
_ROUNDED_SHARE = 0.6
_STEPS = np.array([1, 0.5, 0.1, 0.05, 0.01, 5e-3, 1e-3, 5e-4, 1e-4])
_MULTIPLE_WITHIN = 0.01
_DIGITS = 6


def last_place(values: Floats, typical: float) -> float:
    """The largest of 1, 5, 10, 50 and so on of which most of these values are multiples, or 0."""
    values, largest = np.minimum(values, 1e6 * typical), math.floor(math.log10(typical))
    for step in (10.0 ** max(largest, -290) * _STEPS).tolist():
        if len(values) and _are_multiples(values, step).mean() >= _ROUNDED_SHARE:
            return float(f"{step:.1g}")
    return 0.0


def last_digits(values: Floats, among: Floats) -> Floats:
    """Each value's last place if nearly all that it is `among` have two or three digits, or 0."""
    decades, others = (
        10 ** np.floor(np.log10(np.where(each > 0, each, np.nan))) for each in (values, among)
    )
    for last in (0.1, 0.01):
        if _are_multiples(among / others, last).mean() > 0.9:
            return np.asarray(np.nan_to_num(last * decades))
    return np.zeros(len(values))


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
