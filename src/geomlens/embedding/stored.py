"""An embedding as one JSON file, which later releases keep opening."""

import json
import math
import os
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.old_pickles import OLD_BASES
from geomlens.core.options import call, option
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.embedding.embed_tree import TreeEmbedding
from geomlens.embedding.result import MEASURES, PRESERVED, Embedding
from geomlens.embedding.sarkar.coordinates import FLOAT_BITS, bits_needed
from geomlens.embedding.sarkar.layout import TreeLayout
from geomlens.io import Outputs
from geomlens.io.raw.files import opened
from geomlens.runtime.run import blocks
from geomlens.spaces.layouts import Shape, shape_of
from geomlens.spaces.spaces import parse_space

_FORMAT, _VERSION = "geomlens embedding", 1
_FIGURES = (
    "distortion",
    "mean_average_precision",
    "additive_distortion",
    "multiplicative_distortion",
)
# These are written only where they are set.
_OPTIONAL_FIGURES = (
    "stress",
    "shuffled_stress",
    "temperature",
    "connection_radius",
    "mean_rank",
    "ancestors_inside",
)
_PAIR_FIGURES = ("distance", "embedded", "relative_error")
_ROWS_PER_WRITE = 10_000
_JSON_GROWTH = 6


def _saver() -> str:
    return call("Embedding.save", f"embed {option('save')}")


def save_embedding(embedding: Embedding, path: str | os.PathLike[str]) -> None:
    with Outputs() as outputs:
        add_embedding(outputs, embedding, path)


def add_embedding(outputs: Outputs, embedding: Embedding, path: str | os.PathLike[str]) -> None:
    """Stage the file among other outputs."""
    as_text: dict[Hashable, None] = {}

    def stored(name: Any) -> Any:
        if isinstance(name, tuple):
            return [stored(part) for part in name]
        plain = name.item() if isinstance(name, np.number | np.bool_) else name
        if isinstance(plain, str | int | None) or (
            isinstance(plain, float) and math.isfinite(plain)
        ):
            return plain
        as_text[name] = None
        return str(name)

    pairs, nodes = embedding.worst_pairs, embedding.worst_nodes
    head = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "space": embedding.space,
        "curvatures": embedding.curvatures,
        "preserve": embedding.preserve,
        "given": next(
            word for word, basis in OLD_BASES.items() if basis == embedding.measured_against
        ),
        **{name: _finite(getattr(embedding, name)) for name in _FIGURES},
        "worst_pairs": {end: [*map(stored, pairs[end])] for end in ("source", "target")}
        | {column: [*map(_finite, pairs[column])] for column in _PAIR_FIGURES},
        "worst_nodes": {
            "name": [*map(stored, nodes.index)],
            "distortion": [*map(_finite, nodes["distortion"])],
        },
        "candidates": embedding.candidates.to_dict("list"),
        "notes": embedding.notes,
        "left_out": [*map(stored, embedding.left_out)],
        "suspect_points": [*map(stored, embedding.suspect_points)],
        "names": [*map(stored, embedding.names)],
    }
    if embedding.disparities is not None:
        head["disparities"] = embedding.disparities.to_dict("list")
    if embedding._meaning:
        head["weights"] = embedding._meaning
    if embedding._right is not None:
        head["second_set"] = embedding._right.astype(int).tolist()
    if embedding.components is not None:
        head["components"] = embedding.components.tolist()
    for name in (*_OPTIONAL_FIGURES, "stopped_by"):
        if (value := getattr(embedding, name)) is not None:
            head[name] = value
    if isinstance(embedding, TreeEmbedding) and embedding.precision > FLOAT_BITS:
        # The layout is far smaller than the coordinates, which follow from it to the last bit.
        layout = {
            key: np.asarray(part).tolist() for key, part in embedding._layout._asdict().items()
        }
        outputs.json(head | {"layout": layout}, path)
    else:
        _write_rows(outputs, head, embedding.coordinates, path)
    if as_text:
        warned(
            f"{counted(len(as_text), 'name')}, such as {next(iter(as_text))!r}, went into {path} "
            "as text. Only text, numbers and tuples of those keep their type."
        )


