"""Every curvature measure that fits in a few seconds, for `analyze`."""

from dataclasses import replace
from typing import NamedTuple

from geomlens.core.data import Distances, Graph
from geomlens.curvature.as_edges import JOINED
from geomlens.curvature.calls import measuring_call
from geomlens.curvature.delta.measure import GromovDelta, measure_delta
from geomlens.curvature.growth.score import GrowthScore, score_growth
from geomlens.curvature.ricci.measures import RicciCurvature, measure_forman, measure_ollivier
from geomlens.distances.neighbors import as_graph
from geomlens.distances.view import DistanceView, view_distances
from geomlens.runtime.run import Run
from geomlens.runtime.work_budget import Effort

_GROWTH_BUDGET = 5e8
_OLLIVIER_BUDGET = 4.8e9
_DELTA_BUDGET = 1.5e9
# Past these sizes, a measure's fixed costs alone would overrun its budget.
_MOST_JOINED_POINTS = 5000
_MOST_EDGES = {"growth": 2_000_000, "forman": 2_000_000, "ollivier": 1_000_000, "delta": 500_000}
_TITLES = {
    "growth": "the growth score",
    "forman": "Forman curvature",
    "ollivier": "Ollivier curvature",
    "delta": "Gromov's delta",
}


class Survey(NamedTuple):
    """Each measure, or None where it was skipped. `notes` say why, and hold the measures' own."""

    growth: GrowthScore | None
    ollivier: RicciCurvature | None
    forman: RicciCurvature | None
    delta: GromovDelta | None
    notes: tuple[str, ...]


def survey_curvature(
    data: Graph | Distances,
    run: Run,
    *,
    seed: int = 0,
    view: DistanceView | None = None,
    growth: GrowthScore | None = None,
) -> Survey:
    """Measure what fixed budgets of work and the run's time allow.

    The data must be such as `view_distances` accepts. Give its `view`, if there is one, to save
    making it again. A `growth` score of the view is kept if that holds all the data.
    """
    graph = None
    if not run.expired and (isinstance(data, Graph) or len(data) <= _MOST_JOINED_POINTS):
        graph = as_graph(data, run)

    def fits(method: str) -> bool:
        return graph is not None and len(graph.sources) <= _MOST_EDGES[method] and not run.expired

    growth = growth if view is not None and not view.left_out else None
    ollivier = forman = delta = None
    hurried = False
    if graph is not None and fits("forman"):
        forman = measure_forman(graph, run)
    if growth is None and graph is not None and fits("growth"):
        with run.share_of_time(0.3):
            growth = score_growth(graph, run, budget=_GROWTH_BUDGET, seed=seed)
    effort = Effort(run, _OLLIVIER_BUDGET)
    if graph is not None and fits("ollivier"):
        with run.share_of_time(0.7):
            ollivier = measure_ollivier(graph, effort)
            hurried = run.expired
        ollivier = None if ollivier.stopped_by else ollivier
    notes: list[str] = []
    if fits("delta") or (isinstance(data, Distances) and not run.expired):
        # Delta can use any amount, so it comes last and gets the share that Ollivier left.
        budget = _DELTA_BUDGET * (max(effort.left / _OLLIVIER_BUDGET, 1 / 8) if ollivier else 1)
        if view is None:
            view = view_distances(replace(data, notes=()), run)
            notes += [f"For Gromov's delta: {note}" for note in view.notes]
        delta = measure_delta(view, Effort(run, budget), seed=seed)

    found = {"growth": growth, "forman": forman, "ollivier": ollivier, "delta": delta}
    notes += [note for result in found.values() if result for note in result.notes]
    if isinstance(data, Distances) and (growth or forman or ollivier):
        notes.insert(0, f"Ricci curvature and the growth score need a graph. {JOINED}")
    reason = "the time ran out" if hurried or run.expired else "it is slow on data of this size"
    notes += [
        f"Skipped {_TITLES[method]}, since {reason}. {measuring_call(method)} measures it."
        for method, result in found.items()
        if result is None
    ]
    return Survey(growth, ollivier, forman, delta, tuple(notes))
