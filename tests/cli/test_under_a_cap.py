"""Outsized input gets an answer or a message from the real command, within 2 GB."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")

DEPTH, BILLION, ID = 100_000, 10**9, 10**12
TEXTS = {
    "weights.csv": "source,target,weight\n0,1,2\n",
    "id.csv": f"1,2\n2,{ID}\n{ID},1\n",
    "id.mtx": f"%%MatrixMarket matrix coordinate pattern general\n{ID} {ID} 1\n1 {ID}\n",
    "id.net": f"*Vertices {ID}\n*Edges\n1 {ID}\n",
    "id.gml": f"graph [ node [ id 1 ] node [ id {ID} ] edge [ source 1 target {ID} ] ]",
    "rows.phy": f"{BILLION}\na 0 1\nb 1 0\n",
    "rows.mtx": f"%%MatrixMarket matrix array real general\n{BILLION} {BILLION}\n1\n",
    "three.nwk": "(" * DEPTH + "a:1,b:1,c:2" + "):1" * DEPTH + ";",
    "comb.nwk": "(" * DEPTH + "a:1" + "".join(f",t{tip}:1):1" for tip in range(DEPTH)) + ";",
    "chain.nwk": "(" * DEPTH + "a:1" + "".join(f")n{node}:1" for node in range(DEPTH)) + ";",
}
ON_DISTANCES = ("inspect", "analyze", "diagnose", "repair", "embed", "tree", "curvature")


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outsized")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    for name, count in (("points.npy", 200_000), ("fewer.npy", 16_000)):
        np.save(folder / name, np.random.default_rng(0).random((count, 3)))
    with (folder / "rows.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (BILLION, BILLION)}
        np.lib.format.write_array_header_1_0(stream, header)
    (folder / "20gb.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 500_000) * 10_000)
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("capped.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    ) as runner:

        def run(cap, command):
            print(json.dumps([cap, *command.split()]), file=runner.stdin, flush=True)
            status, output, peak = json.loads(runner.stdout.readline())
            assert "Traceback" not in output and peak < 2 * BILLION, output
            return status, output

        yield run


@pytest.mark.parametrize(
    ("command", "message"),
    [
        *((f"{each} points.npy --neighbors 0", "320 GB") for each in ON_DISTANCES),
        ("nearest-hyperbolic points.npy", "limit of 6,000"),
        ("nearest-hyperbolic points.npy --delta 1", "limit of 1,000"),
        ("tree points.npy --method nj", "Use --method treerep"),
        ("embed points.npy --pair-weights weights.csv", "limit is 5,000"),
        ("inspect id.mtx", "claims 1,000,000,000,000 nodes"),
        ("inspect id.net", "claims 1,000,000,000,000 nodes"),
        ("inspect rows.phy", "Correct the count"),
        ("inspect rows.mtx", "claims 1,000,000,000 rows"),
        ("inspect rows.npy", "claims the shape"),
        ("analyze comb.nwk", "100,001 points would take 80 GB"),
    ],
)
def test_sizes_past_the_fixed_limits_are_refused(capped, command, message):
    status, output = capped("ulimit", command)
    assert status == 2 and message in output


@pytest.mark.parametrize(("cap", "limit"), [("ulimit", "ulimit -v"), ("flag", "--max-memory")])
def test_a_matrix_past_the_cap_is_refused(capped, cap, limit):
    status, output = capped(cap, "diagnose fewer.npy --neighbors 0")
    assert status == 2 and f"left of {limit} 2.0 GB. Give --neighbors" in output


def test_a_gzip_of_20_gb_is_refused(capped):
    status, output = capped("flag", "inspect 20gb.csv.gz")
    assert status == 2 and "20gb.csv.gz: the next step of reading needs about" in output


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("inspect id.csv", "3 nodes and 3 edges"),
        ("inspect id.gml", "2 nodes and 1 edge"),
        ("inspect comb.nwk", "100,001 points and 200,000 tree edges"),
        ("inspect three.nwk --kind distances", "3 points and 3 known distances"),
        ("curvature chain.nwk --method forman", "over 100,000 edges"),
    ],
)
def test_large_ids_and_deep_trees_are_handled(capped, command, answer):
    status, output = capped("ulimit", command)
    assert status == 0 and answer in output
