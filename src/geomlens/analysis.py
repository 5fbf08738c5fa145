"""`analyze`: check, audit, diagnose and embed in one call."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from geomlens.core.data import Data, Distances, Graph, Points, entries_of, name_index
from geomlens.core.errors import warned
from geomlens.core.options import call
from geomlens.core.provenance import Provenance, provenance_of_call
from geomlens.core.result import Result, sentences_of
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import in_words
from geomlens.curvature.delta.measure import GromovDelta
from geomlens.curvature.growth.score import GrowthScore
from geomlens.curvature.ricci.measures import RicciCurvature
from geomlens.diagnosis.diagnose import diagnose_view, view_growth
from geomlens.diagnosis.inspection import Inspection, inspect_data
from geomlens.diagnosis.result import Diagnosis
from geomlens.diagnosis.survey import Survey, survey_curvature
from geomlens.distances.footprints import verdict_bytes
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.quality import error_words
from geomlens.distances.view import DistanceView, view_distances
from geomlens.embedding.embed import embed_data, embed_view
from geomlens.embedding.fit_distances import Goal
from geomlens.embedding.footprint import embedding_bytes
from geomlens.embedding.result import Embedding, with_input
from geomlens.io import Outputs, Source, Weights, add_data, load
from geomlens.nearness.repair import Repair, repair_pairs
from geomlens.outliers.audit import audit_data, no_time_note
from geomlens.outliers.listing import list_entries
from geomlens.outliers.result import Audit
from geomlens.outliers.search import least_search_seconds, search_bytes
from geomlens.outliers.view import set_aside_note, view_without
from geomlens.paths.all_distances import keeping_distances
from geomlens.ranges.straight import range_view, straight_fit
from geomlens.runtime.limits import fits, graph_bytes, refuse_unfit_on_threads
from geomlens.runtime.run import DaskClient, Run, Stage
from geomlens.solver.footprint import problem_bytes, refuse_large_problem
from geomlens.solver.pairs import Pairs
from geomlens.spaces.spaces import read_request
from geomlens.trees.effort import QUICK, method_for_given, tree_bytes
from geomlens.trees.fit import TreeFit, fit_view

SUMMARY, COORDINATES, SUSPECTS, REPAIRED, CHANGES, TREE, NODES, EDGES, REPORT = FILES = (
    "summary.json",
    "coordinates.csv",
    "suspects.csv",
    "repaired.csv",
    "changes.csv",
    "tree.nwk",
    "node_curvature.csv",
    "edge_curvature.csv",
    "report.html",
)
# Past these sizes one round of repair takes seconds. Unknown entries call for the slower oracle.
_MOST_REPAIRED_POINTS, _MOST_REPAIRED_WITH_UNKNOWNS = 3000, 1000
# In visits to a row: about half a minute.
_REPAIR_BUDGET = 1e10
# The least that a tree takes.
_TREE_SECONDS_PER_POINT = 1e-5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Analysis(Result):
    """The result of each stage of `analyze`.

    Attributes
    ----------
    inspection, diagnosis, embedding
        As `inspect`, `diagnose` and `embed` give them.
    audit
        The wrong entries. None for points, for a graph that is a metric, or if it was skipped.
    repair
        The nearest metric, which no other stage uses. None for a metric, or if it was skipped.
    tree
        None unless the data is hyperbolic, or may be and fits that space best.
    growth, ollivier, forman, delta
        The measures of local curvature. Each is None where it would have been slow.
    stopped_by
        What ended the first stage that did not finish, or "memory" if the audit or the tree did not
        fit. Stages that were skipped for the input's size are only in the `notes`.
    """

    inspection: Inspection
    audit: Audit | None = None
    repair: Repair | None
    diagnosis: Diagnosis
    embedding: Embedding
    tree: TreeFit | None = None
    growth: GrowthScore | None = None
    ollivier: RicciCurvature | None = None
    forman: RicciCurvature | None = None
    delta: GromovDelta | None = None
    _provenance: Provenance

    def save(
        self, folder: str | os.PathLike[str], *, raw_names: bool = False, color: Any = None
    ) -> None:
        """Write report.html, summary.json, coordinates.csv and the other data files that apply.

        Either every data file is written or none is. The report follows them, so that a fault in
        it does not cost the result.

        Parameters
        ----------
        folder
            It is made if it does not exist.
        raw_names
            As in `write`.
        color
            As in `plot`.
        """
        from geomlens.report.saving import save_page

        folder, written = Path(folder), _files_of(self)
        with Outputs(raw_names=raw_names) as outputs:
            outputs.json({**self.to_dict(), "files": written}, folder / SUMMARY)
            outputs.table(self.embedding.to_frame(), folder / COORDINATES, index=True)
            if self.audit:
                outputs.table(self.audit.suspects, folder / SUSPECTS, index=False)
            if self.repair:
                add_data(outputs, self.repair.distances, folder / REPAIRED)
                outputs.table(self.repair.changes, folder / CHANGES, index=False)
            if self.tree:
                add_data(outputs, self.tree.tree, folder / TREE)
            if self.forman:
                nodes, edges = self._local_curvature(self.forman)
                outputs.table(nodes, folder / NODES, index=True)
                outputs.table(edges, folder / EDGES, index=False)
        for note in dict.fromkeys(outputs.notes):
            warned(note)
        if failure := save_page(self, self._provenance, color, folder / REPORT):
            warned(failure)
        if stale := leftovers(self, folder):
            warned(stale)

    def _local_curvature(self, forman: RicciCurvature) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The measures side by side, for nodes and for edges."""
        nodes = pd.DataFrame(index=name_index(forman.names))
        edges = forman.edges[["source", "target"]]
        for ricci in filter(None, (self.ollivier, forman)):
            nodes[ricci.method] = ricci.nodes.to_numpy()
            edges = edges.assign(**{ricci.method: ricci.edges["curvature"]})
        if self.growth:
            nodes = nodes.join(self.growth.nodes.rename(columns={"class": "growth"}))
        return nodes, edges

    def __str__(self) -> str:
        checks: list[object] = [self.inspection, self.audit]
        if self.audit and (len(self.audit.suspects) or self.audit.suspect_points):
            checks.reverse()
        if self.repair and self.audit:
            checks.append(f"{sentences_of(self.repair)[0]} No fit uses the repaired distances.")
        else:
            checks.append(self.repair)
        measures = [self.ollivier or self.forman, self.delta]
        if self.diagnosis.evidence == "none":
            # A radius, a tree or a delta would read as a finding.
            error = error_words(self.embedding)
            placed = f"The coordinates place the points in {self.embedding.space}, {error}."
            stages = [self.diagnosis, *checks, _first_lines(measures[:1]), placed]
        else:
            stages = [*checks, self.diagnosis, _first_lines(measures), self.embedding, self.tree]
        return "\n\n".join(str(stage) for stage in stages if stage)

    def _sentences(self) -> list[str]:
        return sentences_of(self.diagnosis)


