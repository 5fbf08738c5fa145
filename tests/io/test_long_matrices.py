"""A matrix that streams by is the one that a small file gives, and its text is never held."""

import gzip
import re

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from geomlens import InputError
from geomlens.io.raw import files

SIZE = 260
MATRIX = squareform(pdist(np.random.default_rng(0).normal(size=(SIZE, 3))))
NAMES = tuple(f"t{row}" for row in range(SIZE))
CELLS = [list(map(repr, row)) for row in MATRIX.tolist()]


@pytest.fixture(autouse=True)
def _streamed(monkeypatch):
    take = files.File.take

    def only_the_head(file, growth):
        content = take(file, growth)
        assert len(content) < 400_000
        return content

    monkeypatch.setattr(files, "_LEAST_STREAMED", 2**18)
    monkeypatch.setattr(files.File, "take", only_the_head)


def rows(separator, cells=lambda row: CELLS[row], name="{}"):
    return "".join(separator.join([name.format(NAMES[r]), *cells(r)]) + "\n" for r in range(SIZE))


def wrapped(row):
    return [cell + "\n " * (at % 7 == 6 and at < SIZE - 1) for at, cell in enumerate(CELLS[row])]


CSV = ",".join(["", *NAMES]) + "\n" + rows(",")
LAYOUTS = {
    "csv": lambda: CSV,
    "Excel in German": lambda: CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "R": lambda: " ".join(f'"{name}"' for name in NAMES) + "\n" + rows(" ", name='"{}"'),
    "no header": lambda: "# made here\n" + rows("\t") + "\n# the end\n",
    "half empty": lambda: rows(",", lambda row: CELLS[row][: row + 1] + [""] * (SIZE - row - 1)),
    "triangle": lambda: rows("\t", lambda row: CELLS[row][:row]),
    "PHYLIP": lambda: f"  {SIZE}\n" + rows("  ", name="{:<10}"),
    "lower PHYLIP": lambda: f"\t{SIZE}\n" + rows("\t", lambda row: CELLS[row][:row]),
    "upper PHYLIP": lambda: f"{SIZE}\n" + rows(" ", lambda row: CELLS[row][row + 1 :]),
    "wrapped PHYLIP": lambda: f"{SIZE}\n" + rows(" ", wrapped),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_matrix_exactly(read_text, layout):
    found = read_text(LAYOUTS[layout](), "a.txt")
    assert found.names == NAMES and np.array_equal(found, MATRIX)


def test_gzip_and_gaps(read_text, monkeypatch):
    monkeypatch.setattr(files, "_MOST_KEPT_UNCHECKED", 1000)
    found = read_text(gzip.compress(CSV.replace(CELLS[200][9], "NA").encode(), 1), "a.csv.gz")
    assert np.argwhere(np.isnan(found)).tolist() == [[9, 200], [200, 9]]


def test_an_asymmetric_matrix_keeps_both_sides(read_text):
    text = "\t".join(["", *NAMES]) + "\n" + rows("\t").replace(CELLS[200][70], "9", 1)
    with pytest.warns(match="averaged 1 pair"):
        found = read_text(text)
    assert np.ravel(found.sides).tolist() == [70, 200, 9, MATRIX[70, 200]]
    assert found.matrix[200, 70] == found.matrix[70, 200] == (9 + MATRIX[70, 200]) / 2


@pytest.mark.parametrize("layout", ["csv", "PHYLIP"])
@pytest.mark.parametrize(("cell", "fault"), [("1O.5", ": '1O.5' is not"), ("1 2,3", "")])
def test_a_fault_far_down_is_named_with_its_line(read_text, layout, cell, fault):
    with pytest.raises(InputError, match=f"line 202{fault}"):
        read_text(LAYOUTS[layout]().replace(CELLS[200][250], cell, 1))


@pytest.mark.parametrize("layout", ["csv", "PHYLIP"])
def test_a_file_that_is_cut_off_is_refused(read_text, layout):
    with pytest.raises(InputError, match="259 rows"):
        read_text(LAYOUTS[layout]().rpartition("t259")[0])


@pytest.mark.parametrize("layout", ["csv", "PHYLIP"])
def test_advice_is_tried_on_a_corner(read_text, monkeypatch, layout):
    for module in ("long_matrix", "phylip"):
        monkeypatch.setattr(f"geomlens.io.formats.matrices.{module}.TRIAL_POINTS", 50)
    text = re.sub(r"(?<=[ ,])0\.0(?=[ ,\n])", "100", LAYOUTS[layout]())
    with pytest.raises(InputError, match=r"complement.*?between 50 points, in a sample"):
        read_text(text)
