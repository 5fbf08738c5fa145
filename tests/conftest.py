from pathlib import Path

import pytest

import geomlens.io
from following_advice import follow
from geomlens.core.data import Named


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder


@pytest.fixture(autouse=True)
def _all_advice_is_followed(monkeypatch):
    """The property that every test checks: what a refusal of the reader offers does work."""
    load = geomlens.io.reader.load_as_given

    def checked(source, **given):
        try:
            return load(source, **given)
        except geomlens.InputError as error:
            # A pipe has no more to give, and data that was read already has no columns to choose.
            is_spent = isinstance(source, str | Path) and not Path(source).is_file()
            if not is_spent and not isinstance(source, Named):
                follow(str(error), load, source, given)
            raise

    for module in (geomlens.io, geomlens.io.reader):
        monkeypatch.setattr(module, "load_as_given", checked)


@pytest.fixture
def no_grace(monkeypatch):
    """Let a run be overdue as soon as its time is up, as it is on large data."""
    monkeypatch.setattr("geomlens.runtime.run._GRACE", 0.0)