def _first_lines(results: Iterable[Result | None]) -> str:
    return "\n".join(sentences_of(result)[0] for result in results if result)


def provenance_of(analysis: Analysis) -> Provenance:
    return analysis._provenance


def _files_of(analysis: Analysis) -> list[str]:
    files = [REPORT, SUMMARY, COORDINATES] + [SUSPECTS] * bool(analysis.audit)
    files += [REPAIRED, CHANGES] * bool(analysis.repair) + [TREE] * bool(analysis.tree)
    return files + [NODES, EDGES] * bool(analysis.forman)


def leftovers(analysis: Analysis, folder: Path) -> str | None:
    """A note on the files in the folder that saving this analysis does not replace."""
    written = _files_of(analysis)
    stale = [name for name in FILES if name not in written and (folder / name).exists()]
    return f"{folder} still holds {' and '.join(stale)} from an earlier run." if stale else None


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
                view = range_view(given, run) or view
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
    lacked_memory = (audit is None and audit_notes) or tree_notes
    for stage in (inspection, audit, repair, diagnosis, survey, embedding, tree):
        notes += stage.notes if stage else ()
    stops = (stage.stopped_by for stage in (audit, repair, diagnosis, embedding, tree) if stage)
    return Analysis(
        names=embedding.names,
        notes=tuple(dict.fromkeys(notes)),
        stopped_by=run.stopped_by or next(filter(None, stops), "memory" if lacked_memory else None),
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
    if run.affords(least_search_seconds(resolved)) < 1:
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
    if run.affords(_TREE_SECONDS_PER_POINT * len(view)) < 1:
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
