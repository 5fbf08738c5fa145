"""`analyze`: check, audit, diagnose and embed in one call."""

from dataclasses import replace
from functools import partial

from geomlens.analysis.result import Analysis
from geomlens.core.data import Data, Distances, Graph, Points, entries_of
from geomlens.core.errors import warned
from geomlens.core.options import call
from geomlens.core.provenance import provenance_of_call
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import in_words
from geomlens.curvature.growth.score import GrowthScore
from geomlens.diagnosis.diagnose import diagnose_view, view_growth
from geomlens.diagnosis.inspection import Inspection, inspect_data
from geomlens.diagnosis.result import Diagnosis
from geomlens.diagnosis.survey import Survey, survey_curvature
from geomlens.distances.footprints import verdict_bytes
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.view import DistanceView, view_distances
from geomlens.embedding.embed import embed_data, embed_view
from geomlens.embedding.fit_distances import Goal
from geomlens.embedding.footprint import embedding_bytes
from geomlens.embedding.result import Embedding, with_input
from geomlens.io import Source, Weights, load
from geomlens.nearness.repair import Repair, repair_pairs
from geomlens.outliers.audit import audit_data, no_time_note
from geomlens.outliers.listing import list_entries
from geomlens.outliers.result import Audit
from geomlens.outliers.search import least_search_seconds, search_bytes
from geomlens.outliers.view import set_aside_note, view_without
from geomlens.paths.all_distances import keeping_distances
from geomlens.ranges.straight import range_view, route_notes, straight_fit
from geomlens.runtime.limits import fits, graph_bytes, refuse_unfit_on_threads
from geomlens.runtime.run import DaskClient, Run, Stage
from geomlens.solver.footprint import problem_bytes, refuse_large_problem
from geomlens.solver.pairs import Pairs
from geomlens.spaces.spaces import read_request
from geomlens.trees.effort import QUICK, method_for_given, tree_bytes
from geomlens.trees.fit import TreeFit, fit_view

# Past these sizes one round of repair takes seconds. Unknown entries call for the slower oracle.
_MOST_REPAIRED_POINTS, _MOST_REPAIRED_WITH_UNKNOWNS = 3000, 1000
# In visits to a row: about half a minute.
_REPAIR_BUDGET = 1e10
# The least that a tree takes.
_TREE_SECONDS_PER_POINT = 1e-5


