"""Merge duplicate supplier records from scored pairs, and compare with connected components.

    python examples/merge_duplicates.py

All records are generated here, and the companies are made up. Each one appears one to five times,
with typos, abbreviations and gaps. A simple matcher gives each candidate pair a probability.
"""

from difflib import SequenceMatcher
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd

import geomlens as gl

STEMS = ("Quorv", "Zelth", "Brynd", "Ulmr", "Yarv", "Oskr", "Threv", "Vexl", "Drusk", "Pilv")
ENDINGS = ("ex", "ia", "ora", "entis")
TRADES = ("Logistics", "Plastics", "Packaging", "Optics")
TOWNS = ("Harrowmere", "Dunwillow", "Eskbridge", "Calderwick", "Thornholt", "Marlfen")
THRESHOLD = 0.5


def generate_records(rng):
    """Records, with the true company of each so that the merging can be checked."""
    rows = []
    for stem, ending, trade in product(STEMS, ENDINGS, TRADES):
        town, phone = rng.choice(TOWNS), f"555-{rng.integers(10_000):04d}"
        for _ in range(rng.integers(1, 6)):
            name = stem + ending
            if rng.random() < 0.25:
                dropped = rng.integers(3, len(name))
                name = name[:dropped] + name[dropped + 1 :]
            written = rng.choice([trade, f"{trade[:3]}.", ""], p=[0.65, 0.25, 0.1])
            rows.append(
                {
                    "name": name,
                    "trade": written,
                    "town": town if rng.random() < 0.85 else "",
                    "phone": phone if rng.random() < 0.7 else "",
                    "company": f"{stem}{ending} {trade}",
                }
            )
    return pd.DataFrame(rows)


def match_probability(one, other):
    """Add up the evidence of each field, in log-odds. A gap is evidence of nothing."""

    def evidence(first, second, same, different):
        return 0 if not first or not second else same if first == second else different

    log_odds = 14 * (SequenceMatcher(None, one.name, other.name).ratio() - 0.98)
    log_odds += evidence(one.trade[:3], other.trade[:3], 1.5, -4)
    log_odds += evidence(one.town, other.town, 1.5, -4)
    log_odds += evidence(one.phone, other.phone, 6, -4)
    return 1 / (1 + np.exp(-log_odds))


def score_pairs(records):
    """Compare the records whose names start alike. Every other pair stays unknown."""
    rows = [
        (one.Index, other.Index, match_probability(one, other))
        for _, block in records.groupby(records["name"].str[:3])
        for one, other in combinations(block.itertuples(), 2)
    ]
    return pd.DataFrame(rows, columns=["source", "target", "probability"])


def connected_components(pairs, records):
    """The usual shortcut: merge whatever a chain of likely matches connects."""
    graph = nx.from_pandas_edgelist(pairs[pairs["probability"] > THRESHOLD])
    graph.add_nodes_from(records.index)
    groups = enumerate(nx.connected_components(graph))
    return pd.Series({record: label for label, group in groups for record in group})


def mistakes(labels, truth):
    """Counts of pairs of records that were merged or left apart wrongly."""

    def pairs_within(*keys):
        sizes = truth.groupby(list(keys)).size()
        return int((sizes * (sizes - 1) // 2).sum())

    right = pairs_within(labels, truth)
    return {
        "clusters": labels.nunique(),
        "wrongly merged pairs": pairs_within(labels) - right,
        "missed pairs": pairs_within(truth) - right,
    }


def main():
    records = generate_records(np.random.default_rng(0))
    pairs = score_pairs(records)
    truth = records["company"]
    print(
        f"Generated {len(records)} records of {truth.nunique()} made-up companies, "
        f"and scored {len(pairs):,} pairs.\n"
    )

    result = gl.cluster(pairs, threshold=THRESHOLD)
    print(result, end="\n\n")

    records["component"] = connected_components(pairs, records)
    records["cluster"] = result.labels
    methods = {"connected components": "component", "geomlens.cluster": "cluster"}
    table = {method: mistakes(records[column], truth) for method, column in methods.items()}
    print(pd.DataFrame(table).T.to_string(), end="\n\n")

    companies = records.groupby("component")["company"].nunique()
    chained = records[records["component"] == companies[companies > 2].idxmin()]
    print(f"One component that chains {chained['company'].nunique()} companies together:")
    print(chained.drop(columns="component").to_string(index=False))


if __name__ == "__main__":
    main()
