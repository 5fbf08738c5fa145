"""An embedding as one JSON file, which later releases keep opening."""

import json
import math
import os
from collections.abc import Callable, Hashable
from dataclasses import MISSING, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.old_pickles import OLD_BASES
from geomlens.core.options import call, option
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.embedding.embed_tree import TreeEmbedding
from geomlens.embedding.result import PRESERVED, Embedding
from geomlens.embedding.sarkar.coordinates import FLOAT_BITS, bits_needed
from geomlens.embedding.sarkar.layout import TreeLayout
from geomlens.io import Outputs
from geomlens.io.raw.files import opened
from geomlens.runtime.run import blocks
from geomlens.spaces.layouts import Shape, shape_of
from geomlens.spaces.spaces import parse_space

_FORMAT, _VERSION = "geomlens embedding", 1
_WORST_COLUMNS = ("source", "target", "distance", "embedded", "relative_error")
_NAME_COLUMNS = ("source", "target", "space")
# A field has its own name as its key, but for these.
_KEYS = {"_meaning": "weights", "_right": "second_set"}
_NOT_STORED = ("coordinates", "precision", "measured_against", "_view", "_attributes")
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

    def plain(value: Any) -> Any:
        match value:
            case pd.DataFrame():
                table = value.reset_index() if value.index.name else value
                return {title: plain(tuple(table[title])) for title in table}
            case np.ndarray():
                return value.astype(int).tolist()
            case tuple():
                return [*map(plain, value)]
            case float() if not math.isfinite(value):
                # JSON has no infinity, which the ratio of a pair in one place has.
                return None
        return stored(value)

    basis = next(word for word, each in OLD_BASES.items() if each == embedding.measured_against)
    head: dict[str, Any] = {"format": _FORMAT, "format_version": _VERSION, "given": basis}
    for name in (each.name for each in fields(Embedding) if each.name not in _NOT_STORED):
        if (value := getattr(embedding, name)) is not None:
            head[_KEYS.get(name, name)] = stored(value) if name == "names" else plain(value)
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
    _require(stored.get("stopped_by") in (None, *STOP_WORDS), "its stopped_by is unknown")
    given: dict[str, Any] = {}
    for each in fields(Embedding):
        key = _KEYS.get(each.name, each.name)
        if each.name not in _NOT_STORED and (key in stored or each.default is MISSING):
            given[each.name] = _field(key, stored[key], len(names))
    given.update(curvatures=curvatures, measured_against=OLD_BASES[stored["given"]])
    embedding = made(**given)
    if embedding.preserve == "links":
        law = given["temperature"], given["connection_radius"]
        _require(law[0] > 0 and all(map(math.isfinite, law)), "its law of links is not valid")
    if embedding.preserve == "order":
        curve = given["disparities"]
        numbers = np.append(
            curve[["given", "embedded"]], [given["stress"], given["shuffled_stress"]]
        )
        rising = len(curve) > 0 and curve["given"].is_monotonic_increasing
        _require(rising and bool(np.isfinite(numbers).all()), "its disparities are not valid")
    return embedding


def _field(key: str, stored: Any, points: int) -> Any:
    """A field's value, from what the file has under its key."""
    match key:
        case "space" | "preserve" | "stopped_by" | "weights":
            return stored
        case "names" | "left_out" | "suspect_points" | "curvatures":
            return _names(stored)
        case "notes":
            return tuple(map(str, stored))
        case "components" | "second_set":
            labels = np.array(stored, np.int32)
            sound = labels.shape == (points,) and labels.min() >= 0 and labels.max() < points
            _require(bool(sound), f"its {key} do not fit its names")
            return labels if key == "components" else labels > 0
        case "worst_nodes":
            index = name_index(_names(stored["name"]))
            return pd.DataFrame({"distortion": [*map(_number, stored["distortion"])]}, index)
        case "worst_pairs" | "candidates" | "disparities":
            needed = _WORST_COLUMNS if key == "worst_pairs" else stored
            return pd.DataFrame({title: _column(title, stored[title]) for title in needed})
        case "mean_average_precision" if stored is None:
            return math.nan
    return _number(stored)


def _column(title: str, stored: Any) -> list[Any]:
    return list(_names(stored) if title in _NAME_COLUMNS else map(_number, stored))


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


def _number(stored: Any) -> float:
    return math.inf if stored is None else float(stored)
