import pytest

from geomlens.links import examples


@pytest.fixture(autouse=True)
def few_folds(monkeypatch):
    """The blend learns from fewer tenths, which spares most of the time."""
    monkeypatch.setattr(examples, "_ENOUGH_EXAMPLES", 1000)
