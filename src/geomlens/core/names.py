"""Finding names. A file's names are text and an array's are numbers, so either finds the other."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from geomlens.core.arrays import Offsets


def places_of(wanted: Iterable[Hashable], names: Sequence[Hashable]) -> Offsets:
    """Where each wanted name is among `names`, or -1."""
    place: dict[Hashable, int] = {name_text(name): at for at, name in enumerate(names)}
    place |= {str(name): at for at, name in enumerate(names) if isinstance(name, float)}
    place |= {name: at for at, name in enumerate(names)}
    found = (place[name] if name in place else place.get(name_text(name), -1) for name in wanted)
    return np.fromiter(found, np.int64)


def name_text(name: Hashable) -> str:
    """A name as a file would have it. A column with gaps holds its whole numbers as floats."""
    return str(int(name)) if isinstance(name, float) and name.is_integer() else str(name)


def fresh_names(stem: str, count: int, taken: Iterable[Hashable]) -> list[str]:
    """Such as "tip 1" and "tip 2", with underscores in front where others start like that."""
    texts = set(map(str, taken))
    while any(text.startswith(f"{stem} ") for text in texts):
        stem = f"_{stem}"
    return [f"{stem} {number + 1}" for number in range(count)]
