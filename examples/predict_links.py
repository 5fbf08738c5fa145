"""Hide some edges of a network, let geomlens choose a space, and list the likeliest new links.

    python examples/predict_links.py [EDGE_LIST]

Without a file, the network is generated: each made-up person has an interest, which is a place on a
circle, and a popularity. Two people know each other more often if they are alike or popular.
"""

import sys

import numpy as np
import pandas as pd

import geomlens as gl

PEOPLE, SHOWN = 600, 15


def generate_edges(rng):
    interest, popularity = rng.uniform(0, 2 * np.pi, PEOPLE), rng.pareto(1.5, PEOPLE) + 1
    first, second = np.triu_indices(PEOPLE, 1)
    unlike = np.pi - np.abs(np.pi - np.abs(interest[first] - interest[second]))
    chance = 1 / (1 + (100 * unlike / (popularity[first] * popularity[second])) ** 3)
    linked = rng.random(len(chance)) < chance
    names = np.array([f"person {number}" for number in range(PEOPLE)])
    return pd.DataFrame({"source": names[first[linked]], "target": names[second[linked]]})


def main():
    rng = np.random.default_rng(0)
    edges = (
        gl.read(sys.argv[1], weights="ignore").to_frame() if sys.argv[1:] else generate_edges(rng)
    )
    is_hidden = rng.random(len(edges)) < 0.1

    # It hides further edges by itself, to choose the space. Ours are a test that it cannot see.
    result = gl.predict_links(edges[~is_hidden], top=100, progress=True)
    print(result, end="\n\n")

    hidden = set(map(frozenset, edges[is_hidden].to_numpy()))
    links = result.links.copy()
    links["hidden"] = [frozenset(pair) in hidden for pair in links[["source", "target"]].to_numpy()]
    print(links.head(SHOWN).round(3).to_string(index=False))
    print(f"\n{links['hidden'].sum()} of the {len(links)} likeliest links are edges that we hid.")


if __name__ == "__main__":
    main()
