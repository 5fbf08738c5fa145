"""The memory and the cores that a container or a batch system allots, by Linux's cgroups."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_MEMBERSHIPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Version 1 writes "no limit" as a number near 2^63.
_UNLIMITED = 2**60


class _Version(NamedTuple):
    """A group's files, and the statistics of the memory that it can give back."""

    limit: str
    usage: str
    reclaimable: tuple[str, ...]
    quota: tuple[str, ...]


_V1 = _Version(
    limit="memory.limit_in_bytes",
    usage="memory.usage_in_bytes",
    reclaimable=("total_active_file", "total_inactive_file"),
    quota=("cpu.cfs_quota_us", "cpu.cfs_period_us"),
)
_V2 = _Version(
    limit="memory.max",
    usage="memory.current",
    reclaimable=("active_file", "inactive_file", "slab_reclaimable"),
    quota=("cpu.max",),
)


def cgroup_caps() -> Iterator[tuple[int, int]]:
    """The limit and the bytes in use of each group that limits this process."""
    for folder, version in _groups(_MEMBERSHIPS, _MOUNT, "memory"):
        try:
            if (limit := int((folder / version.limit).read_bytes())) >= _UNLIMITED:
                continue
            usage = int((folder / version.usage).read_bytes())
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield limit, usage - sum(int(counts.get(name, 0)) for name in version.reclaimable)
        except (OSError, ValueError):
            continue  # The limit is "max", or the group is closed to us.


def cgroup_cores() -> Iterator[float]:
    """The processor time that each group with a quota allows, in cores."""
    for folder, version in _groups(_MEMBERSHIPS, _MOUNT, "cpu"):
        # Without a quota, version 2 writes "max" and version 1 writes -1.
        with suppress(OSError, ValueError):
            words = " ".join((folder / name).read_text() for name in version.quota).split()
            quota, period = map(int, words)
            if quota > 0:
                yield quota / period


@cache
def _groups(memberships: Path, mount: Path, controller: str) -> list[tuple[Path, _Version]]:
    """The process's own group and those above it. A container may show only the topmost."""
    groups = []
    with suppress(OSError, ValueError):
        for line in memberships.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                version, own = _V1 if controllers else _V2, PurePosixPath(path.lstrip("/"))
                folders = (mount / controllers / each for each in (own, *own.parents))
                groups += [(each, version) for each in folders if each.exists()]
    return groups
