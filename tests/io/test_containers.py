import datetime
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from typer.testing import CliRunner

from geomlens import GeomlensWarning, InputError, read
from geomlens.cli import app

MATRIX = np.array([[0, 2.5, 3], [2.5, 0, 4], [3, 4, 0]])
POINTS = np.arange(12.0).reshape(3, 4) + 0.5
PATH = scipy.sparse.csc_array([[0, 2.0, 0], [2, 0, 3], [0, 3, 0]])
CELLS = ["a", "b", "c"]


def test_npy_in_any_number_type(tmp_path):
    for dtype in ("<f8", ">f4", "f2"):
        np.save(tmp_path / "a.npy", np.asfortranarray(MATRIX.astype(dtype)))
        assert np.array_equal(read(tmp_path / "a.npy"), MATRIX)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A pickle was run.",)


def test_pickles_are_never_run(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[Trap()]]))
    np.savez(tmp_path / "a.npz", x=np.array([[Trap()]]))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(InputError, match="pickled"):
            read(tmp_path / name)


def test_npz_takes_its_only_matrix_or_asks(tmp_path, edges_of):
    path = tmp_path / "a.npz"
    np.savez(path, d=MATRIX, ids=np.arange(3))
    assert np.array_equal(read(path), MATRIX) and "`key`" in read(path).notes[0]
    np.savez_compressed(path, d=MATRIX, x=POINTS)
    assert np.array_equal(read(path, key="x").coordinates, POINTS)
    for key in (None, "y"):
        with pytest.raises(InputError, match=r'key="d" .distances.*key="x" .3 points'):
            read(path, key=key)
    scipy.sparse.save_npz(path, PATH)
    assert edges_of(read(path, weights="length")) == {(0, 1): 2, (1, 2): 3}


@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_prefers_the_sparse_matrix_even_in_a_struct(tmp_path, edges_of, compressed):
    path = tmp_path / "a.mat"
    problem = {"A": PATH, "name": "path", "cells": np.array(["x", 1], object)}
    scipy.io.savemat(path, {"Problem": problem, "d": MATRIX}, do_compression=compressed)
    assert edges_of(read(path, weights="length")) == {("1", "2"): 2, ("2", "3"): 3}
    distances = read(path, key="d")
    assert distances.names == ("1", "2", "3") and np.array_equal(distances, MATRIX)


def test_matlab_7_3_is_stored_by_columns(tmp_path, edges_of):
    h5py, path = pytest.importorskip("h5py"), tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as root:
        root["x"] = POINTS.T
        root["A/data"], root["A/ir"], root["A/jc"] = PATH.data, PATH.indices, PATH.indptr
        root["A"].attrs["MATLAB_sparse"] = 3
    path.write_bytes(b"MATLAB 7.3" + path.read_bytes()[10:])
    assert edges_of(read(path, weights="length")) == {("1", "2"): 2, ("2", "3"): 3}
    assert np.array_equal(read(path, key="x").coordinates, POINTS)


@pytest.fixture(params=["file", "object"])
def annotated(request, tmp_path, monkeypatch):
    if request.param == "object":
        monkeypatch.setitem(sys.modules, "anndata", SimpleNamespace(AnnData=SimpleNamespace))
        return SimpleNamespace(
            X=scipy.sparse.csr_array(POINTS),
            obs=pd.DataFrame({"type": pd.Categorical(["T", "B", "T"])}, CELLS),
            obsm={"X_pca": MATRIX},
            layers={},
            obsp={"distances": PATH},
        )
    with pytest.importorskip("h5py").File(tmp_path / "a.h5ad", "w") as root:
        for place, matrix in (("X", scipy.sparse.csr_array(POINTS)), ("obsp/distances", PATH)):
            for part in ("data", "indices", "indptr"):
                root[f"{place}/{part}"] = getattr(matrix, part)
            root[place].attrs.update({"encoding-type": f"{matrix.format}_matrix"})
            root[place].attrs["shape"] = matrix.shape
        root["obsm/X_pca"], root["obs/cell"], root["var/gene"] = MATRIX, CELLS, list("wxyz")
        root["obs/type/codes"], root["obs/type/categories"] = [1, 0, 1], ["B", "T"]
        root["obs"].attrs.update({"_index": "cell", "column-order": ["type"]})
    return tmp_path / "a.h5ad"


def test_anndata_is_points_from_its_principal_components(annotated, edges_of):
    points = read(annotated)
    assert np.array_equal(points.coordinates, MATRIX)
    assert points.attributes["type"].to_dict() == {"a": "T", "b": "B", "c": "T"}
    assert np.array_equal(read(annotated, key="X").coordinates, POINTS)
    assert edges_of(read(annotated, key="obsp/distances")) == {("a", "b"): 2, ("b", "c"): 3}


