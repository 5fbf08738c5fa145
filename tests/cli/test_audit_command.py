from pathlib import Path

import pandas as pd

CITIES = Path(__file__).parents[2] / "examples/cities.csv"


def test_the_clean_table_differs_at_the_suspects_alone(geomlens):
    printed = geomlens("audit", CITIES, "-o", "clean.csv", "--suspects", "suspects.csv").stdout
    assert "London - New York: 55,700 should be about 5,57" in printed
    changed = pd.read_csv("clean.csv", index_col=0) != pd.read_csv(CITIES, index_col=0)
    suspects = pd.read_csv("suspects.csv")
    assert changed.to_numpy().sum() == 2 * len(suspects) == 12
    assert all(changed.loc[row.source, row.target] for row in suspects.itertuples())
    assert "None of the 2,556" in geomlens("audit", "clean.csv").stdout


def test_a_search_that_is_cut_short_has_its_own_status(geomlens):
    assert "time limit" in geomlens("audit", CITIES, "--time-limit", 0, status=3).stdout
