"""Find, repair and use the geometry of graphs, distance matrices and points.

Only the names in ``__all__`` are public. Each loads on first use, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geomlens.core.data import Distances, Graph, Points
    from geomlens.core.errors import GeomlensWarning, InputError

_HOMES = {
    "Distances": "core.data",
    "GeomlensWarning": "core.errors",
    "Graph": "core.data",
    "InputError": "core.errors",
    "Points": "core.data",
}

__all__ = ["Distances", "GeomlensWarning", "Graph", "InputError", "Points"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'geomlens' has no attribute {name!r}")
    return getattr(import_module(f"geomlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
