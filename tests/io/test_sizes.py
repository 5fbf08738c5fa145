import gzip
import io
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import scipy.sparse

from geomlens import InputError, read
from geomlens.io.raw import files, sizes

BANNER = "%%MatrixMarket matrix coordinate pattern general\n"
BILLION = 10**9


@pytest.fixture
def small_limit(monkeypatch):
    """A megabyte in place of a gigabyte, to keep the tests quick."""
    for check in (sizes.refuse_swollen, sizes.refuse_swollen_archive):
        monkeypatch.setattr(check, "__defaults__", (10**6,))


def npy_header(shape):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.writestr(name, content)
    return stream.getvalue()


def test_files_that_swell_are_refused(read_text, small_limit):
    zeros = bytes(8 * 10**6)
    packed = zlib.compress(zeros)
    matlab = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed))
    for name, content in {
        "a.csv.gz": gzip.compress(zeros),
        "a.npz": zipped("x.npy", npy_header((1000, 1000)) + zeros),
        "a.mat": matlab + packed,
    }.items():
        with pytest.raises(InputError, match=f"{name} unpacks to over"):
            read_text(content, name)


def test_a_large_file_that_shrinks_as_data_does_is_read(read_text, small_limit, monkeypatch):
    monkeypatch.setattr(files, "_MOST_KEPT_UNCHECKED", 1000)
    text = "".join(f"{node},{node + 1}\n" for node in range(100_000))
    assert len(read_text(gzip.compress(text.encode(), 1), "a.gz")) == 100_001


def test_a_workbook_that_swells_or_sprawls_is_refused(read_text, tmp_path, monkeypatch):
    book = pytest.importorskip("openpyxl").Workbook()
    monkeypatch.setattr("geomlens.io.formats.workbook._ALWAYS_UNPACKED", 10**6)
    with pytest.raises(InputError, match="unpacks to over"):
        read_text(zipped("xl/workbook.xml", bytes(8 * 10**6)), "a.xlsx")
    for row in range(4000):
        book.active.append([row])
    book.active["XFD1"] = "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read(tmp_path / "a.xlsx")


def test_an_hdf5_array_that_is_only_declared_is_refused(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as root:
        root.create_dataset("x", (BILLION, 50), "f8", chunks=(100, 50))
    with pytest.raises(InputError, match="unpacks to over 1 GB"):
        read(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mtx", f"{BANNER}{BILLION} {BILLION} 1\n1 2\n", "claims 1,000,000,000 nodes"),
        ("a.mtx", f"{BANNER}{10**12} {10**12} 1\n1 {10**12}\n", "claims 1,000,000,000,000 nodes"),
        ("a.mtx", f"{BANNER}3 3 1\n1 {10**12}\n", "Matrix Market"),
        ("a.mtx", f"{BANNER}3 3 {BILLION}\n1 2\n", "claims"),
        ("a.mtx", f"%%MatrixMarket matrix array real general\n{BILLION} 2\n1\n", "claims"),
        ("a.net", f"*Vertices {10**12}\n*Edges\n1 {10**12}\n", "claims"),
        ("a.phy", f"{BILLION}\na 0 1\nb 1 0\n", "limit is 20,000"),
        ("a.npy", npy_header((BILLION, BILLION)), "claims"),
        ("a.npy", npy_header((BILLION, 0)), "is empty"),
        ("a.npz", zipped("x.npy", npy_header((BILLION, 2))), "claims"),
        ("a.npz", zipped("x.npy", npy_header((1, 0)), zipfile.ZIP_BZIP2), "deflate"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_sizes_that_are_only_claimed_are_refused(read_text, name, content, message):
    with pytest.raises(InputError, match=message):
        read_text(content, name)


def test_a_sparse_matrix_of_idle_nodes_is_refused():
    with pytest.raises(InputError, match="claims 1,000,000,000 nodes"):
        read(scipy.sparse.coo_array(([1.0], ([0], [1])), shape=(BILLION, BILLION)))


def test_a_large_id_in_an_edge_list_is_just_a_name(read_text):
    assert read_text(f"1 2\n2 {10**12}\n").names == ("1", "2", "1000000000000")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_the_command_refuses_a_gzip_of_20_gb_under_a_cap_of_2_gb(saved):
    path = saved(gzip.compress(b"1,2\n" * 5_000_000) * 1000, "a.csv.gz")
    capped = 'ulimit -v 2000000; OPENBLAS_NUM_THREADS=1 "$0" -m geomlens inspect "$1"'
    done = subprocess.run(["sh", "-c", capped, sys.executable, path], capture_output=True)
    assert done.returncode == 2 and b"left of ulimit -v" in done.stderr
