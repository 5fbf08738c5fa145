from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder
