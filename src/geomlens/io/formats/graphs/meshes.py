"""Meshes, through trimesh: the graph of their edges, with Euclidean lengths."""

import io
import logging
import re
from dataclasses import replace
from importlib import import_module

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Data
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.columns import refuse_columns, refuse_transpose
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.objects import from_array
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing

# The memory that reading takes for each byte of a file.
_GROWTH = {"obj": 17, "ply": 23, "off": 19, "stl": 15}
_OBJ_LINE = re.compile(rb"(?m)^[ \t]*([vf][ \t][^#\n]*)")
_OBJ_FLAW = re.compile(rb"(?m)^(?!v( +\S+){3,} *$|f( +-?[1-9]\d{0,17}){3,} *$).+")
_FILLED_LINE = re.compile(rb"(?m)^[ \t]*[^#\s].*")
_PLY_COUNT = re.compile(rb"(?m)^element \S+ (\d+)")

# Without a handler, Python prints the tracebacks that trimesh logs for parts that it skips.
logging.getLogger("trimesh").addHandler(logging.NullHandler())


def from_mesh(file: File, options: Options) -> Data:
    """Vertices are named by their numbers in the file. Without faces, they are points."""
    refuse_columns(file.where, options)
    refuse_transpose(file.where, options)
    format = str(options.format)
    trimesh = import_module("trimesh")
    with parsing(file.where, f"a mesh in the {format.upper()} format"):
        scene = trimesh.load_scene(
            io.BytesIO(_prepared(file.take(_GROWTH[format]), format)),
            file_type=format,
            process=False,
            # Textures would split vertices along their seams, and open other files.
            maintain_order=True,
            fix_texture=False,
            skip_materials=True,
        )
        vertices, faces = np.empty((0, 3)), np.empty((0, 3), np.int64)
        for part in scene.geometry.values():
            own = np.asarray(getattr(part, "faces", ()), np.int64).reshape(-1, 3)
            faces = np.vstack([faces, _checked(own, len(part.vertices), format) + len(vertices)])
            vertices = np.vstack([vertices, part.vertices])
        if not len(vertices) or not (np.abs(vertices) < 1e150).all():
            raise ValueError("it has no vertices, or a coordinate that is not a finite number")
    if format == "stl":
        vertices, faces = _welded(vertices, faces)
    first_number = int(format == "obj")
    names = tuple(map(str, range(first_number, first_number + len(vertices))))
    if options.kind == "points" or (options.kind is None and not len(faces)):
        points = from_array(vertices, replace(options, kind="points"), file.where)
        notes = () if options.kind else ("The mesh has no faces, so its vertices are points.",)
        return replace(points, names=names, notes=notes)
    sides = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    first, second = np.divmod(np.unique(sides[:, 0] * len(names) + sides[:, 1]), len(names))
    lengths = np.linalg.norm(vertices[first] - vertices[second], axis=1)
    arcs = Arcs(where=file.where, names=names, first=first, second=second)
    return from_arcs(replace(arcs, values=lengths, title="length"), options)


def _prepared(content: bytes, format: str) -> bytes:
    """Catch what trimesh passes over: a damaged line, and fewer lines than the header counts."""
    header, _, body = content.partition(b"end_header")
    if format == "stl" or (format == "ply" and b"format ascii" not in header):
        return content
    content = b"\n".join(content.removeprefix(b"\xef\xbb\xbf").splitlines()) + b"\n"
    if format == "obj":
        return _bare_obj(content)
    if format == "ply":
        claimed, found = sum(map(int, _PLY_COUNT.findall(header))), len(_FILLED_LINE.findall(body))
    else:
        counts, *rows = _FILLED_LINE.findall(content.partition(b"OFF")[2]) or [b""]
        claimed, found = sum(map(int, counts.split()[:2])), len(rows)
        content = b"\n".join([b"OFF", counts, *rows, b""])
    if claimed != found:
        raise ValueError(f"it claims {claimed:,} vertices and faces, and lists {found:,}")
    return content


def _bare_obj(content: bytes) -> bytes:
    """Only vertices and faces, since materials and normals make trimesh split the mesh."""
    lines = _OBJ_LINE.findall(content.replace(b"\\\n", b" "))
    bare = re.sub(rb"/\S*", b"", b"\n".join(lines).replace(b"\t", b" "))
    if flaw := _OBJ_FLAW.search(bare):
        raise ValueError(f"{flaw[0][:60].decode(errors='replace')!r} is no vertex or face")
    if re.search(rb"(?m)^f.*-", bare[: max(bare.rfind(b"\nv"), 0)]):
        raise ValueError("faces that count backwards are only read after the last vertex")
    return bare + b"\n"


def _checked(faces: Offsets, count: int, format: str) -> Offsets:
    if faces.size and not -count * (format == "obj") <= faces.min() <= faces.max() < count:
        raise ValueError(f"a face has a corner that is not one of the {count:,} vertices")
    return faces % max(count, 1)


def _welded(vertices: Floats, faces: Offsets) -> tuple[Floats, Offsets]:
    """STL repeats a vertex for each of its faces."""
    distinct, numbers = np.unique(vertices, axis=0, return_inverse=True)
    return distinct, numbers.ravel()[faces]
