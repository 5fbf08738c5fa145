"""Seeded properties: however a table is saved, it reads as the clean one does."""

import io
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens import InputError, read, write
from geomlens.cli.job import Job
from geomlens.distances.neighbors import resolve_points
from geomlens.runtime.run import Run

NAMES = ["Bern", "New York", "NA", "C#", "007", "Zürich", "a-b", "O'Hare"]
HABITS = ["semicolons", "title", "empty rows", "trailing", "margin", "upper", "crlf", "units"]


def distances(seed, size=6):
    rng = np.random.default_rng(seed)
    return squareform(pdist(rng.normal(size=(size, 3))).round(4) + 0.25)


def table(kind, seed):
    """Rows to save, and the names and numbers that they hold."""
    rng, matrix = random.Random(seed), distances(seed)
    names = ["Basel", *rng.sample(NAMES, 5)]
    if kind == "edges":
        lengths = matrix[0, 1:].tolist()
        edges = zip(names, names[1:], lengths, strict=False)
        return [["source", "target", "length"], *map(list, edges)], names, lengths
    values = (matrix[:, :3] - 1 if kind == "points" else matrix).tolist()
    shown = {"lower": np.tri(6), "upper": np.tri(6).T}.get(kind, np.ones((6, 6)))
    order = list(range(len(values[0])))
    if kind == "shuffled":
        rng.shuffle(order)
    header = ["name", "x", "y", "z"] if kind == "points" else [None, *(names[c] for c in order)]
    rows = [[names[r], *(values[r][c] if shown[r, c] else None for c in order)] for r in range(6)]
    return [header, *rows], names, values


def with_habits(rows, habits, is_matrix):
    header, *body = rows
    if "upper" in habits and not is_matrix:
        header = [title.upper() for title in header]
    if "empty rows" in habits:
        body = [*body[:2], [None] * len(header), [], *body[2:], []]
    rows = [header, *[["-"] * len(header)] * ("units" in habits), *body]
    if "title" in habits:
        rows = [["Survey of May 2024"] + [None] * (len(header) - 1), [], *rows]
    before, after = [None] * ("margin" in habits), [None] * ("trailing" in habits)
    return [row and [*before, *row, *after] for row in rows]


def as_text(rows, habits):
    separator, mark = ";," if "semicolons" in habits else ",."
    lines = (
        separator.join("" if cell is None else str(cell).replace(".", mark) for cell in row)
        for row in rows
    )
    return ("\r\n" if "crlf" in habits else "\n").join(lines)


def as_xlsx(rows):
    book, stream = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("kind", ["edges", "points", "matrix", "lower", "upper", "shuffled"])
def test_habits_alone_and_together_change_nothing(read_text, kind, ending):
    for seed in range(40 if ending == "csv" else 12):
        habits = HABITS[seed : seed + 1] or random.Random(seed).sample(HABITS, 4)
        rows, names, values = table(kind, seed)
        rows = with_habits(rows, habits, kind not in ("edges", "points"))
        data = read_text(as_text(rows, habits) if ending == "csv" else as_xlsx(rows), f"a.{ending}")
        found = getattr(data, {"edges": "lengths", "points": "coordinates"}.get(kind, "matrix"))
        assert list(data.names) == names, habits
        assert np.allclose(found, values, rtol=1e-14), habits


@pytest.mark.parametrize("units", ["-,-,-,-", ",,km,h", "[-],[-],[km],(h)", "---,---,---,---"])
def test_a_row_of_units_adds_no_node(read_text, units):
    graph = read_text(f"from,to,length,time\n{units}\na,b,1.5,2\nb,c,2,3\n")
    assert graph.names == ("a", "b", "c") and "units" in graph.notes[0]


@pytest.mark.parametrize(("one", "other"), [("7", "7.0"), ("Bern", "\uff22ern")])
def test_two_spellings_of_a_name_are_refused(read_text, one, other):
    with pytest.raises(InputError, match="two nodes, but may be one"):
        read_text(f"from,to\n{one},x\nx,{other}\n")


def test_an_accent_is_the_same_however_it_is_stored(read_text):
    assert read_text("from,to\nZu\u0308rich,x\nx,Z\xfcrich\n").names == ("Zu\u0308rich", "x")


def test_whole_numbers_that_were_saved_as_floats_are_the_same_ids(read_text):
    assert read_text("from,to\n7,1.0\n1,7.0\n2,1.0e+00\n").names == ("7", "1", "2")


def test_the_header_of_a_matrix_alone_is_no_edge(read_text):
    with pytest.raises(InputError, match="no rows"):
        read_text(",Bern,Basel,Chur\n")


@pytest.mark.parametrize("neighbors", [0, 2])
def test_latitude_and_longitude_are_on_the_earth(read_text, neighbors):
    text = "name,lon,lat,people\nwest,179.5,0,9\neast,-179.5,0,8\npole,30,90,0\nfar,0,0,1\n"
    with pytest.raises(InputError, match="great-circle"):
        read_text(text)
    assert read_text("name,lon,lat\nwest,179.5,0\neast,-179.5,0\n").metric == "great-circle"
    with Run() as run:
        data = resolve_points(read_text(text, metric="great-circle", neighbors=neighbors), run)
    found = data.lengths[:2] if neighbors else data.matrix[0, 1:3]
    assert found == pytest.approx(np.radians([1, 90]) * 6371.0088)
    with pytest.raises(InputError, match=r"latitude 179\.5"):
        read_text(text.replace("lon,lat", "lat,lon"), metric="great-circle")


