# mypy: disable-error-code="import-untyped, misc"
"""scikit-learn estimators for repair, embedding, correlation clustering and ITML.

Each keeps the whole answer of the function that it calls, with its bounds, in ``result_``.
"""

import hashlib
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.spatial.distance import pdist

import geomlens as gl
from geomlens.core.arrays import Floats
from geomlens.core.errors import check_choice
from geomlens.core.seeds import whole_seed
from geomlens.distances.metrics import scipy_name
from geomlens.embedding.new_rows import place_by_features, place_by_lengths
from geomlens.embedding.result import Preserve
from geomlens.io.interpret.options import Kind
from geomlens.runtime.limits import refuse_large_matrix

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        OneToOneFeatureMixin,
        TransformerMixin,
    )
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_is_fitted,
        check_non_negative,
        check_random_state,
        validate_data,
    )
except ImportError as error:
    raise ImportError(
        "geomlens.estimators needs scikit-learn 1.6 or newer. Run: pip install -U scikit-learn"
    ) from error

__all__ = ["ITML", "CorrelationClustering", "GeometricEmbedding", "MetricRepair"]

_PRECOMPUTED = "precomputed"


class MetricRepair(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The metric nearest to a square matrix of distances, in which NaN is an unknown entry.

    The parameters are those of `geomlens.repair`. After `fit`, `distances_` is the repaired matrix.
    """

    def __init__(
        self,
        *,
        p: float = 1,
        direction: str = "both",
        tol: float | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.p = p
        self.direction = direction
        self.tol = tol
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        X = _validated(self, X, ensure_all_finite="allow-nan")
        self.result_ = gl.repair(gl.read(_square(X), kind="distances"), **self.get_params())
        self.distances_ = np.asarray(self.result_.distances)
        self._fitted_rows = {_fingerprint(row): place for place, row in enumerate(X)}
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X).distances_.copy()

    def transform(self, X: Any) -> Floats:
        """Distances to the fitted points: repaired for those points, and as given for new ones."""
        check_is_fitted(self)
        rows: Floats = validate_data(
            self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan", copy=True
        )
        for row in rows:
            if (place := self._fitted_rows.get(_fingerprint(row))) is not None:
                row[:] = self.distances_[place]
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.allow_nan = True
        return tags


class GeometricEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Coordinates in a flat, spherical or hyperbolic space, by `geomlens.embed`.

    Parameters
    ----------
    space, dim, preserve, components, time_limit, threads
        As in `geomlens.embed`.
    metric, neighbors
        X holds points, which are measured by these as in `geomlens.read`. With "precomputed" it
        is a matrix of distances, or a sparse one of edge lengths.
    coordinates
        "model" gives the embedding's own coordinates, and "tangent" the flat features of
        `Embedding.to_tangent`, which suit a linear model as the next step. "model" gives a sphere
        or a hyperbolic space one column more, so name the `space` if the width must be fixed.
    random_state
        The seed. Whatever it is, a fitted estimator transforms the same rows alike.

    Attributes
    ----------
    embedding_
        A row for each row of X, which is NaN for a node that was left out.
    """

    # An estimator that an earlier release pickled has none of these.
    components: Any = None
    coordinates: str = "model"
    _seed: int = 0
    _fitted_points: Floats | None = None
    _fitted_rows: dict[bytes, int] | None = None

    def __init__(
        self,
        *,
        space: str = "auto",
        dim: int | None = None,
        preserve: Preserve = "distances",
        components: Literal["all", "largest"] = "all",
        coordinates: Literal["model", "tangent"] = "model",
        metric: str = "euclidean",
        neighbors: int | None = None,
        random_state: Any = 0,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.space = space
        self.dim = dim
        self.preserve = preserve
        self.components = components
        self.coordinates = coordinates
        self.metric = metric
        self.neighbors = neighbors
        self.random_state = random_state
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("coordinates", self.coordinates, ("model", "tangent"))
        if self.metric == _PRECOMPUTED:
            X = _validated(self, X, accept_sparse="csr", ensure_all_finite="allow-nan")
            check_non_negative(X, type(self).__name__)
            kind: Kind = "graph" if issparse(X) else "distances"
            data = gl.read(_square(X), kind=kind, weights="length")
        else:
            X = self._fitted_points = _validated(self, X, copy=True)
            data = gl.read(X, kind="points", metric=self.metric, neighbors=self.neighbors)
        fitting = {name: getattr(self, name) for name in ("space", "dim", "preserve")}
        running = _running(self)
        self._seed = running["seed"]
        self.result_ = gl.embed(data, components=self.components or "all", **fitting, **running)
        features = self._features(self.result_.coordinates)
        self._n_features_out = features.shape[1]
        self.embedding_ = np.full((X.shape[0], self._n_features_out), np.nan)
        self.embedding_[np.array(self.result_.names)] = features
        self._fitted_rows = {key: place for place, key in enumerate(_fingerprints(X))}
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Floats:
        """Place new points among the fitted ones, which do not move.

        Each is measured as those were: directly, or through its nearest `neighbors` among them.
        Its place does not depend on the other rows of X, unless links were preserved. A row with
        no distance to an embedded point is NaN, with a warning.

        Parameters
        ----------
        X
            Points, or with "precomputed" their distances or edge lengths to the fitted points.

        Returns
        -------
        numpy.ndarray
            A row for each row of X. A row that was fitted gets its row of `embedding_`.
        """
        check_is_fitted(self)
        given = self.metric == _PRECOMPUTED
        checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"} if given else {}
        X = validate_data(self, X, reset=False, dtype=np.float64, **checks)
        if given:
            check_non_negative(X, type(self).__name__)
        elif self._fitted_points is None:
            raise gl.InputError(
                "An earlier release fitted this estimator, and kept no points. Fit it again."
            )
        places = np.array([(self._fitted_rows or {}).get(key, -1) for key in _fingerprints(X)])
        rows: Floats = self.embedding_[places]
        if len(fresh := np.flatnonzero(places < 0)):
            running = {"seed": self._seed, "threads": self.threads}
            if self._fitted_points is None or given:
                placed = place_by_lengths(self.result_, X[fresh], **running)
            else:
                both = np.vstack([self._fitted_points, X[fresh]])
                points = gl.read(both, kind="points", metric=self.metric, neighbors=self.neighbors)
                assert isinstance(points, gl.Points)
                placed = place_by_features(self.result_, points, **running)
            rows[fresh] = self._features(placed)
        return rows

    def _features(self, points: Floats) -> Floats:
        return self.result_.to_tangent(points) if self.coordinates == "tangent" else points

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        given = tags.input_tags
        given.pairwise = given.sparse = self.metric == _PRECOMPUTED
        given.allow_nan = given.positive_only = given.pairwise
        return tags


class CorrelationClustering(ClusterMixin, BaseEstimator):
    """Clusters, as many as the scores call for, in `labels_`, by `geomlens.cluster`.

    X holds points, and a pair scores `cutoff` minus its distance under `metric`. The default
    cutoff is the mean distance. With "precomputed", X is a dense or sparse matrix of signed
    scores, or of probabilities if there is a `threshold`.
    """

    def __init__(
        self,
        *,
        metric: str = "euclidean",
        cutoff: float | None = None,
        missing: Literal["unknown", "negative"] | float | None = None,
        threshold: float | None = None,
        random_state: Any = 0,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.metric = metric
        self.cutoff = cutoff
        self.missing = missing
        self.threshold = threshold
        self.random_state = random_state
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        given = self.metric == _PRECOMPUTED
        for name in ("cutoff",) if given else ("missing", "threshold"):
            if getattr(self, name) is not None:
                raise gl.InputError(f"{name} does not go with metric={self.metric!r}.")
        if given:
            X = _validated(self, X, accept_sparse="csr", ensure_all_finite="allow-nan")
        signed = _square_scores(X) if given else self._scores(_validated(self, X))
        self.result_ = gl.cluster(
            signed, missing=self.missing, threshold=self.threshold, **_running(self)
        )
        self.labels_ = self.result_.labels.to_numpy(copy=True)
        return self

    def _scores(self, points: Floats) -> gl.SignedGraph:
        if not (self.cutoff is None or isinstance(self.cutoff, Real)):
            raise gl.InputError(f"cutoff must be a distance or None, not {self.cutoff!r}.")
        refuse_large_matrix(
            len(points), 'Give sparse scores, with metric="precomputed".', entry_bytes=18
        )
        distances = pdist(points, scipy_name(self.metric))  # type: ignore[call-overload]
        sources, targets = (ends.astype(np.int32) for ends in np.triu_indices(len(points), 1))
        scores = (distances.mean() if self.cutoff is None else self.cutoff) - distances
        names = tuple(range(len(points)))
        return gl.SignedGraph(names=names, sources=sources, targets=targets, scores=scores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        given = tags.input_tags
        given.pairwise = given.sparse = given.allow_nan = self.metric == _PRECOMPUTED
        return tags


class ITML(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A linear map under which each class lies close together, by `geomlens.learn_mahalanobis`.

    After `fit`, `matrix_` is the Mahalanobis matrix, and `transform` is ``X @ components_.T``.
    """

    def __init__(
        self,
        *,
        prior: Any = None,
        slack: float = 1.0,
        tol: float = 1e-3,
        random_state: Any = 0,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.prior = prior
        self.slack = slack
        self.tol = tol
        self.random_state = random_state
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _validated(self, X, y=y)
        check_classification_targets(y)
        self.result_ = gl.learn_mahalanobis(
            X, classes=y, prior=self.prior, slack=self.slack, tol=self.tol, **_running(self)
        )
        self.matrix_ = self.result_.matrix
        self.components_ = self.result_.transform(np.eye(X.shape[1])).T
        self._n_features_out = X.shape[1]
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        points: Floats = validate_data(self, X, reset=False, dtype=np.float64)
        return points @ self.components_.T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _validated(estimator: Any, X: Any, **checks: Any) -> Any:
    if isinstance(X, pd.DataFrame) and estimator.__sklearn_tags__().input_tags.pairwise:
        rows, columns = list(X.index), list(X.columns)
        if rows != columns and set(rows) == set(columns):
            raise gl.InputError("X has its columns in another order than its rows. Use X[X.index].")
    return validate_data(estimator, X, dtype=np.float64, ensure_min_samples=2, **checks)


def _square(X: Any) -> Any:
    if X.shape[0] != X.shape[1]:
        raise gl.InputError(
            f"X must be a square matrix over all pairs, and has {X.shape[0]:,} samples and "
            f"{X.shape[1]:,} feature(s)."
        )
    return X


def _square_scores(X: Any) -> Any:
    """Without a diagonal, a small dense matrix cannot pass for a list of pairs."""
    if issparse(_square(X)):
        return X
    return np.where(np.eye(len(X), dtype=np.bool_), 0.0, X)


def _fingerprint(row: Floats) -> bytes:
    return hashlib.blake2b(row.tobytes(), digest_size=16).digest()


def _fingerprints(X: Any) -> list[bytes]:
    if not issparse(X):
        return [_fingerprint(row) for row in X]
    X = cast("Any", X).sorted_indices()
    rows = (slice(*ends) for ends in pairwise(X.indptr))
    return [_fingerprint(np.append(X.indices[row], X.data[row])) for row in rows]


def _running(estimator: Any) -> dict[str, Any]:
    state = estimator.random_state
    if not isinstance(state, Integral | np.random.Generator):
        state = check_random_state(state).randint(2**31 - 1)
    return {
        "seed": whole_seed(state),
        "time_limit": estimator.time_limit,
        "threads": estimator.threads,
    }
