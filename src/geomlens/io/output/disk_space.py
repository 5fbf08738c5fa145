"""Refusing, before the work, an output that its disk has no room for."""

import shutil
from pathlib import Path

import numpy as np

from geomlens.core.data import Data, Points, entries_of
from geomlens.core.errors import InputError
from geomlens.core.wording import in_words
from geomlens.io.output.atomic import Destination, nearest_folder
from geomlens.io.raw.files import suffix_of

#: A computed number as text, with its separator.
BYTES_PER_NUMBER = 18
_SAMPLE = 1000


def check_room(path: Destination | None, size: float) -> None:
    """Refuse a file of `size` bytes that does not fit beside the one that it would replace."""
    # How well a file will compress cannot be known.
    if path is None or Path(path).suffix.lower() == ".gz":
        return
    total, _, free = shutil.disk_usage(nearest_folder(Path(path)))
    # Some network and virtual disks report no size at all.
    if total and size > free:
        raise InputError(
            f"{path} will take about {in_words(size)}, and its disk has {in_words(free)} free. "
            "Make room, or choose a place on another disk."
        )


def check_room_for_lengths(path: Path | None, data: Data) -> None:
    """As `check_room`, for a copy of the data's matrix or edge lengths in which some changed."""
    if path is None or isinstance(data, Points) or not (entries := entries_of(data)).size:
        return
    sample = entries.flat[np.random.default_rng(0).integers(entries.size, size=_SAMPLE)]
    as_text = len(",".join(map(repr, sample.tolist())).replace("nan", "")) / _SAMPLE
    check_room(path, entries.size * (8 if suffix_of(path) == ".npy" else as_text))
