"""`analyze`: check, repair, diagnose and embed in one call."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Distances, Graph, attributes_of, name_index
from geomlens.core.errors import warned, whole_number
from geomlens.core.options import call
from geomlens.core.provenance import Provenance, provenance_of_call
from geomlens.core.result import Result
from geomlens.core.wording import counted, in_words
from geomlens.curvature.delta.measure import GromovDelta
from geomlens.curvature.growth.score import GrowthScore
from geomlens.curvature.ricci.measures import RicciCurvature
from geomlens.diagnosis.diagnose import diagnose_view
from geomlens.diagnosis.inspection import Inspection, inspect_data
from geomlens.diagnosis.result import Diagnosis
from geomlens.diagnosis.survey import survey_curvature
from geomlens.distances.footprints import verdict_bytes
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.view import DistanceView, view_distances
from geomlens.embedding.embed import embed_view
from geomlens.embedding.footprint import embedding_bytes
from geomlens.embedding.result import Embedding
from geomlens.io import Outputs, Source, load
from geomlens.nearness.repair import Repair, repair_pairs
from geomlens.runtime.limits import fits, graph_bytes, refuse_unfit_on_threads
from geomlens.runtime.run import DaskClient, Run
from geomlens.solver.footprint import refuse_large_problem
from geomlens.solver.pairs import Pairs
from geomlens.trees.fit import TreeFit, fit_view
from geomlens.trees.search import BRIEF, fit_bytes

SUMMARY, COORDINATES, REPAIRED, CHANGES, TREE, NODES, EDGES, REPORT = FILES = (
    "summary.json",
    "coordinates.csv",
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
_TYPO_SHARE = 0.1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Analysis(Result):
    """The result of each stage.

    `repair` is None where none was needed, or it was skipped. Only hyperbolic data gets a `tree`.
    Each of the four curvature measures is None where it would have been slow.
    """

    inspection: Inspection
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

        Either every file is written or none is. `raw_names` is as in `write`, and `color` as in
        `plot`.
        """
        from geomlens.report.document import analysis_page

        folder = Path(folder)
        written = [REPORT, SUMMARY, COORDINATES]
        written += [REPAIRED, CHANGES] * bool(self.repair) + [TREE] * bool(self.tree)
        written += [NODES, EDGES] * bool(self.forman)
        with Outputs(raw_names=raw_names) as outputs:
            with outputs.open(folder / REPORT) as stream:
                stream.write(analysis_page(self, color, folder))
            outputs.json({**self.to_dict(), "files": written}, folder / SUMMARY)
            outputs.table(self.embedding.to_frame(), folder / COORDINATES, index=True)
            if self.repair:
                outputs.data(self.repair.distances, folder / REPAIRED)
                outputs.table(self.repair.changes, folder / CHANGES, index=False)
            if self.tree:
                outputs.data(self.tree.tree, folder / TREE)
            if self.forman:
                nodes, edges = self._local_curvature(self.forman)
                outputs.table(nodes, folder / NODES, index=True)
                outputs.table(edges, folder / EDGES, index=False)
        for note in dict.fromkeys(outputs.notes):
            warned(note)
        if stale := [name for name in FILES if name not in written and (folder / name).exists()]:
            warned(f"{folder} still holds {' and '.join(stale)} from an earlier run.")

    def plot(self, *, color: Any = None) -> Any:
        """The report's picture of the embedding, as a Plotly figure. See `Embedding.plot`."""
        from geomlens.report.sections import analysis_maps, plotly_figure

        return plotly_figure(analysis_maps(self, color)[0][0])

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
        measures = filter(None, (self.ollivier or self.forman, self.delta))
        local = "\n".join(str(measure).splitlines()[0] for measure in measures)
        stages = (self.inspection, self.repair, self.diagnosis, local, self.embedding, self.tree)
        return "\n\n".join(str(stage) for stage in stages if stage)

    def __repr__(self) -> str:
        return f"<Analysis: {str(self.diagnosis).splitlines()[0]}>"


def provenance_of(analysis: Analysis) -> Provenance:
    return analysis._provenance


