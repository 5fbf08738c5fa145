import numpy as np
import pytest

from geomlens.io.tables.decimals import rows_of_numbers


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:.6f}", "{:+.3E}", "{:.15g}", "{:.0f}."])
def test_numbers_are_rounded_as_python_rounds_them(style):
    rng = np.random.default_rng(0)
    powers = (-8, 8) if "f" in style else (-150, 150)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(*powers, 20_000)
    cells = [style.format(value) for value in values.tolist()]
    # A number halfway between two floats is left to the caller.
    found = [rows_of_numbers([cell.encode()], " ", ".") for cell in cells]
    assert sum(rows is None for rows in found) < 100
    assert all(rows[0][0] == float(cell) for rows, cell in zip(found, cells, strict=True) if rows)


@pytest.mark.parametrize(
    ("lines", "separator", "point"),
    [
        ([b"  1.5 \t NA  .25", b"1e2 inf"], " ", "."),
        ([b'"1.5",, 0.25 ', b'100,"Inf"'], ",", "."),
        ([b"1,5;-;2,5E-1", b"+100;inf"], ";", ","),
        ([b"1.5\t\t0.25", b"100.\tinf"], "\t", "."),
    ],
)
def test_gaps_quotes_and_decimal_commas(lines, separator, point):
    first, second = rows_of_numbers(lines, separator, point)
    np.testing.assert_array_equal(first, [1.5, np.nan, 0.25])
    np.testing.assert_array_equal(second, [100, np.inf])


@pytest.mark.parametrize(
    "cell",
    [
        *("1O", "1.2.3", "1e", "e5", "--1", "1 2", "1_0", '"1', '1"', "0x1", "1,5", "5%", "NA1"),
        *("1e400", "1e-320", "1" * 25, "9007199254740993", "\0", "é", "1e1000000000000000000001"),
    ],
)
def test_any_other_cell_is_left_to_the_caller(cell):
    assert rows_of_numbers([f"1;{cell};2".encode()], ";", ".") is None
