"""The memory limits that a container or a batch system sets, through Linux's control groups."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_MEMBERSHIPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Version 1 writes "no limit" as a number near 2^63.
_UNLIMITED = 2**60


class _Version(NamedTuple):
    """The files of a group's limit and usage, and the statistics of what it can give back."""

    limit: str
    usage: str
    reclaimable: tuple[str, ...]


_V1 = _Version(
    "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_V2 = _Version("memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable"))


def cgroup_caps() -> Iterator[tuple[int, int]]:
    """The limit and the bytes in use of each group that limits this process."""
    for folder, version in _groups(_MEMBERSHIPS, _MOUNT):
        try:
            if (limit := int((folder / version.limit).read_bytes())) >= _UNLIMITED:
                continue
            usage = int((folder / version.usage).read_bytes())
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield limit, usage - sum(int(counts.get(name, 0)) for name in version.reclaimable)
        except (OSError, ValueError):
            continue  # The limit is "max", or the group is closed to us.


@cache
def _groups(memberships: Path, mount: Path) -> list[tuple[Path, _Version]]:
    """The process's own group and those above it. A container may show only the topmost."""
    groups = []
    try:
        for line in memberships.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                version, own = _V1 if controllers else _V2, PurePosixPath(path.lstrip("/"))
                folders = (mount / controllers / each for each in (own, *own.parents))
                groups += [(each, version) for each in folders if (each / version.limit).exists()]
    except (OSError, ValueError):
        pass
    return groups
