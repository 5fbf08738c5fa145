"""Which distances a result was measured against."""

from typing import Literal, TypeAlias

Basis: TypeAlias = Literal["direct", "paths", "hops"]

_WORDS: dict[Basis, str] = {
    "direct": "direct distances",
    "paths": "shortest-path lengths",
    "hops": "hop counts",
}


def basis_words(basis: Basis) -> str:
    """A plural noun for a sentence such as 'The error is 3%, measured against hop counts.'"""
    return _WORDS[basis]
