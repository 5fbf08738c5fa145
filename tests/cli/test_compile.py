"""`compile`, with its many rehearsals cut down to one small one."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from geomlens.cli import compile as compiling
from geomlens.core import kernel_cache

EXAMPLE = Path(__file__).parents[2] / "examples/cities.csv"
COMPILE = """
from geomlens.cli import main, rehearsals

if __name__ == "__main__":
    for name in set(rehearsals.REHEARSALS) - {"quality"}:
        del rehearsals.REHEARSALS[name]
    main()
"""
LOADED = """
from geomlens.cli.rehearsals import rehearse
from geomlens.distances.row_errors import _compare

rehearse("quality")
print(sum(_compare.stats.cache_hits.values()), sum(_compare.stats.cache_misses.values()))
"""


def test_compile_fills_the_cache_and_removes_only_our_other_releases(tmp_path):
    cache = tmp_path / "cache"
    (folder := cache / "geometry_0123").mkdir(parents=True)
    files = {
        "delta._search-40.py311.0123456789ab.nbc": (b"geomlens.geometry.delta", False),
        "delta._search-40.py311.01234567-0123456789ab.nbc": (b"geomlens.curvature", False),
        "users_own.f-3.py311.1.nbc": (b"geomlens.core", True),
        "other.f-3.py311.0123456789ab.nbc": (b"another package", True),
    }
    for name, (content, _) in files.items():
        (folder / name).write_bytes(content)

    def run(*words):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output([sys.executable, *words], env=variables, text=True)

    said = run("-c", COMPILE, "compile", "--threads", "1")
    assert str(cache) in said and "Removed 2 files" in said
    assert {path.name for path in folder.iterdir()} == {name for name in files if files[name][1]}
    assert run("-c", LOADED).split() == ["1", "0"]
    assert "Removed" not in run("-c", COMPILE, "compile", "--threads", "1")


@pytest.mark.parametrize(("threads", "misses", "helpers"), [(2, 1, 1), (1, 1, 0), (2, 0, 0)])
def test_a_helper_starts_only_for_a_miss_and_a_spare_thread(threads, misses, helpers, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(compiling, "_SHARE_FOR_HELPERS", 1e6)
    monkeypatch.setattr(
        subprocess,
        "Popen",
        lambda *words, **how: started.append(popen(*words, **how)) or started[-1],
    )
    with compiling.compiling_ahead("analyze", threads):
        if misses:
            kernel_cache.at_first_miss.pop()()
    assert len(started) == helpers and not kernel_cache.at_first_miss
    assert all(helper.poll() is not None for helper in started)


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("words", [["compile"], ["diagnose", EXAMPLE]], ids=lambda words: words[0])
def test_no_process_compiles_on_once_the_command_alone_is_stopped(sent, words, tmp_path):
    command = psutil.Popen(
        [sys.executable, "-m", "geomlens", *words, "--threads", "2"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any(child.cpu_times().user > 0.3 for child in command.children()):
        assert command.poll() is None
        time.sleep(0.05)
    children = command.children()
    command.send_signal(getattr(signal, sent))
    said = command.communicate()[1]
    assert sent == "SIGKILL" or (b"Ctrl-C" in said and b"Traceback" not in said)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                # A whole rehearsal takes several times as long.
                assert child.cpu_times().user < 4
                time.sleep(0.05)
