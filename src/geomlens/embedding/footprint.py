"""The memory that an embedding takes, and the options that would take less."""

from geomlens.core.options import option
from geomlens.distances.footprints import paths_bytes, quality_bytes
from geomlens.distances.neighbors import joining_bytes
from geomlens.distances.view import DistanceView
from geomlens.embedding.keep_order import ORDER_ENTRIES
from geomlens.embedding.pivots import LANDMARKS, TABLE_ENTRIES
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import Run


def refuse_large_embedding(
    view: DistanceView, dim: int, preserve: str, run: Run, *, weighted: bool = False
) -> None:
    def size(dim: int = dim, preserve: str = preserve, threads: int = run.threads) -> float:
        return embedding_bytes(view, dim, threads, preserve, weighted)

    refuse_unfit_on_threads(
        lambda threads: size(threads=threads),
        run.threads,
        f"Embedding {len(view):,} points in {dim:,} dimensions",
        *((f"Embed in {fewer} dimensions.", size(dim=fewer)) for fewer in (100, 10, 2)),
        *[(f"Give {option('preserve', 'neighbors')}.", size(preserve="neighbors"))]
        * (not weighted),
    )


def embedding_bytes(
    view: DistanceView, dim: int, threads: int, preserve: str = "distances", weighted: bool = False
) -> float:
    data, points = view.data, len(view)
    # With unknown entries or weights, every point is a pivot.
    if weighted or view.has_gaps:
        pivots = points
    else:
        pivots = min(max(TABLE_ENTRIES // points * (preserve != "neighbors"), LANDMARKS), points)
    table = (14 if weighted else 4) * pivots * points
    measuring = 24 * min(max(2**22, 16 * points), pivots * points)
    moving = points * (64 * (dim + 1) + 900)
    joining = joining_bytes(data, threads) * (preserve == "balanced")
    landmarks = min(points, 500) * (300 * dim + 100 * min(points, 500))
    fitting = table + max(measuring, moving, joining)
    if preserve == "order":
        fitting = max(fitting, 130 * min(ORDER_ENTRIES, points**2) + 12 * points**2 * view.has_gaps)
    return paths_bytes(data) + max(landmarks, fitting, moving + quality_bytes(data, threads))