@pytest.mark.parametrize("names", ["sp|P{}|x", "{}", "Homo sap {}", "Chimpanze{}"])
@pytest.mark.parametrize("layout", ["square", "lower", "lower and diagonal", "upper"])
def test_phylip_rows_may_wrap(read_text, layout, names):
    for size, per_line in ((4, 9), (7, 3), (9, 1), (9, 7)):
        matrix, labels = distances(size, size), [names.format(row + 1) for row in range(size)]
        text = f"   {size}\n"
        for row, label in enumerate(labels):
            ends = {"lower": (0, row), "lower and diagonal": (0, row + 1), "upper": (row + 1, size)}
            cells = [f"{x:.4f}" for x in matrix[row, slice(*ends.get(layout, (0, size)))]]
            lines = [" ".join(cells[at : at + per_line]) for at in range(0, len(cells), per_line)]
            text += f"{label:<10}" + "\n  ".join(lines) + "\n"
        found = read_text(text, "infile.phy")
        assert list(found.names) == labels and np.allclose(found, matrix)


def test_an_alignment_is_not_taken_for_edges(read_text):
    with pytest.raises(InputError, match="Alignments"):
        read_text("3 4\na ACGT\nb ACGA\nc TCGA\n", "a.phy")


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("ending", ["csv", "tsv", "phy", "phy.gz", "npy", "npy.gz"])
def test_a_written_matrix_comes_back_exactly(tmp_path, ending):
    for seed in range(20):
        rng = random.Random(seed)
        size = rng.randint(2, 8)
        matrix = distances(seed, size) * 10.0 ** rng.randint(-30, 30)
        if size > 4 and "phy" not in ending:
            matrix[1, 2] = matrix[2, 1] = np.nan
        names = rng.sample([*NAMES, "1", "2.5", "a,b", "x|y"], size)
        write(gl.Distances(names=tuple(names), matrix=matrix), path := tmp_path / f"a.{ending}")
        found = read(path)
        expected = {"phy": [name.replace(" ", "_") for name in names], "npy": list(range(size))}
        assert list(found.names) == expected.get(ending[:3], names)
        assert np.array_equal(found, matrix, equal_nan=True)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_a_graph_is_written_as_a_matrix_with_gaps_and_points_are_no_matrix(tmp_path):
    write(read([("a", "b", 2), ("b", "c", 3)], weights="length"), tmp_path / "a.npy")
    expected = [[0, 2, np.nan], [2, 0, 3], [np.nan, 3, 0]]
    assert np.array_equal(np.load(tmp_path / "a.npy"), expected, equal_nan=True)
    with pytest.raises(InputError, match="need every distance: 1 pair would be unknown"):
        write(read(tmp_path / "a.npy"), tmp_path / "a.phy")
    with pytest.raises(InputError, match="holds distances"):
        write(read(distances(0)[:, :2]), tmp_path / "a.phy")


def test_only_data_may_be_promised_to_a_matrix_format(tmp_path):
    job = Job(file=tmp_path / "in.csv")
    job.will_write(tmp_path / "changes.csv", data=tmp_path / "fixed.npy")
    with pytest.raises(InputError, match="tables are written as"):
        job.will_write(tmp_path / "changes.npy", data=tmp_path / "fixed.phy")
    with pytest.raises(InputError, match="data is written as"):
        job.will_write(data=tmp_path / "fixed.xlsx")


def test_what_fuzzing_found_is_refused(read_text):
    with pytest.raises(InputError, match="line 4"):
        read_text("3\nHomo sapie\nPan troglo0.5\n \xa0\n", "a.dist")
    with pytest.raises(InputError, match="too small"):
        read_text("a,b,1e-320\nb,c,1\n", weights="similarity")
    # Telling that this is no number once took quadratic time.
    with pytest.raises(InputError, match="not a number"):
        read_text(f"from,to,length\na,b,1\nb,c,{'9' * 100_000}x\n")
    scipy.io.savemat(stream := io.BytesIO(), {"n": "x"})
    # Text with no axes crashes SciPy. These bytes hold the axes, and then become an empty list.
    axes = np.array([5, 8, 1, 1], np.int32).tobytes()
    with pytest.raises(InputError, match="MATLAB"):
        read_text(stream.getvalue().replace(axes, np.int32([5, 0, 1, 0]).tobytes()), "a.mat")


SAVERS = {
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "mtx": lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
    "npy": lambda graph, path: np.save(path, nx.floyd_warshall_numpy(graph)),
    "npz": lambda graph, path: scipy.sparse.save_npz(path, nx.to_scipy_sparse_array(graph)),
    "mat": lambda graph, path: scipy.io.savemat(path, {"A": nx.to_scipy_sparse_array(graph) * 1.0}),
    "parquet": lambda graph, path: nx.to_pandas_edgelist(graph).to_parquet(path),
    "xlsx": lambda graph, path: pd.DataFrame(graph.edges).to_excel(path),
}


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("ending", SAVERS)
def test_a_damaged_file_is_read_or_refused_with_a_message(tmp_path, ending):
    pytest.importorskip({"parquet": "pyarrow", "xlsx": "openpyxl"}.get(ending, "numpy"))
    path, rng, refused = tmp_path / f"a.{ending}", random.Random(0), 0
    SAVERS[ending](nx.petersen_graph(), path)
    assert len(read(path)) == 10
    whole = path.read_bytes()
    for trial in range(60):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + (rng.randbytes(1) + whole[at + 1 :] if trial % 4 else b""))
        try:
            read(path)
        except InputError as error:
            refused += path.name in str(error)
    assert refused >= 10
