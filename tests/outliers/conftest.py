import os

import numpy as np
import pytest


@pytest.fixture
def rng():
    """Set AUDIT_SEED to try these tests on other data."""
    return np.random.default_rng(int(os.environ.get("AUDIT_SEED", "0")))
