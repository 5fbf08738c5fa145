import hashlib
import warnings
from pathlib import Path

import networkx as nx
import pytest
from typer.testing import CliRunner

import browsers
import geomlens as gl
from geomlens.cli.commands import app

CITIES = Path(__file__).parents[2] / "examples/cities.csv"


@pytest.fixture(scope="module")
def chromium():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    with browsers.firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture
def open_page(chromium):
    """Opens a file in Chromium. Afterwards, the page must have had no error and made no request."""
    readers, faults = [], []

    def open_page(path, **device):
        readers.append(browsers.Chromium(chromium, faults, **device))
        return readers[-1].open(path)

    yield open_page
    for reader in readers:
        reader.page.close()
    assert faults == []


@pytest.fixture(params=["chromium", "firefox"])
def open_in_each(request):
    if request.param == "chromium":
        return request.getfixturevalue("open_page")
    return browsers.Firefox(request.getfixturevalue("firefox")).open


@pytest.fixture
def plotted(tmp_path, monkeypatch):
    """Runs a command on a table, and gives the path of its page."""
    monkeypatch.chdir(tmp_path)

    def plotted(words, table, *, index=False):
        table.to_csv("in.csv", index=index)
        command, *flags = words.split()
        run = CliRunner().invoke(app, [command, "in.csv", *flags, "--plot", "page.html"])
        assert run.exit_code == 0 and "could not be drawn" not in run.stderr, run.output
        return tmp_path / "page.html"

    return plotted


def _report(data, folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gl.GeomlensWarning)
        gl.analyze(data).save(folder)
    return folder / "report.html"


@pytest.fixture(scope="session")
def cities():
    return gl.read(CITIES).to_frame()


@pytest.fixture(scope="session")
def globe(cities, tmp_path_factory):
    return _report(cities, tmp_path_factory.mktemp("globe"))


@pytest.fixture(scope="session")
def genomes():
    """Nearly a tree, whose 121 names have 69 letters each."""
    graph = nx.balanced_tree(3, 4)
    graph.add_edges_from([(4, 5), (13, 14)])
    digests = {node: hashlib.sha1(bytes([node])).hexdigest().upper() for node in graph}
    names = {node: f"GCF_{node:09}_{digests[node]}_genomic.fna.gz" for node in graph}
    return nx.relabel_nodes(graph, names)


@pytest.fixture(scope="session")
def disk(genomes, tmp_path_factory):
    return _report(genomes, tmp_path_factory.mktemp("disk"))