def _write_rows(
    outputs: Outputs, head: dict[str, Any], coordinates: Floats, path: str | os.PathLike[str]
) -> None:
    """One line for each entry of `head`, and then one for each point."""
    with outputs.open(path) as stream:
        stream.write("{\n")
        for key, value in head.items():
            stream.write(f'"{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)},\n')
        stream.write('"coordinates": [\n')
        for block in blocks(len(coordinates), _ROWS_PER_WRITE):
            rows = json.dumps(coordinates[block].tolist(), allow_nan=False)[1:-1]
            stream.write(",\n" * (block.start > 0) + rows.replace("], ", "],\n"))
        stream.write("\n]\n}\n")


def load_embedding(path: str | os.PathLike[str]) -> Embedding:
    """Open a file that `Embedding.save` wrote. It is plain JSON, so opening it runs no code.

    Parameters
    ----------
    path
        The file, which may be gzipped.

    Returns
    -------
    Embedding

    Raises
    ------
    InputError
        If the file is missing, damaged, of another kind, or from a newer release.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a saved embedding, not a {type(path).__name__}.")
    if not os.path.exists(path):  # noqa: PTH110, since it may be no valid path
        raise InputError(f"{path} cannot be read: there is no such file. Check the path.")
    with opened(Path(path)) as file:
        content = file.take(_JSON_GROWTH)
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(
            f"{path} is not whole JSON: it is damaged, or no saved embedding. Give a file that "
            f"{_saver()} wrote."
        ) from None
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
        raise InputError(f"{path} is no saved embedding. Give a file that {_saver()} wrote.")
    version = stored.get("format_version")
    if isinstance(version, int) and version > _VERSION:
        raise InputError(
            f"{path} has format version {version}, and this geomlens reads up to {_VERSION}. "
            "Upgrade geomlens to open it."
        )
    try:
        _require(version == _VERSION, "its format_version is not valid")
        with np.errstate(over="ignore", invalid="ignore"):
            embedding = _restored(stored)
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {fault}. Save the embedding again.") from None
    # Names that went in as text can coincide, so this need not be damage.
    if repeats := len(embedding.names) - len(set(embedding.names)):
        warned(f"{path} repeats {counted(repeats, 'name')}. Tell those points apart by their rows.")
    return embedding


def _restored(stored: dict[str, Any]) -> Embedding:
    space, curvatures = parse_space(stored["space"]) or (), tuple(map(float, stored["curvatures"]))
    shape = shape_of(space, curvatures)
    fitting = len(space) == len(curvatures) > 0 and shape.space == space
    _require(fitting and all(map(math.isfinite, curvatures)), "its curvatures do not fit its space")
    names = _names(stored["names"])
    made: Callable[..., Embedding]
    if "layout" in stored:
        layout = _layout(stored["layout"], len(names), shape)
        made = partial(TreeEmbedding, _layout=layout, precision=bits_needed(layout))
    else:
        made = partial(Embedding, coordinates=_coordinates(stored, len(names), shape))
    _require(
        stored["preserve"] in PRESERVED and stored["given"] in OLD_BASES, "an option is unknown"
    )
    pairs, nodes, candidates = stored["worst_pairs"], stored["worst_nodes"], stored["candidates"]
    figures: dict[str, Any] = {name: _number(stored[name]) for name in _FIGURES}
    if stored["mean_average_precision"] is None:
        figures["mean_average_precision"] = math.nan
    figures |= {name: float(stored[name]) for name in _OPTIONAL_FIGURES if name in stored}
    if stored["preserve"] == "links":
        law = figures["temperature"], figures["connection_radius"]
        _require(law[0] > 0 and all(map(math.isfinite, law)), "its law of links is not valid")
    if stored["preserve"] == "order":
        curve = pd.DataFrame(stored["disparities"], dtype=float)[["given", "embedded"]]
        rising = curve["given"].is_monotonic_increasing and np.isfinite(curve).all(axis=None)
        _require(bool(rising) and len(curve) > 0, "its disparities are not valid")
        _require({"stress", "shuffled_stress"} <= set(figures), "its stress is missing")
        figures["disparities"] = curve
    _require(stored.get("stopped_by") in (None, *STOP_WORDS), "its stopped_by is unknown")
    measure = next((name for name in MEASURES if name in candidates), "distortion")
    return made(
        stopped_by=stored.get("stopped_by"),
        names=names,
        left_out=_names(stored["left_out"]),
        notes=tuple(map(str, stored["notes"])),
        space=stored["space"],
        curvatures=curvatures,
        worst_pairs=pd.DataFrame(
            {end: list(_names(pairs[end])) for end in ("source", "target")}
            | {column: [*map(_number, pairs[column])] for column in _PAIR_FIGURES}
        ),
        worst_nodes=pd.DataFrame(
            {"distortion": [*map(_number, nodes["distortion"])]}, name_index(_names(nodes["name"]))
        ),
        preserve=stored["preserve"],
        candidates=pd.DataFrame(
            {"space": candidates["space"], measure: [*map(_number, candidates[measure])]}
        ),
        measured_against=OLD_BASES[stored["given"]],
        components=_components(stored["components"], len(names))
        if "components" in stored
        else None,
        _meaning=stored.get("weights"),
        _right=np.array(stored["second_set"], np.bool_).reshape(len(names))
        if "second_set" in stored
        else None,
        suspect_points=_names(stored.get("suspect_points", [])),
        **figures,
    )


def _coordinates(stored: dict[str, Any], points: int, shape: Shape) -> Floats:
    coordinates = np.array(stored["coordinates"], np.float64)
    _require(
        coordinates.shape == (points, shape.model.starts[-1]),
        "its coordinates do not fit its names and space",
    )
    on_model = np.isfinite(coordinates).all() and all(
        _on_model(*p) for p in shape.parts(coordinates)
    )
    _require(bool(on_model), f"its coordinates do not lie in {stored['space']}")
    return coordinates


def _components(stored: Any, points: int) -> Indices:
    labels = np.array(stored, np.int32)
    sound = labels.shape == (points,) and labels.min() >= 0 and labels.max() < points
    _require(bool(sound), "its components do not fit its names")
    return labels


def _layout(stored: dict[str, Any], points: int, shape: Shape) -> TreeLayout:
    parents, place = (np.array(stored[key], np.int32) for key in ("parents", "place"))
    lengths, mirrors = (np.array(stored[key], np.float64) for key in ("lengths", "mirrors"))
    scale, radius, nodes = float(stored["scale"]), float(stored["radius"]), len(parents)
    shapes = parents.shape, lengths.shape, mirrors.shape, place.shape
    _require(shapes == ((nodes,), (nodes,), (nodes, *shape.dims), (points,)), "its tree is cut off")
    in_order = (np.diff(parents) >= 0).all() and (parents < np.arange(nodes)).all()
    one_root = nodes > 1 and parents[:2].tolist() == [-1, 0]
    placed = ((place >= 0) & (place < nodes)).all()
    sizes = np.append(lengths[1:], [scale, radius])
    measured = (sizes > 0).all() and np.isfinite(sizes).all() and np.isfinite(mirrors).all()
    _require(bool(in_order and one_root and placed and measured), "its layout is no tree")
    layout = TreeLayout(parents, lengths, mirrors, place, scale, radius)
    _require(_adds_up(layout, shape), "the numbers of its layout do not fit each other")
    return layout


def _adds_up(layout: TreeLayout, shape: Shape) -> bool:
    """Whether mirrors are unit vectors or absent, and the radius and the scale are the tree's."""
    sizes, depths = np.linalg.norm(layout.mirrors, axis=1), [0.0]
    for parent, length in zip(layout.parents[1:].tolist(), layout.lengths[1:], strict=True):
        depths.append(depths[parent] + length)
    found = [*sizes[sizes > 0], max(depths) / layout.radius]
    found.append(layout.scale**2 / -shape.curvatures[0])
    # The construction makes no edge shorter than a fortieth of a radius.
    return np.allclose(found, 1, rtol=1e-6) and bool(layout.lengths[1:].min() > 1e-3)


def _require(sound: bool, fault: str) -> None:
    if not sound:
        raise ValueError(fault)


def _on_model(points: Floats, curvature: float) -> bool:
    rest = np.linalg.norm(points[:, 1:], axis=1)
    if curvature > 0:
        return np.allclose(np.hypot(points[:, 0], rest), 1, rtol=1e-6)
    return curvature == 0 or np.allclose(np.hypot(1, rest), points[:, 0], rtol=1e-6)


def _names(stored: Any) -> tuple[Any, ...]:
    sound = isinstance(stored, list) and not any(isinstance(name, dict) for name in stored)
    _require(sound, "its names are not a list of names")
    return tuple(_names(name) if isinstance(name, list) else name for name in stored)


def _finite(value: float) -> float | None:
    """JSON has no infinity, which the ratio of a pair in one place has."""
    return float(value) if math.isfinite(value) else None


def _number(stored: Any) -> float:
    return math.inf if stored is None else float(stored)
