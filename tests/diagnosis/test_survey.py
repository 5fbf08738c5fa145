import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.diagnosis import survey
from geomlens.diagnosis.survey import survey_curvature
from geomlens.runtime.run import Run

GRAPH = nx.connected_watts_strogatz_graph(2000, 4, 0.05, seed=0)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize(
    "source", [GRAPH, squareform(pdist(np.random.default_rng(0).random((90, 2))))]
)
def test_small_data_gets_every_measure_in_full(source):
    with Run() as run:
        found = survey_curvature(gl.read(source), run)
    assert found.growth.score == gl.growth_score(source).score
    assert found.ollivier.edges.equals(gl.ollivier_ricci(source).edges)
    assert found.forman.edges.equals(gl.forman_ricci(source).edges)
    assert found.delta.exact and found.delta.lower == gl.gromov_delta(source).lower


def test_small_budgets_give_the_same_notes_and_estimates_on_any_threads(monkeypatch):
    for budget in ("_GROWTH_BUDGET", "_OLLIVIER_BUDGET", "_DELTA_BUDGET"):
        monkeypatch.setattr(survey, budget, 2e5)
    results = []
    for threads in (1, 3):
        with Run(threads=threads) as run:
            results.append(survey_curvature(gl.read(GRAPH), run, seed=1))
    first, second = results
    assert first.ollivier is None and first.growth.stopped_by and not first.delta.exact
    assert "Skipped Ollivier curvature" in first.notes[-1] and first.notes == second.notes
    assert first.growth.nodes.equals(second.growth.nodes)
    assert first.delta.to_dict() == second.delta.to_dict()


def test_nothing_starts_after_the_time_limit():
    with Run(time_limit=0) as run:
        *measures, notes = survey_curvature(gl.read(GRAPH), run)
    assert measures == [None] * 4 and ["time ran out" in note for note in notes] == [True] * 4


def test_delta_says_that_it_is_of_one_component():
    data = gl.read(nx.disjoint_union(nx.cycle_graph(8), nx.path_graph(9)))
    with Run() as run:
        found = survey_curvature(data, run)
    assert "the largest component" in str(found.delta) and len(found.forman.nodes) == 17