def analyze(
    data: Source,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Analysis:
    """Check the data, repair it if it is no metric, find its geometry, and embed it there.

    The repair has p = 1, which finds typos. Local curvature is measured too, and hyperbolic data
    gets a tree. The work is cut to the input's size, and the result's `notes` say what was
    sampled or skipped.

    Args:
        data: A path, or anything that `read` takes.
        seed: The same seed gives the same result on any number of threads.
        time_limit: Seconds that the stages share. Each then gives its best result so far.
        threads: The default is every core.
        progress: Whether to show progress on standard error.
        client: A Dask client, or the address of a scheduler, whose workers share the work.
    """
    seed = whole_number("seed", seed, least=0)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        source, data = data, load(data)
        resolved = resolve_points(data, run)
        # Each stage keeps its own notes, and the whole gets them once.
        notes, resolved = resolved.notes, replace(resolved, notes=())
        inspection = inspect_data(data, resolved, run, sampled=True)
        repair = None
        if not inspection.is_metric:
            if reason := _reason_to_skip_repair(resolved, inspection):
                notes += (warned(reason),)
            else:
                refuse_large_problem(resolved)
                with run.share_of_time(0.5):
                    repair = repair_pairs(
                        Pairs(resolved), run, p=1.0, tol=1e-3, budget=_REPAIR_BUDGET
                    )
                resolved, left_unfitted = _to_fit(resolved, repair)
                notes += left_unfitted
        view = view_distances(resolved, run)
        _refuse_large(view, 2, run)
        with run.share_of_time(0.4):
            diagnosis = diagnose_view(view, run, seed=seed, given=data)
        _refuse_large(view, diagnosis.dimension, run)
        with run.share_of_time(0.2):
            survey = survey_curvature(resolved, run, seed=seed, view=view)
        tree = None
        if diagnosis.geometry == "hyperbolic":
            if fits(size := fit_bytes(view.data, "best", BRIEF, run.threads)):
                with run.share_of_time(0.3):
                    tree = fit_view(view, run, seed=seed, effort=BRIEF)
            else:
                notes += (f"Skipped the tree, which needs about {in_words(size)} of memory.",)
        with run.share_of_time(1.0):
            embedding = embed_view(view, run, space=diagnosis.space, seed=seed)
    for stage in (inspection, repair, diagnosis, survey, embedding, tree):
        notes += stage.notes if stage else ()
    return Analysis(
        names=view.names,
        left_out=view.left_out,
        notes=tuple(dict.fromkeys(notes)),
        stopped_by=run.stopped_by or (repair.stopped_by if repair else None),
        inspection=inspection,
        repair=repair,
        diagnosis=diagnosis,
        embedding=replace(embedding, _attributes=attributes_of(data)),
        tree=tree,
        growth=survey.growth,
        ollivier=survey.ollivier,
        forman=survey.forman,
        delta=survey.delta,
        _provenance=provenance_of_call("analyze", source, data, seed=seed, time_limit=time_limit),
    )


def _refuse_large(view: DistanceView, dim: int, run: Run) -> None:
    """The embedding comes last and takes the most, so its memory is asked for first."""

    def size(threads: int) -> float:
        # The curvature of each edge and node is kept meanwhile.
        return embedding_bytes(view, dim, threads) + graph_bytes(view.data, 100, 50)

    refuse_unfit_on_threads(
        size,
        run.threads,
        f"Analyzing {len(view):,} points",
        (f"{call('diagnose')} finds the geometry alone.", verdict_bytes(view.data, run.threads)),
    )


def _reason_to_skip_repair(data: Graph | Distances, inspection: Inspection) -> str | None:
    complete = inspection.edges == len(data) * (len(data) - 1) // 2
    most = _MOST_REPAIRED_POINTS if complete else _MOST_REPAIRED_WITH_UNKNOWNS
    if isinstance(data, Graph) or len(data) <= most:
        return None
    return (
        f"The repair was skipped, since it is slow past {most:,} points: the distances are used as "
        f"they are. Run {call('repair')} first to mend them."
    )


def _to_fit(data: Graph | Distances, repair: Repair) -> tuple[Graph | Distances, tuple[str, ...]]:
    """The repaired data without the entries whose true value is not known, and a note."""
    if isinstance(data, Graph) or isinstance(repair.distances, Graph):
        return repair.distances, ()
    matrix = np.where(np.isnan(data.matrix), np.nan, repair.distances.matrix)
    # A repaired typo is consistent but still wrong, and would pass for another dimension.
    typos = np.abs(matrix - data.matrix) > _TYPO_SHARE * matrix
    count = int(typos.sum()) // 2
    if not 0 < count <= len(data) / 4 or len(data) > _MOST_REPAIRED_WITH_UNKNOWNS:
        return replace(data, matrix=matrix), ()
    note = f"The fits leave out the {counted(count, 'distance')} that changed by over a tenth."
    return replace(data, matrix=np.where(typos, np.nan, matrix)), (note,)
