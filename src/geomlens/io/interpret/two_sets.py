"""Pairs whose ids come from several sets, in which equal ids are not the same node."""

from collections.abc import Hashable

LEFT, RIGHT = "left", "right"


def qualified(group: Hashable, name: Hashable) -> str:
    """The name of a node whose id only holds within its side, data set or family."""
    return f"{group}:{name}"
