"""Find, repair and use the geometry of graphs, distance matrices and points.

Only the names in ``__all__`` are public. Each loads on first use, so that the command starts fast.
"""

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING

from geomlens.core.old_pickles import add_old_modules

if TYPE_CHECKING:
    from geomlens.analysis import Analysis, analyze
    from geomlens.clustering.cluster import Clustering, cluster
    from geomlens.clustering.jaccard import jaccard_signs
    from geomlens.core.data import Distances, Graph, Points
    from geomlens.core.errors import GeomlensWarning, InputError
    from geomlens.core.signed import SignedGraph
    from geomlens.curvature.delta.measure import GromovDelta, gromov_delta
    from geomlens.curvature.growth.regularize import Regularized, regularize
    from geomlens.curvature.growth.score import GrowthScore, growth_score
    from geomlens.curvature.ricci.measures import RicciCurvature, forman_ricci, ollivier_ricci
    from geomlens.diagnosis.diagnose import diagnose
    from geomlens.diagnosis.inspection import Inspection, inspect
    from geomlens.diagnosis.result import Diagnosis
    from geomlens.distances.tree import Tree
    from geomlens.embedding.embed import embed
    from geomlens.embedding.embed_tree import embed_tree
    from geomlens.embedding.result import Embedding
    from geomlens.embedding.stored import load_embedding
    from geomlens.io import read, write
    from geomlens.learning.from_pairs import LearnedMetric, learn_metric
    from geomlens.learning.mahalanobis import Mahalanobis, learn_mahalanobis
    from geomlens.links.predict import predict_links
    from geomlens.links.result import LinkPrediction
    from geomlens.nearness.repair import Repair, repair
    from geomlens.outliers.audit import audit
    from geomlens.outliers.result import Audit
    from geomlens.runtime.memory import memory_limit
    from geomlens.solver.objectives import Entropy, PowerSum, Separable, WeightedSquares
    from geomlens.solver.solve import Solution, solve
    from geomlens.trees.fit import TreeFit, fit_tree
    from geomlens.trees.nearest import HyperbolicMetric, nearest_hyperbolic

__version__ = "0.2.0"

_HOMES = {
    "Analysis": "analysis",
    "Audit": "outliers.result",
    "Clustering": "clustering.cluster",
    "Diagnosis": "diagnosis.result",
    "Distances": "core.data",
    "Embedding": "embedding.result",
    "Entropy": "solver.objectives",
    "GeomlensWarning": "core.errors",
    "Graph": "core.data",
    "GromovDelta": "curvature.delta.measure",
    "GrowthScore": "curvature.growth.score",
    "HyperbolicMetric": "trees.nearest",
    "InputError": "core.errors",
    "Inspection": "diagnosis.inspection",
    "LearnedMetric": "learning.from_pairs",
    "LinkPrediction": "links.result",
    "Mahalanobis": "learning.mahalanobis",
    "Points": "core.data",
    "PowerSum": "solver.objectives",
    "Regularized": "curvature.growth.regularize",
    "Repair": "nearness.repair",
    "RicciCurvature": "curvature.ricci.measures",
    "Separable": "solver.objectives",
    "SignedGraph": "core.signed",
    "Solution": "solver.solve",
    "Tree": "distances.tree",
    "TreeFit": "trees.fit",
    "WeightedSquares": "solver.objectives",
    "analyze": "analysis",
    "audit": "outliers.audit",
    "cluster": "clustering.cluster",
    "diagnose": "diagnosis.diagnose",
    "embed": "embedding.embed",
    "embed_tree": "embedding.embed_tree",
    "fit_tree": "trees.fit",
    "forman_ricci": "curvature.ricci.measures",
    "gromov_delta": "curvature.delta.measure",
    "growth_score": "curvature.growth.score",
    "inspect": "diagnosis.inspection",
    "jaccard_signs": "clustering.jaccard",
    "learn_mahalanobis": "learning.mahalanobis",
    "learn_metric": "learning.from_pairs",
    "load_embedding": "embedding.stored",
    "memory_limit": "runtime.memory",
    "nearest_hyperbolic": "trees.nearest",
    "ollivier_ricci": "curvature.ricci.measures",
    "predict_links": "links.predict",
    "read": "io",
    "regularize": "curvature.growth.regularize",
    "repair": "nearness.repair",
    "solve": "solver.solve",
    "write": "io",
}

__all__ = [
    "Analysis",
    "Audit",
    "Clustering",
    "Diagnosis",
    "Distances",
    "Embedding",
    "Entropy",
    "GeomlensWarning",
    "Graph",
    "GromovDelta",
    "GrowthScore",
    "HyperbolicMetric",
    "InputError",
    "Inspection",
    "LearnedMetric",
    "LinkPrediction",
    "Mahalanobis",
    "Points",
    "PowerSum",
    "Regularized",
    "Repair",
    "RicciCurvature",
    "Separable",
    "SignedGraph",
    "Solution",
    "Tree",
    "TreeFit",
    "WeightedSquares",
    "analyze",
    "audit",
    "cluster",
    "diagnose",
    "embed",
    "embed_tree",
    "fit_tree",
    "forman_ricci",
    "gromov_delta",
    "growth_score",
    "inspect",
    "jaccard_signs",
    "learn_mahalanobis",
    "learn_metric",
    "load_embedding",
    "memory_limit",
    "nearest_hyperbolic",
    "ollivier_ricci",
    "predict_links",
    "read",
    "regularize",
    "repair",
    "solve",
    "write",
]

add_old_modules()

# Threads that enter Numba's circular imports at different places can fail or wait forever.
_importing = RLock()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'geomlens' has no attribute {name!r}")
    with _importing:
        return getattr(import_module(f"geomlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
