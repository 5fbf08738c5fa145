import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from geomlens import InputError, memory_limit
from geomlens.runtime import cgroups
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.memory import room
from geomlens.runtime.run import Run

GB = 10**9


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with 50 GB available, where this process holds 1 GB. It takes cgroup files."""
    usage = SimpleNamespace(rss=GB, vms=0, data=0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=50 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: usage)
    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)

    def with_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return with_files


@pytest.mark.parametrize(
    "size",
    ["3GB", "3 GB", "3g", " 3000mb ", ".003T", "3000000000", "3e9", 3e9, np.int64(3 * GB)],
)
def test_a_limit_leaves_what_the_process_does_not_hold(machine, size):
    with memory_limit(size):
        assert room() == (2 * GB, "the 2.0 GB left of `memory_limit` 3.0 GB")
    assert room().free == 50 * GB


@pytest.mark.parametrize("size", ["2", 2, 0, "0GB", "-1GB", True, np.True_, np.nan, "", "lots", []])
def test_a_size_without_meaning_is_refused(size):
    with pytest.raises(InputError, match="such as 2GB"), memory_limit(size):
        pass


def test_limits_nest_and_replace_what_is_available(machine):
    with memory_limit("64GiB"):
        with memory_limit(None):
            assert room().free == 2**36 - GB
        with memory_limit("500MB"):
            assert room().free == 0


def test_a_refusal_gives_the_size_the_limit_and_the_fix(machine):
    refuse_unfit(50 * GB, "Work", fix="Do less.")
    with pytest.raises(InputError, match=r"^Work .* 51\.0 GB .* 50\.0 GB that is .* Do less\.$"):
        refuse_unfit(51 * GB, "Work", fix="Do less.")


def test_a_batch_job_is_held_by_the_group_above_it_and_its_cache_is_free(machine):
    machine(
        {
            "cgroup": "0::/job/step",
            "job/step/memory.max": "max",
            "job/memory.max": 8 * GB,
            "job/memory.current": 7 * GB,
            "job/memory.stat": f"anon {2 * GB}\nactive_file {GB}\ninactive_file {4 * GB}",
        }
    )
    with memory_limit("100GB"):
        assert room() == (6 * GB, "the 6.0 GB left of the container's or batch job's 8.0 GB")


@pytest.mark.parametrize(("limit", "free"), [(4 * GB, 3 * GB), (2**63 - 4096, 50 * GB)])
def test_a_container_of_version_1_shows_its_group_at_the_top(machine, limit, free):
    machine(
        {
            "cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/",
            "memory/memory.limit_in_bytes": limit,
            "memory/memory.usage_in_bytes": 3 * GB,
            "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {2 * GB}",
        }
    )
    assert room().free == free


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cgroup": "0::/", "cpu.max": "200000 100000"}, 2),
        ({"cgroup": "0::/", "cpu.max": "max 100000"}, 64),
        ({"cgroup": "0::/", "cpu.max": "9900000 100000"}, 64),
        ({"cgroup": "0::/pod/a", "pod/a/cpu.max": "max 1000", "pod/cpu.max": "250 1000"}, 1),
        *(
            (
                {
                    "cgroup": "5:cpu,cpuacct:/docker/abc\n3:cpuset:/docker/abc",
                    "cpu,cpuacct/cpu.cfs_quota_us": quota,
                    "cpu,cpuacct/cpu.cfs_period_us": 100_000,
                },
                threads,
            )
            for quota, threads in [(350_000, 4), (-1, 64)]
        ),
    ],
)
def test_a_quota_of_processor_time_limits_the_default_threads(machine, monkeypatch, files, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    machine(files)
    assert Run().threads == threads and Run(threads=7).threads == 7


def test_other_systems_have_no_groups_and_no_resource_module(machine, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setitem(sys.modules, "resource", None)
    assert room().free == 50 * GB


UNDER_ULIMIT = """
import mmap
from geomlens.runtime.memory import fitting_threads, room
free, limit = room()
assert "ulimit -%s" in limit and 1 < fitting_threads(64) < 8
mmap.mmap(-1, int(free - 5e6), mmap.MAP_PRIVATE).close()
try:
    mmap.mmap(-1, int(free + 5e6), mmap.MAP_PRIVATE)
except OSError:
    print("the room is what the system grants")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to these limits")
@pytest.mark.parametrize("flag", ["v", "d"])
def test_the_room_under_ulimit_is_what_the_system_grants(flag):
    capped = f'ulimit -{flag} 500000; unset OPENBLAS_NUM_THREADS; "$0" -c "$1"'
    done = subprocess.run(
        ["sh", "-c", capped, sys.executable, UNDER_ULIMIT % flag], capture_output=True, text=True
    )
    assert "grants" in done.stdout, done.stderr
