"""Results depend neither on which kernels ran before, nor on whether they came from the cache."""

import importlib
import os
import pkgutil
import subprocess
import sys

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


def test_reordered_code_reaches_a_caller_only_by_being_inlined():
    names = [each.name for each in pkgutil.walk_packages(geomlens.__path__, "geomlens.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    kernels = {value for module in modules for value in vars(module).values() if is_jitted(value)}
    reordered = {kernel for kernel in kernels if kernel.targetoptions["fastmath"]}
    called = set().union(*map(callees, kernels))
    assert called & reordered
    holders = {kernel for kernel in called if ({kernel} | callees(kernel)) & reordered}
    assert [kernel for kernel in holders if not kernel.targetoptions["forceinline"]] == []
