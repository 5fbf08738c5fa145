"""The result of `analyze`, and the files that it is saved as."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from geomlens.core.data import name_index
from geomlens.core.errors import warned
from geomlens.core.provenance import Provenance
from geomlens.core.result import Result, sentences_of
from geomlens.curvature.delta.measure import GromovDelta
from geomlens.curvature.growth.score import GrowthScore
from geomlens.curvature.ricci.measures import RicciCurvature
from geomlens.diagnosis.inspection import Inspection
from geomlens.diagnosis.result import Diagnosis
from geomlens.distances.quality import error_words
from geomlens.embedding.result import Embedding
from geomlens.io import Outputs, add_data
from geomlens.nearness.repair import Repair
from geomlens.outliers.result import Audit
from geomlens.trees.fit import TreeFit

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
