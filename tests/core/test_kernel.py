"""Results depend neither on which kernels ran before, nor on whether they came from the cache."""

import ast
import importlib
import inspect
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.extending import is_jitted

import geomlens
from geomlens.core.kernel_cache import _Files

# Its kernels call one another four deep, and its steps magnify any change in rounding.
FIT = """
import hashlib
import numpy as np
from scipy.spatial.distance import pdist, squareform
from geomlens.fitting.losses.stress import Stress, descend_stress, minimize_stress
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, Shape

rng = np.random.default_rng(0)
stress = Stress(squareform(pdist(rng.random((45, 3)))), 1 - np.eye(45), 1.0)
start = Layout(0.3 * rng.normal(size=(45, 2)), Shape((2,), (-1.0,)))
layout, value = minimize_stress(stress, start, [(-9, -0.01)], Run(), steps=30, tolerance=0.0)
assert value > 0
print(sum(descend_stress.stats.cache_hits.values()), hashlib.sha256(layout.normal).hexdigest())
"""
# Numba compiles its code for powers once, with the options of the first function that needs it.
OTHER_WORK = """
import numba
numba.njit(lambda x: x**2 + x**3 + max(x, 1.0), fastmath=True, error_model="numpy")(1.5)
"""
INNER = """
from geomlens.core.kernel import kernel

@kernel
def inner():
    return 1
"""
OUTER = """
from geomlens.core.kernel import kernel
from geomlens.inner import inner

@kernel
def outer():
    return inner()

print(outer(), "loaded" if outer.stats.cache_hits else "compiled")
"""


def test_rounding_depends_neither_on_the_cache_nor_on_what_was_compiled_before(tmp_path):
    def hits_and_digest(script, **variables):
        words = [sys.executable, "-c", script]
        return subprocess.check_output(words, env=os.environ | variables).split()

    hits, digest = hits_and_digest(OTHER_WORK + FIT, NUMBA_CACHE_DIR=str(tmp_path))
    assert hits == b"0"
    assert hits_and_digest(FIT, NUMBA_CACHE_DIR=str(tmp_path)) == [b"1", digest]
    assert hits_and_digest(FIT)[1] == digest


@pytest.fixture(scope="module")
def kernels():
    names = [each.name for each in pkgutil.walk_packages(geomlens.__path__, "geomlens.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    return {value for module in modules for value in vars(module).values() if is_jitted(value)}


def test_no_kernel_leaves_its_rounding_to_the_compiler(kernels):
    assert {bool(kernel.targetoptions["fastmath"]) for kernel in kernels} == {False}


def test_kernels_read_only_from_modules_that_the_cache_follows(kernels):
    sources = set()
    for module in {kernel.__module__ for kernel in kernels}:
        own = [kernel.py_func for kernel in kernels if kernel.__module__ == module]
        used = {name for function in own for name in function.__code__.co_names}
        for line in ast.parse(inspect.getsource(sys.modules[module])).body:
            if isinstance(line, ast.ImportFrom) and used & {name.name for name in line.names}:
                sources.add(line.module)
    ours = {source for source in sources if source.startswith("geomlens.")}
    assert ours
    for source in ours:
        assert "from geomlens.core.kernel import" in inspect.getsource(sys.modules[source]), source


@pytest.fixture
def install(tmp_path):
    """The core of the package, with a kernel that calls one from another file."""
    package = tmp_path / "geomlens"
    source = Path(geomlens.__file__).parent / "core"
    shutil.copytree(source, package / "core", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    (package / "inner.py").write_text(INNER)
    (package / "outer.py").write_text(OUTER)
    return package


def run_outer(install, before=""):
    words = [sys.executable, "-B", "-c", f"{before}\nimport geomlens.outer"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(install.with_name("cache"))}
    done = subprocess.run(words, cwd=install.parent, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_an_upgrade_of_one_file_reaches_the_cached_kernels_of_another(install):
    assert run_outer(install).stdout == "1 compiled\n"
    assert run_outer(install).stdout == "1 loaded\n"
    (install / "inner.py").write_text(INNER.replace("1", "2"))
    assert run_outer(install).stdout == "2 compiled\n"


def test_a_cache_on_a_full_disk_costs_only_a_warning(install):
    pytest.importorskip("resource")
    run_outer(install)
    (install / "inner.py").write_text(INNER.replace("1", "2"))
    full = run_outer(install, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (3000, 3000))")
    assert full.stdout == "2 compiled\n"
    assert full.stderr.count("cannot be written (File too large)") == 1
    assert run_outer(install).stdout == "2 compiled\n"


@pytest.mark.parametrize("refused", ["the cache", "every folder"])
def test_a_filled_cache_that_cannot_be_written_is_still_loaded(install, refused):
    run_outer(install)
    # Permissions do not bind root, so the probe that Numba writes is refused instead.
    prefix = install.with_name("cache") if refused == "the cache" else ""
    read_only = f"""
import tempfile
def probe(dir, usual=tempfile.TemporaryFile):
    if dir.startswith({str(prefix)!r}):
        raise PermissionError
    return usual(dir=dir)
tempfile.TemporaryFile = probe
"""
    done = run_outer(install, read_only)
    assert (done.stdout, done.stderr) == ("1 loaded\n", "")
    (install / "inner.py").write_text(INNER.replace("1", "2"))
    done = run_outer(install, read_only)
    assert done.stdout == "2 compiled\n"
    assert ("nor your cache folder" in done.stderr) == (refused == "every folder")


def test_a_cache_that_a_crash_has_damaged_is_made_again(install):
    run_outer(install)
    for damage in (lambda code: b"", lambda code: code[:900], lambda code: bytes(len(code))):
        for file in install.parent.rglob("*.nb?"):
            file.write_bytes(damage(file.read_bytes()))
        assert run_outer(install).stdout == "1 compiled\n"
    assert run_outer(install).stdout == "1 loaded\n"


def test_processes_that_save_different_signatures_at_once_share_no_file(tmp_path):
    keys = [(numba.float64[::1],), (numba.float64[:],)]
    # Each saves to a folder of its own, as if the other had written nothing yet.
    for folder, key in zip("ab", keys, strict=True):
        (tmp_path / folder).mkdir()
        _Files(str(tmp_path / folder), "dot", None).save(key, folder)
    shutil.copytree(tmp_path / "a", tmp_path / "b", dirs_exist_ok=True)
    assert [_Files(str(tmp_path / "b"), "dot", None).load(key) for key in keys] == ["a", "b"]
