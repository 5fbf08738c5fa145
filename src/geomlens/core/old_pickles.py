"""Pickles that outlive a release, and the migration of those that earlier releases wrote.

Every pickle names `blank`, so that function must stay here.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Literal, SupportsIndex

from geomlens.core.stops import Stop

# Where a class was, and where it is.
_MOVED = {
    "analysis.Analysis": "analysis.result.Analysis",
    "core.tree.Tree": "distances.tree.Tree",
    "core.tree_paths.Branches": "distances.tree_paths.Branches",
    "core.tree_paths.Walk": "distances.tree_paths.Walk",
    "core.tree_view._TreeView": "distances.tree_view._TreeView",
    "core.view.DistanceView": "distances.view.DistanceView",
    "embedding.sarkar.TreeEmbedding": "embedding.embed_tree.TreeEmbedding",
    "embedding.sarkar_layout.TreeLayout": "embedding.sarkar.layout.TreeLayout",
    "fitting.typos.view._TrustedView": "outliers.view._TrustedView",
    "geometry.delta.GromovDelta": "curvature.delta.measure.GromovDelta",
    "geometry.growth.GrowthScore": "curvature.growth.score.GrowthScore",
    "geometry.inspection.Inspection": "diagnosis.inspection.Inspection",
    "geometry.regularize.Regularized": "curvature.growth.regularize.Regularized",
    "geometry.ricci.RicciCurvature": "curvature.ricci.measures.RicciCurvature",
    "geometry.verdict_ladder.Rung": "diagnosis.dimensions.Rung",
    "geometry.verdict_result.Diagnosis": "diagnosis.result.Diagnosis",
}

#: The words of older embeddings, and of saved ones, for what they were measured against.
OLD_BASES: dict[str, Literal["direct", "paths", "hops"]] = {
    "distances": "direct",
    "lengths": "paths",
    "hops": "hops",
}

_FINISHED_FIELDS = ("converged", "complete", "exact", "optimal")
_OLD_REASONS = {
    "star": "center",
    "ordinary": "poor",
    "link": "order",
    "slight": "flat",
    "dimensions": "flat",
    "uneven": "cover",
    "thin": "cover",
    "rival": "split",
}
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


class Pickled:
    """Data or a result. It is pickled under its public name, so that its class is free to move."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        name, public = type(self).__name__, import_module("geomlens")
        if name in public.__all__ and getattr(public, name) is type(self):
            return blank, (name,), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for cls in reversed(type(self).__mro__):
            state = _MIGRATIONS.get(cls.__name__, dict)(state)
        vars(self).update(state)


def blank(name: str) -> object:
    return object.__new__(getattr(import_module("geomlens"), name))


def forwarding(module: str) -> Callable[[str], Any]:
    """A ``__getattr__`` for the module of this full name, which finds the classes that it had."""

    def find(name: str) -> Any:
        if not (moved := _MOVED.get(f"{module}.{name}".removeprefix("geomlens."))):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, name = moved.rpartition(".")
        return getattr(import_module(f"geomlens.{home}"), name)

    return find


class _OldModules:
    """Python's last resort for an import, which stands in for the modules that are gone."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        had_classes = any(f"geomlens.{old}".startswith(f"{name}.") for old in _MOVED)
        return ModuleSpec(name, self, is_package=True) if had_classes else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forwarding(module.__name__)


def add_old_modules() -> None:
    sys.meta_path.append(_OldModules())


def _result(state: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in state.items() if name not in ("converged", "complete")}
    return kept if "stopped_by" in state else kept | {"stopped_by": _old_stop(state)}


def _embedding(state: dict[str, Any]) -> dict[str, Any]:
    if "_given" in state:
        state["measured_against"] = OLD_BASES[state.pop("_given")]
    return state


def _diagnosis(state: dict[str, Any]) -> dict[str, Any]:
    """An uncertain verdict keeps the geometry that it gave, but it ruled out no other."""
    if "uncertain" not in state:
        return state
    is_sure, reason = not state.pop("uncertain"), state.pop("_reason", None)
    evidence = state.get("evidence") or ("strong" if is_sure else "weak")
    compatible = {"strong": (state["geometry"],), "weak": ("euclidean", "spherical", "hyperbolic")}
    return state | {
        "evidence": evidence,
        "compatible": compatible.get(evidence, ()),
        "reason": _OLD_REASONS.get(reason, reason),
    }


def _old_stop(state: dict[str, Any]) -> Stop | None:
    """`stopped_by` for the fields of a result that was pickled without it.

    Where its notes do not tell a time limit from the default budget, it is "work".
    """
    finished = [state[name] for name in _FINISHED_FIELDS if name in state]
    if any(finished):
        return None
    notes = " ".join(state["notes"])
    noted = next((stop for words, stop in _OLD_NOTES.items() if words in notes), None)
    return noted or ("work" if finished else None)


def _graph(state: dict[str, Any]) -> dict[str, Any]:
    """A graph's fields, with `rows` for what it remembered of them beside its mean values."""
    import numpy as np

    from geomlens.core.rows import Rows, pair_keys

    state = dict(state)
    repeats, top = state.pop("repeats", None), state.pop("self_similarity", None)
    sides = state.pop("sides", None)
    if repeats is None and top is None:
        return state
    has_lengths = state["lengths"] is not None
    edges = state["sources"], state["targets"], state["lengths" if has_lengths else "values"]
    first, second, values = (
        each.repeat(1 if repeats is None else repeats.clip(1)) for each in edges
    )
    if sides is not None:
        # The least and the greatest value of a pair stand for its first two rows.
        size = len(state["names"])
        at = pair_keys(first, second, size).searchsorted(pair_keys(sides.first, sides.second, size))
        values[at], values[at + 1] = sides[2:]
    if (ways := state.get("directions")) is not None:
        # An edge that was listed both ways has its last row turned round.
        counts = np.ones(len(ways), int) if repeats is None else repeats.clip(1)
        turned = ways.repeat(counts) < 0
        turned[np.cumsum(counts)[ways == 0] - 1] = True
        first, second = np.where(turned, second, first), np.where(turned, first, second)
    selves = np.arange(len(state["names"]) if top else 0)
    rows = Rows(
        first=np.append(first, selves),
        second=np.append(second, selves),
        values=np.append(values, np.full(len(selves), top or 0.0)),
        title="length" if has_lengths else "",
        meaning="length" if has_lengths else None,
        order="none" if ways is None else "listed",
    )
    return state | {"rows": rows}


#: For a class and its subclasses: from the fields of any release to today's.
_MIGRATIONS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
    "Result": _result,
    "Embedding": _embedding,
    "Diagnosis": _diagnosis,
    "Graph": _graph,
}
