import pytest
from typer.testing import CliRunner

from geomlens.cli.commands import app


@pytest.fixture
def geomlens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
