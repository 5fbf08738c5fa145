"""Opening what earlier releases pickled. A pickle names each class by the module that it was in."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from geomlens.core.stops import Stop

# An old module, the module that has its classes now, and those classes.
_MOVED = {
    "core.tree": ("distances.tree", "Tree"),
    "core.tree_paths": ("distances.tree_paths", "Branches", "Walk"),
    "core.tree_view": ("distances.tree_view", "_TreeView"),
    "core.view": ("distances.view", "DistanceView"),
    "embedding.sarkar": ("embedding.embed_tree", "TreeEmbedding"),
    "embedding.sarkar_layout": ("embedding.sarkar.layout", "TreeLayout"),
    "geometry.delta": ("curvature.delta.measure", "GromovDelta"),
    "geometry.growth": ("curvature.growth.score", "GrowthScore"),
    "geometry.inspection": ("diagnosis.inspection", "Inspection"),
    "geometry.regularize": ("curvature.growth.regularize", "Regularized"),
    "geometry.ricci": ("curvature.ricci.measures", "RicciCurvature"),
    "geometry.verdict_ladder": ("diagnosis.dimensions", "Rung"),
    "geometry.verdict_result": ("diagnosis.result", "Diagnosis"),
}
# This one is a package now, and forwards its class itself.
_STILL_IMPORTED = "embedding.sarkar"

_FINISHED_FIELDS = ("converged", "complete", "exact", "optimal")
_OLD_NOTES: dict[str, Stop] = {
    "stopped by Ctrl-C": "interrupt",
    "stopped by the time limit": "time",
    "The time limit": "time",
    "time ran out": "time",
    "stopped by the memory limit": "memory",
    "The memory limit": "memory",
    "of memory, which was not free": "memory",
    "stopped by its work budget": "work",
    "stopped by a lack of progress": "stall",
}


def forwarding(old: str) -> Callable[[str], Any]:
    """A module's ``__getattr__``, which finds the classes that the `old` module had."""

    def find(name: str) -> Any:
        home, *classes = _MOVED.get(old, ("",))
        if name not in classes:
            raise AttributeError(f"module 'geomlens.{old}' has no attribute {name!r}")
        return getattr(import_module(f"geomlens.{home}"), name)

    return find


def add_old_modules() -> None:
    """Stand in for the modules that have moved. Nothing is imported until a pickle asks."""
    for old in ("geometry", *_MOVED):
        if old != _STILL_IMPORTED:
            module = sys.modules[f"geomlens.{old}"] = ModuleType(f"geomlens.{old}")
            vars(module)["__getattr__"] = forwarding(old)


def old_stop(state: dict[str, Any]) -> Stop | None:
    """`stopped_by` for the fields of a result that was pickled without it.

    Where its notes do not tell a time limit from the default budget, it is "work".
    """
    finished = [state[name] for name in _FINISHED_FIELDS if name in state]
    if any(finished):
        return None
    notes = " ".join(state["notes"])
    noted = next((stop for words, stop in _OLD_NOTES.items() if words in notes), None)
    return noted or ("work" if finished else None)
