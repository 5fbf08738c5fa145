import json
import os
import stat
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from geomlens import Distances, GeomlensWarning, Graph, InputError, Points
from geomlens.io import Outputs, add_data, check_writable, read, write

AWKWARD = [
    *("007", "7", "NA", "nan", "C#", "#tag", "% x", "# y", "-", "1.50", "-3.5", "1,5", "1 2"),
    *("=SUM(A1)", "'=x", "@me", "+1", "it's", 'say "hi"', "a;b", "a|b", "a\tb", "Zürich", "True"),
    *("source", "target", "x", "y", "u", "v", "name", "id", "distances", "0", "1", "2", "12O"),
]
PLAIN = Distances(names=("a", "b"), matrix=np.array([[0, 2.0], [2, 0]]))


def random_data(kind, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 9))
    names = [str(name) for name in rng.choice(AWKWARD, size, replace=False)]
    names = tuple(map(str, range(size)) if seed % 4 == 0 else names)
    values = rng.random((size, size)) * 10.0 ** rng.integers(-9, 9)
    if seed % 3 == 0:
        values = rng.integers(0, 3, (size, size)).astype(float)
    if kind == "points":
        attributes = pd.DataFrame({"from": rng.choice(AWKWARD, size), "to": ["1"] * size})
        coordinates = values[:, : rng.integers(1, size + 1)]
        return Points(names=names, coordinates=coordinates, attributes=[None, attributes][seed % 2])
    present = np.triu(rng.random((size, size)) < rng.choice([0.3, 0.8, 1]), 1)
    if kind == "distances":
        upper = np.triu(np.where(present, values, np.nan), 1)
        return Distances(names=names, matrix=upper + upper.T)
    sources, targets = np.nonzero(present)
    meaning = rng.choice(["lengths", "values", "none"]) if present.any() else "none"
    given = {} if meaning == "none" else {meaning: values[present]}
    return Graph(names=names, sources=sources, targets=targets, **given)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("kind", ["graph", "distances", "points"])
@pytest.mark.parametrize("ending", [".csv", ".tsv.gz", ".txt"])
def test_what_is_written_reads_back_exactly(tmp_path, kind, ending):
    for seed in range(30):
        data = random_data(kind, seed)
        write(data, tmp_path / f"data{ending}")
        back = read(tmp_path / f"data{ending}")
        assert type(back) is type(data)
        for field in fields(data):
            if field.name not in ("notes", "column_roles", "directions", "rows"):
                np.testing.assert_array_equal(getattr(back, field.name), getattr(data, field.name))


def test_formulas_get_an_apostrophe_and_numbers_do_not(tmp_path):
    frame = pd.DataFrame({"=title": ["@me", "-3.5"], "n": [-1, 2], "x": [-3.5, np.nan]})
    with Outputs() as outputs:
        outputs.table(frame, tmp_path / "t.csv", index=False)
    assert (tmp_path / "t.csv").read_text() == "'=title,n,x\n'@me,-1,-3.5\n-3.5,2,\n"
    assert "2 names" in outputs.notes[0]


def test_raw_names_turns_the_apostrophe_off(tmp_path):
    graph = read([("=a", "b"), ("b", "c")])
    with pytest.warns(GeomlensWarning, match="raw_names=True"):
        write(graph, tmp_path / "g.csv")
    write(graph, tmp_path / "g.csv", raw_names=True)
    assert (tmp_path / "g.csv").read_text() == "source,target\n=a,b\nb,c\n"


@pytest.mark.parametrize("names", [(1, "1"), ("a", "a "), ("a", ""), ("a", "b\nc")])
def test_names_that_would_not_read_back_are_refused(tmp_path, names):
    with pytest.raises(InputError, match="Rename"):
        write(Distances(names=names, matrix=PLAIN.matrix), tmp_path / "d.csv")


def test_a_failed_run_leaves_earlier_output_and_nothing_else(tmp_path):
    (tmp_path / "summary.json").write_text("earlier")
    with pytest.raises(InputError, match=r"\.csv, \.tsv or \.txt"), Outputs() as outputs:
        outputs.json({"a": 1}, tmp_path / "summary.json")
        add_data(outputs, PLAIN, tmp_path / "new" / "deep" / "d.csv")
        add_data(outputs, PLAIN, tmp_path / "d.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]
    assert (tmp_path / "summary.json").read_text() == "earlier"


def test_a_full_disk_is_explained(tmp_path):
    with (
        pytest.raises(InputError, match=r"a\.txt cannot be written: No space"),
        Outputs() as outputs,
        outputs.open(tmp_path / "a.txt"),
    ):
        raise OSError(28, "No space left on device")
    assert not list(tmp_path.iterdir())


def test_files_appear_together_with_ordinary_permissions(tmp_path):
    folder = tmp_path / "out"
    with Outputs() as outputs:
        outputs.json({"name": "Zürich"}, folder / "s.json")
        add_data(outputs, PLAIN, folder / "d.csv")
        assert not (folder / "s.json").exists()
    assert sorted(path.name for path in folder.iterdir()) == ["d.csv", "s.json"]
    assert json.loads((folder / "s.json").read_bytes()) == {"name": "Zürich"}
    (tmp_path / "ordinary").touch()
    assert (folder / "d.csv").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_checking_a_path_creates_nothing(tmp_path):
    check_writable(tmp_path / "new" / "d.csv.gz", table=True)
    assert not list(tmp_path.iterdir())


def test_impossible_paths_are_refused_beforehand(tmp_path):
    (tmp_path / "file").touch()
    for path, options, message in [
        (tmp_path, {}, "is not a file"),
        (tmp_path / "file" / "d.csv", {}, "is a file"),
        (tmp_path / "d.xlsx", {"table": True}, "endings"),
    ]:
        with pytest.raises(InputError, match=message):
            check_writable(path, **options)


def test_a_read_only_folder_is_refused_beforehand(tmp_path):
    tmp_path.chmod(stat.S_IRUSR | stat.S_IXUSR)
    if os.access(tmp_path, os.W_OK):
        pytest.skip("this user may write anywhere")
    with pytest.raises(InputError, match="cannot be written"):
        check_writable(tmp_path / "d.csv")


def test_floats_of_any_size_are_written_exactly_and_as_floats(tmp_path):
    bits = np.random.default_rng(0).integers(2**63, size=200_000).view(np.float64)
    values = np.concatenate([bits[np.isfinite(bits)], [0.0, -3.0, 1e9, 1e10, 1e15, 1e22]])
    with Outputs() as outputs:
        outputs.table(pd.DataFrame({"value": values}), tmp_path / "values.csv", index=False)
    _, *cells = (tmp_path / "values.csv").read_text().split()
    assert list(map(float, cells)) == values.tolist()
    assert all("." in cell or "e" in cell for cell in cells)