def analyze(
    data: Source,
    *,
    weights: Weights | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Analysis:
    """Check the data, name its wrong entries, find its geometry, and embed it there.

    The verdict, the embedding and the tree use the given distances less the suspects of `audit`.
    Data that is no metric is also repaired, with p = 1, for those who need one. Local curvature is
    measured too, and hyperbolic data gets a tree. The work is cut to the input's size, and the
    result's `notes` say what was sampled or skipped.

    Parameters
    ----------
    data
        A path, or anything that `read` takes.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds that the stages share. Each then gives its best result so far.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.
    client
        A Dask client, or the address of a scheduler, whose workers share the work.

    Returns
    -------
    Analysis
        The result of each stage. Its `save` writes the report and the data files.
    """
    seed = whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        source, data = data, load(data, weights=weights)
        resolved = resolve_points(data, run)
        # Each stage keeps its own notes, and the whole gets them once.
        notes, resolved = resolved.notes, replace(resolved, notes=())
        inspection = inspect_data(data, resolved, run, sampled=True)
        with run.share_of_time(0.3):
            audit, clean, view, audit_notes = _audited(data, resolved, inspection, run)
            routes = view
            if not isinstance(data, Points):
                given = view if clean is resolved else view_distances(resolved, run)
                with run.share_of_time():
                    ranges = range_view(given, run)
                    notes += () if ranges else route_notes(run)
                view = ranges or view
        _refuse_large(view, 2, run)
        with keeping_distances(None if view.has_gaps else view.paths, run):
            with run.share_of_time(0.05):
                growth = view_growth(view, run, seed)
            whole = routes if clean is resolved else None
            stages: list[Stage] = [
                (0.4, partial(_repaired, resolved, inspection)),
                (0.4, partial(diagnose_view, view, seed=seed, given=data, growth=growth)),
                (0.2, partial(_surveyed, clean, whole, growth, seed)),
            ]
            size = 2 * _peak_bytes(view, 2, run.threads)
            size += 0 if inspection.is_metric else problem_bytes(resolved)
            (repair, repair_notes), diagnosis, survey = run.together(stages, size)
            _refuse_large(view, diagnosis.dimension, run)
            stages = [
                (0.3, partial(_tree, view, diagnosis, method_for_given(data, "auto"), seed)),
                (1.0, partial(_embedded, resolved, view, diagnosis, seed)),
            ]
            size = _peak_bytes(view, diagnosis.dimension, run.threads) + _tree_bytes(view, run)
            (tree, tree_notes), embedding = run.together(stages, size)
    notes += audit_notes + repair_notes + tree_notes
    # What skips the audit or the tree is time or memory, and the run knows of the time.
    skipped = (audit is None and audit_notes) or tree_notes
    for stage in (inspection, audit, repair, diagnosis, survey, embedding, tree):
        notes += stage.notes if stage else ()
    stops = (stage.stopped_by for stage in (audit, repair, diagnosis, embedding, tree) if stage)
    return Analysis(
        names=embedding.names,
        notes=tuple(dict.fromkeys(notes)),
        stopped_by=run.stopped_by or next(filter(None, stops), "memory" if skipped else None),
        inspection=inspection,
        audit=audit,
        repair=repair,
        diagnosis=diagnosis,
        embedding=with_input(embedding, data),
        tree=tree,
        growth=survey.growth,
        ollivier=survey.ollivier,
        forman=survey.forman,
        delta=survey.delta,
        _provenance=provenance_of_call("analyze", source, data, seed=seed, time_limit=time_limit),
    )


def _peak_bytes(view: DistanceView, dim: int, threads: int) -> float:
    """The embedding takes the most, and the curvature of each edge and node is kept meanwhile."""
    return embedding_bytes(view, dim, threads) + graph_bytes(view.data, 100, 50)


def _refuse_large(view: DistanceView, dim: int, run: Run) -> None:
    refuse_unfit_on_threads(
        partial(_peak_bytes, view, dim),
        run.threads,
        f"Analyzing {len(view):,} points",
        (f"{call('diagnose')} finds the geometry alone.", verdict_bytes(view.data, run.threads)),
    )


def _audited(
    data: Data, resolved: Graph | Distances, inspection: Inspection, run: Run
) -> tuple[Audit | None, Graph | Distances, DistanceView, tuple[str, ...]]:
    """The audit, the data with its estimates for the suspects, a view without them, and notes."""
    is_skipped = isinstance(data, Points) or not entries_of(resolved).size
    if not is_skipped and isinstance(resolved, Graph) and inspection.is_metric:
        is_skipped = not (len(list_entries(resolved).repeats) or straight_fit(resolved, run))
    if is_skipped:
        return None, resolved, view_distances(resolved, run), ()
    if not fits(size := search_bytes(resolved)):
        note = warned(f"Skipped the audit, which needs about {in_words(size)} of memory.")
        return None, resolved, view_distances(resolved, run), (note,)
    if run.lacks_time_for(least_search_seconds(resolved)):
        return None, resolved, view_distances(resolved, run), (no_time_note(resolved, run),)
    audit, found = audit_data(resolved, run)
    if audit.suspects.empty and not audit.suspect_points:
        return audit, resolved, view_distances(resolved, run), ()
    view, guessed = view_without(resolved, found, run)
    # Parallel roads are listed as inconsistent, and stay in the graph.
    is_same = isinstance(guessed, Graph) and (entries_of(guessed) == entries_of(resolved)).all()
    return audit, guessed, view, () if is_same else (set_aside_note(found),)


def _repaired(
    data: Graph | Distances, inspection: Inspection, run: Run
) -> tuple[Repair | None, tuple[str, ...]]:
    if inspection.is_metric:
        return None, ()
    complete = inspection.edges == len(data) * (len(data) - 1) // 2
    most = _MOST_REPAIRED_POINTS if complete else _MOST_REPAIRED_WITH_UNKNOWNS
    if isinstance(data, Distances) and len(data) > most:
        note = f"The repair was skipped, since it is slow past {most:,} points."
        return None, (warned(f"{note} If you need a true metric, run {call('repair')}."),)
    refuse_large_problem(data)
    # A repair takes at least the shortest paths that the check had no time for.
    if not inspection.stopped_by:
        repair = repair_pairs(Pairs(data), run, p=1.0, tol=1e-3, budget=_REPAIR_BUDGET)
        if not repair.rough:
            return repair, ()
    note = f"There was no time for a repair. If you need a true metric, run {call('repair')}."
    return None, (warned(note),)


def _surveyed(
    clean: Graph | Distances, view: DistanceView | None, growth: GrowthScore, seed: int, run: Run
) -> Survey:
    """These measures cannot leave an entry out, so in the `clean` data they get its estimate."""
    view = view or view_distances(clean, run)
    return survey_curvature(clean, run, seed=seed, view=view, growth=growth)


def _tree_bytes(view: DistanceView, run: Run) -> float:
    return tree_bytes(view.data, "auto", QUICK, run.threads)


def _tree(
    view: DistanceView, diagnosis: Diagnosis, method: str, seed: int, run: Run
) -> tuple[TreeFit | None, tuple[str, ...]]:
    if "hyperbolic" not in diagnosis.compatible or not diagnosis.space.startswith("H"):
        return None, ()
    if run.lacks_time_for(_TREE_SECONDS_PER_POINT * len(view)):
        return None, ("There was no time for the tree.",)
    if not fits(size := _tree_bytes(view, run)):
        return None, (f"Skipped the tree, which needs about {in_words(size)} of memory.",)
    return fit_view(view, run, seed=seed, method=method, effort=QUICK), ()


def _embedded(
    data: Graph | Distances, view: DistanceView, diagnosis: Diagnosis, seed: int, run: Run
) -> Embedding:
    goal = Goal(read_request(diagnosis.space, None))
    if not view.left_out:
        return embed_view(view, goal, seed, run)
    if diagnosis.evidence != "strong":
        # The verdict's space may suit only the largest component.
        goal = Goal(read_request("auto", diagnosis.dimension))
    return embed_data(data, goal, seed, run)
