import datetime
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from geomlens.core.errors import GeomlensWarning, InputError
from geomlens.embedding import stored
from geomlens.embedding.embed import embed
from geomlens.embedding.stored import load_embedding

# Written by the first release of the format. Never write it again: it stands for users' files.
FIRST_RELEASE = Path(__file__).with_name("version_1.json")
NAMES = ["007", 7, 2.5, ("a", (1, 2)), 'Zürich "], \n', "NA", 2**70]


@pytest.mark.parametrize("file", ["fit.json", "fit.json.gz"])
def test_everything_comes_back_exactly(tmp_path, file, monkeypatch):
    monkeypatch.setattr(stored, "_ROWS_PER_WRITE", 3)
    graph = nx.cycle_graph(NAMES)
    graph.add_edge("left", 0)
    saved = embed(graph, preserve="balanced", components="largest")
    saved.save(tmp_path / file)
    loaded = load_embedding(tmp_path / file)
    assert [(name, type(name)) for name in loaded.names] == [(name, type(name)) for name in NAMES]
    assert (loaded.to_dict(), str(loaded)) == (saved.to_dict(), str(saved))
    np.testing.assert_array_equal(loaded.coordinates, saved.coordinates)
    new = nx.Graph([("new", 7), ("new", "NA")])
    pd.testing.assert_frame_equal(loaded.transform(new), saved.transform(new))
    assert [path.name for path in tmp_path.iterdir()] == [file]


def test_other_names_become_text_with_a_warning(tmp_path):
    days = [datetime.date(2020, 1, day) for day in (1, 2, 3)]
    with pytest.warns(GeomlensWarning, match="3 names"):
        embed(nx.path_graph(days)).save(tmp_path / "fit.json")
    assert load_embedding(tmp_path / "fit.json").names == tuple(map(str, days))


def test_a_file_of_the_first_release_opens():
    loaded = load_embedding(FIRST_RELEASE)
    assert (loaded.space, loaded.names) == ("H2xS1xE1", ("007", 7, 2.5, ("a", 1), "Zürich"))
    hops, fitted = nx.floyd_warshall_numpy(nx.cycle_graph(5)), loaded.pairwise()
    assert np.abs(fitted[hops > 0] / hops[hops > 0] - 1).mean() == pytest.approx(loaded.distortion)
    assert loaded.transform([("new", 7), ("new", 2.5)]).shape == (1, 6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"format_version": None}, "damaged"),
        ({"format": "other"}, "no saved embedding"),
        ({"space": "H2xS1"}, "curvatures"),
        ({"curvatures": [1, 1, 0]}, "curvatures"),
        ({"components": [0, 1]}, "components do not fit"),
        ({"names": ["a"]}, "do not fit"),
        ({"coordinates": [[2.0] * 6] * 5}, "do not lie"),
        ({"coordinates": [[1, 0, 0, 1, 0, None]] * 5}, "do not lie"),
        ({"worst_pairs": {}}, "'source' is missing"),
    ],
)
def test_damaged_and_newer_files_are_refused(tmp_path, change, message):
    (tmp_path / "fit.json").write_text(json.dumps(json.loads(FIRST_RELEASE.read_bytes()) | change))
    with pytest.raises(InputError, match=message):
        load_embedding(tmp_path / "fit.json")


@pytest.mark.parametrize("file", ["cut.json", "cut.json.gz"])
def test_cut_and_missing_files_are_refused(tmp_path, file):
    with pytest.raises(InputError, match="cannot be read"):
        load_embedding(tmp_path / file)
    load_embedding(FIRST_RELEASE).save(tmp_path / file)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        load_embedding(tmp_path / file)
