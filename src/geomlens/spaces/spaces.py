"""Spaces and their names: products of flat, spherical, hyperbolic and normed factors."""

import math
import re
from itertools import product
from typing import NamedTuple, TypeAlias

from geomlens.core.errors import InputError, whole_number

FLAT, SPHERICAL, HYPERBOLIC = 0, 1, -1
SIGNS = (FLAT, SPHERICAL, HYPERBOLIC)
#: The p of a flat factor's norm.
EUCLIDEAN, MANHATTAN, CHEBYSHEV = 2.0, 1.0, math.inf
MOST_DIMENSIONS, MOST_FACTORS = 1000, 50


class Kind(NamedTuple):
    """A kind of factor, with its name in `words` and, for a norm, what a `distance` is."""

    sign: int
    norm: float
    words: str
    distance: str = ""


# In the order in which a search lists factors of one dimension.
_KINDS = {
    "S": Kind(SPHERICAL, EUCLIDEAN, "a sphere"),
    "H": Kind(HYPERBOLIC, EUCLIDEAN, "hyperbolic space"),
    "E": Kind(FLAT, EUCLIDEAN, "flat space"),
    "M": Kind(FLAT, MANHATTAN, "Manhattan space", "the sum of the differences along the axes"),
    "C": Kind(FLAT, CHEBYSHEV, "Chebyshev space", "the largest difference along any axis"),
}
_LETTERS = {(kind.sign, kind.norm): letter for letter, kind in _KINDS.items()}
_SEARCHES = {"SINGLE": "ESH", "AUTO": "ESH", "ANY": "ESHMC"}
_FACTOR = f"[{''.join(_KINDS)}][0-9]{{1,9}}"
_MOST_REPEATS = 8


class Factor(NamedTuple):
    """The sign of a constant curvature, a dimension, and the norm where that is flat."""

    sign: int
    dim: int
    norm: float = EUCLIDEAN

    @property
    def normed(self) -> bool:
        """Whether this is a Manhattan or Chebyshev space, which has no rotations."""
        return self.norm != EUCLIDEAN

    @property
    def kind(self) -> Kind:
        return _KINDS[_LETTERS[self.sign, self.norm]]

    def __str__(self) -> str:
        return f"{_LETTERS[self.sign, self.norm]}{self.dim}"


def _factor(letter: str, dim: int) -> Factor:
    return Factor(_KINDS[letter].sign, dim, _KINDS[letter].norm)


Space: TypeAlias = tuple[Factor, ...]


class Request(NamedTuple):
    """What the options ask for: one `named` space, or a search among `letters` and their products.

    `dim` is None where the dimension is searched too.
    """

    named: Space | None
    letters: str
    products: bool
    dim: int | None

    def spaces(self, dim: int) -> list[Space]:
        """The named space, or else each single space of this dimension."""
        return [self.named] if self.named else [(_factor(each, dim),) for each in self.letters]

    def products_in(self, dim: int) -> list[Space]:
        """The products to search in this dimension."""
        return products_of(dim) + (_normed_products(dim) if "C" in self.letters else [])


def space_name(space: Space) -> str:
    return "x".join(map(str, space))


def _in_order(factor: Factor) -> tuple[int, int]:
    """The key by which a search lists factors: the largest first, and then by letter."""
    return -factor.dim, list(_LETTERS).index((factor.sign, factor.norm))


def parse_space(name: str) -> Space | None:
    """The factors of a name such as H5xS5, or None if it is no such name."""
    text = "".join(name.split()).upper().replace("\N{MULTIPLICATION SIGN}", "X")
    if not re.fullmatch(f"{_FACTOR}(X{_FACTOR})*", text):
        return None
    return tuple(
        _factor(part[0], whole_number(f"The dimension of {part}", int(part[1:]), least=1))
        for part in text.split("X")
    )


def read_request(space: object, dim: object) -> Request:
    """Check the options `space` and `dim`."""
    searched = isinstance(dim, str) and dim.strip().lower() == "auto"
    if isinstance(dim, str) and not searched:
        raise InputError(f"dim must be a whole number or 'auto', not {dim!r}.")
    asked = None if dim is None or searched else whole_number("dim", dim, least=1)
    text = space.strip().upper() if isinstance(space, str) else ""
    if named := parse_space(text):
        total = sum(factor.dim for factor in named)
        if searched or asked not in (None, total):
            raise InputError(f"space {space} and dim {dim} disagree. Give only one of them.")
        if len(named) > MOST_FACTORS:
            raise InputError(f"A product can have at most {MOST_FACTORS} factors.")
        request = Request(named, "", False, total)
    elif text in _SEARCHES or text in _KINDS:
        letters, products = _SEARCHES.get(text, text), text in ("AUTO", "ANY")
        request = Request(None, letters, products, None if searched else asked or 2)
    else:
        raise InputError(
            "space must be 'auto', 'single', 'any', one of E, S, H, M and C with a dimension, such "
            f"as 'H2', or a product such as 'H5xS5', not {space!r}."
        )
    if (request.dim or 0) > MOST_DIMENSIONS:
        raise InputError(f"The dimension can be at most {MOST_DIMENSIONS:,}, not {request.dim:,}.")
    return request


def products_of(dim: int) -> list[Space]:
    """The products that are searched in this dimension.

    Two factors split it as 1, 2 or half and the rest. More factors are circles, or planes of one
    sign. A hyperbolic line is a flat one, and two flat factors make one.
    """
    found: list[Space] = []
    for small in sorted({1, 2, dim // 2} & set(range(1, dim // 2 + 1))):
        for signs in product(SIGNS, repeat=2):
            found.append((Factor(signs[0], small), Factor(signs[1], dim - small)))
    if 2 < dim <= _MOST_REPEATS:
        found.append((Factor(SPHERICAL, 1),) * dim)
    if 3 <= (count := dim // 2) <= _MOST_REPEATS:
        for sign in (SPHERICAL, HYPERBOLIC):
            found.append((Factor(sign, 2 + dim % 2), *(Factor(sign, 2),) * (count - 1)))
    return list(
        dict.fromkeys(
            tuple(sorted(space, key=_in_order))
            for space in found
            if Factor(HYPERBOLIC, 1) not in space and any(factor.sign for factor in space)
        )
    )


def _normed_products(dim: int) -> list[Space]:
    """A normed half with a half of any kind but E. A normed line is a flat one."""
    small = dim // 2
    found = [
        tuple(sorted((_factor(normed, dim - small), _factor(other, small)), key=_in_order))
        for normed in "MC"
        for other in "SHMC"
    ]
    return list(dict.fromkeys(found)) if small > 1 else []
