import pytest

from geomlens.io import read


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, and give its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read_text(saved):
    return lambda text, name="data.csv", **options: read(saved(text, name), **options)


@pytest.fixture
def edges_of():
    """A graph's edges as {(name, name): length or None}, with the names of a pair sorted."""

    def edges(graph):
        lengths = [None] * len(graph.sources) if graph.lengths is None else graph.lengths
        pairs = zip(graph.sources, graph.targets, lengths, strict=True)
        return {tuple(sorted((graph.names[u], graph.names[v]))): x for u, v, x in pairs}

    return edges
