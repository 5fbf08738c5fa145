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


def test_the_direction_of_a_list_is_asked_about_and_the_page_says_what_to_expect(geomlens):
    arcs = [(node, (node + step) % 30) for node in range(30) for step in (1, 2, 3, 4)]
    pd.DataFrame([*arcs[1:], (2, 0)], columns=["source", "target"]).to_csv("arcs.csv", index=False)
    refusal = geomlens("links", "arcs.csv", status=2).stderr
    assert "--directed" in refusal and "--undirected" in refusal
    words = ["--directed", "--space", "S2", "--top", "1", "--plot", "page.html"]
    assert "0 -> 1" in geomlens("links", "arcs.csv", *words).stdout
    assert "if a tenth of all links is missing" in Path("page.html").read_text("utf-8")
    geomlens("embed", "arcs.csv", "--preserve", "links", *words[:3], "-o", "places.csv")
    assert len(pd.read_csv("places.csv")) == 60
