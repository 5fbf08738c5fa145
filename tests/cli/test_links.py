import json
from pathlib import Path

import networkx as nx
import pandas as pd


def test_links_are_searched_for_or_scored(geomlens):
    def links(words, status=0):
        return geomlens("links", "ring.csv", "--space", "S2", *words.split(), status=status)

    ring = nx.relabel_nodes(nx.circulant_graph(40, [1, 2, 3]), "n{}".format)
    ring.remove_edge("n7", "n8")
    nx.to_pandas_edgelist(ring).to_csv("ring.csv", index=False)
    printed = links("--top 3 -o links.csv --json").stdout
    found = pd.read_csv("links.csv")
    assert found.columns.tolist() == ["source", "target", "probability"] and len(found) == 3
    assert set(found.iloc[0, :2]) == {"n7", "n8"}
    assert json.loads(printed)["held_out"][0]["method"] == "S2"
    Path("asked.csv").write_text("source,target\nn30,n7\nn8,n7\n")
    links("--pairs asked.csv -o scored.csv")
    scored = pd.read_csv("scored.csv")
    assert scored["source"].tolist() == ["n30", "n8"]
    assert scored["probability"][0] < 0.05 and scored["probability"][1] == found["probability"][0]
    assert "is an input" in links("--pairs asked.csv -o asked.csv", status=2).stderr
