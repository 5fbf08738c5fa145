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

import pytest
from numba.extending import is_jitted

import geomlens

# Its kernels call one another four deep, and its steps magnify any change in rounding.
FIT = """
import hashlib
import numpy as np
from scipy.spatial.distance import pdist, squareform
from geomlens.embedding.lbfgs import minimize
from geomlens.embedding.stress import Stress

rng = np.random.default_rng(0)
stress = Stress(squareform(pdist(rng.random((45, 3)))), 1 - np.eye(45), 1.0)
unknowns = np.append(0.3 * rng.normal(size=90), -1)
assert minimize(stress, np.array([0, 2]), unknowns, np.array([[-9, -0.01]]), 30, 0.0) > 0
print(sum(minimize.stats.cache_hits.values()), hashlib.sha256(unknowns).hexdigest())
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

pytestmark = pytest.mark.skipif("NUMBA_DISABLE_JIT" in os.environ, reason="needs compiled kernels")


def test_the_run_that_compiles_and_the_run_that_loads_agree_to_the_last_bit(tmp_path):
    def hits_and_digest():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", FIT], env=environment).split()

    hits, digest = hits_and_digest()
    assert hits == b"0"
    assert hits_and_digest() == [b"1", digest]


def callees(kernel):
    function = kernel.py_func
    return set(filter(is_jitted, map(function.__globals__.get, function.__code__.co_names)))


@pytest.fixture(scope="module")
def kernels():
    names = [each.name for each in pkgutil.walk_packages(geomlens.__path__, "geomlens.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    return {value for module in modules for value in vars(module).values() if is_jitted(value)}


def test_reordered_code_reaches_a_caller_only_by_being_inlined(kernels):
    reordered = {kernel for kernel in kernels if kernel.targetoptions["fastmath"]}
    called = set().union(*map(callees, kernels))
    assert called & reordered
    holders = {kernel for kernel in called if ({kernel} | callees(kernel)) & reordered}
    assert [kernel for kernel in holders if not kernel.targetoptions["forceinline"]] == []


def test_kernels_read_only_from_modules_that_the_cache_follows(kernels):
    sources = set()
    for module in {kernel.__module__ for kernel in kernels}:
        own = [kernel.py_func for kernel in kernels if kernel.__module__ == module]
        used = {name for function in own for name in function.__code__.co_names}
        for line in ast.parse(inspect.getsource(sys.modules[module])).body:
            if isinstance(line, ast.ImportFrom) and used & {name.name for name in line.names}:
                sources.add(line.module)
    ours = {source for source in sources if source.startswith("geomlens.")}
    assert ours and ours <= {kernel.__module__ for kernel in kernels}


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
    done = subprocess.run(words, cwd=install.parent, capture_output=True, text=True)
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
    # The index fits and the code does not, so the index must not lead to the earlier code.
    full = run_outer(install, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (3000, 3000))")
    assert full.stdout == "2 compiled\n"
    assert full.stderr.count("cannot be written (File too large)") == 1
    assert run_outer(install).stdout == "2 compiled\n"