def test_a_scikit_bio_matrix_is_distances_even_of_zeros_and_ones():
    matrix = [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    distances = read(pytest.importorskip("skbio").DistanceMatrix(matrix, ["u", "v", "007"]))
    assert distances.names == ("u", "v", "007") and distances.matrix.tolist() == matrix


def test_parquet_is_read_as_its_frame(tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame(MATRIX, CELLS, CELLS).to_parquet(tmp_path / "a.parquet")
    distances = read(tmp_path / "a.parquet")
    assert distances.names == tuple(CELLS) and np.array_equal(distances, MATRIX)


def test_parquet_with_damaged_text_is_refused(saved):
    pytest.importorskip("pyarrow")
    content = pd.DataFrame({"from": ["Bern"], "to": ["Chur"]}).to_parquet(compression=None)
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(saved(content.replace(b"Bern", b"B\xffrn"), "a.parquet"))


def test_the_flags_choose_columns(saved):
    path = saved("year,a,b,km\n2020,x,y,7\n2021,y,z,9\n")
    flags = ["--source", "a", "--target", "3", "--value", "km", "--weights", "length"]
    assert "2 edges with lengths" in CliRunner().invoke(app, ["inspect", str(path), *flags]).output


def test_columns_are_chosen_by_title_or_place(saved, edges_of):
    path = saved("Trips\nyear,Boarded,Left,fare,km\n2020,a,b,1.5,7\n2021,b,c,2.5,9\n")
    for source, target, value in (("boarded", "Left", "km"), ("2", "3", "5"), (1, 2, 4)):
        choice = {"source_column": source, "target_column": target, "value_column": value}
        for given in (path, pd.read_csv(path, skiprows=1)):
            graph = read(source=given, weights="length", **choice)
            assert edges_of(graph) == {("a", "b"): 7, ("b", "c"): 9}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source_column": "from"}, "go together"),
        ({"value_column": "kms"}, "no column 'kms'.*'from', 'to', 'km'"),
        ({"value_column": "to"}, "holds an end"),
        ({"source_column": "1", "target_column": "from"}, "two different columns"),
        ({"key": "x"}, "Leave out `key`"),
    ],
)
def test_a_choice_that_cannot_apply_is_refused(read_text, options, message):
    with pytest.raises(InputError, match=message):
        read_text("from,to,km\na,b,1\nb,c,2\n", **options)


@pytest.fixture
def book():
    return pytest.importorskip("openpyxl").Workbook()


def filled(book, rows, folder):
    for row in rows:
        book.active.append(row)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def test_a_sheet_with_a_merged_title_a_margin_and_numbers_as_names(book, tmp_path, edges_of):
    rows = [[], ["Roads in 2024"], [], ["From", "To", "Length"], [7, 10115.0, 0.1], [10115, "b", 2]]
    filled(book, [[None, *row] for row in rows], tmp_path)
    book.active.merge_cells("B2:D2")
    book.active["B5"].number_format = "000"
    graph = read(filled(book, [], tmp_path))
    assert edges_of(graph) == {("007", "10115"): 0.1, ("10115", "b"): 2}


def test_several_sheets_need_a_key_unless_they_are_empty_or_hidden(book, tmp_path):
    rows = [[None, 2001, 2002, 2003], [2001, 0], [2002, 2.5, 0], [2003, 3, 4, 0]]
    book.create_sheet("Empty")
    book.create_sheet("Notes")["A1"] = "Measured twice"
    with pytest.raises(InputError, match=r"'Sheet', 'Notes'.*Give key=.Sheet."):
        read(path := filled(book, rows, tmp_path))
    assert np.array_equal(read(path, key="sheet"), MATRIX)
    book["Notes"].sheet_state = "hidden"
    assert read(filled(book, [], tmp_path)).names == ("2001", "2002", "2003")


def test_dates_are_names_and_never_numbers(book, tmp_path):
    days = [[datetime.date(2024, 3, day), day + 0.5, 1.5] for day in range(1, 6)]
    assert read(filled(book, [["day", "x", "y"], *days], tmp_path)).names[0] == "2024-03-01"
    book.active["B3"] = datetime.date(2024, 5, 2)
    with pytest.raises(InputError, match=r"line 3, column 'x': '2024-05-02' is not a number"):
        read(filled(book, [], tmp_path))


def test_a_name_that_became_a_date_gets_a_warning(book, tmp_path):
    rows = [["from", "to"], ["TP53", "MDM2"], [datetime.date(2024, 9, 2), "TP53"], ["A1", "MDM2"]]
    with pytest.warns(GeomlensWarning, match="2024-09-02 in cell A3"):
        read(filled(book, rows, tmp_path))


def test_a_formula_without_a_result_is_no_gap(book, tmp_path):
    with pytest.raises(InputError, match="cell B1 has a formula"):
        read(filled(book, [[0, "=1+1", 3], [2, 0, 4], [3, 4, 0]], tmp_path))
