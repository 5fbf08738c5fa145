"""The options of `read`, checked once."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias, get_args

from geomlens.core.errors import InputError, check_choice, whole_number
from geomlens.core.options import option, reading_option
from geomlens.core.rows import Meaning
from geomlens.distances.compositions import COMPOSITIONS
from geomlens.distances.metrics import GREAT_CIRCLE, scipy_name

Kind: TypeAlias = Literal["graph", "distances", "points", "tree"]
Weights: TypeAlias = Meaning
#: What the calling function takes edge values for:
#:   lengths  Undeclared values are lengths. A value for every pair makes distances, and so does
#:            any square table with a zero diagonal.
#:   weights  As lengths, from a column titled weight if there is one.
#:   scores   Evidence for or against a pair, or probabilities if there is a `threshold`.
#:   marks    +1 and -1, from a column that holds nothing else if there is one.
#:   links    Only to tell the pairs that are linked from those that are not.
#:   pairs    Nothing: the rows themselves are wanted.
Purpose: TypeAlias = Literal["lengths", "weights", "scores", "marks", "links", "pairs"]


#: A `Trial` takes the corner of a matrix that has over three times as many points.
TRIAL_POINTS = 300


@dataclass
class Trial:
    """Options are being tried for a message, so a sample of a large input will do."""

    is_cut: bool = False

    def cuts(self) -> bool:
        """Say that only a sample is read."""
        self.is_cut = True
        return True


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the caller said about the input. None means that they did not say."""

    kind: str | None = None
    format: str | None = None
    weights: Weights | None = None
    encoding: str | None = None
    neighbors: int | None = None
    metric: str | None = None
    header: bool | None = None
    source_column: Hashable = None
    target_column: Hashable = None
    value_column: Hashable = None
    key: str | None = None
    bipartite: bool | None = None
    transpose: bool | None = None
    exact_neighbors: bool = False
    purpose: Purpose | None = None
    #: Whether a tree was asked for. `kind` then says what to make one from.
    wants_tree: bool = False
    threshold: float | None = None
    #: The title of a column of a point table that holds labels, whatever it looks like.
    label_column: str | None = None
    trial: Trial | None = None

    @property
    def wants_pairs(self) -> bool:
        """Whether some option makes sense only for a graph or distances."""
        has_columns = self.source_column is not None or self.value_column is not None
        is_implied = self.declares_values or has_columns or bool(self.bipartite)
        return is_implied if self.kind is None else self.kind != "points"

    @property
    def needs_lengths(self) -> bool:
        return self.purpose in ("lengths", "weights")

    @property
    def declares_values(self) -> bool:
        """Whether `weights` asks for values to be used."""
        return self.weights not in (None, "ignore")

    @property
    def declares_lengths(self) -> bool:
        """Whether the caller said that the values are distances, whatever they look like."""
        return self.weights == "length" or (self.weights is None and self.kind == "distances")

    def __post_init__(self) -> None:
        for keyword, choices in (("kind", Kind), ("weights", Weights)):
            if (value := getattr(self, keyword)) is not None:
                check_choice(keyword, value, get_args(choices))
        if self.neighbors is not None:
            whole_number("neighbors", self.neighbors, least=0)
        if self.metric is not None and self.metric not in (GREAT_CIRCLE, *COMPOSITIONS):
            _check_metric(self.metric)
        if self.threshold is not None and not (
            isinstance(self.threshold, Real) and 0 < self.threshold < 1
        ):
            raise InputError(
                f"{option('threshold')} must be between 0 and 1, such as 0.5, not "
                f"{self.threshold!r}."
            )
        if (self.source_column is None) != (self.target_column is None):
            raise InputError(
                f"{reading_option('source_column')} and {reading_option('target_column')} go "
                "together. Give both."
            )
        for keyword in ("header", "transpose", "bipartite", "exact_neighbors"):
            if (value := getattr(self, keyword)) not in (None, True, False):
                raise InputError(f"{keyword} must be True, False or None, not {value!r}.")


def _check_metric(metric: str) -> None:
    from scipy.spatial.distance import cdist

    # cdist fits these two to the rows of each call, so blocks of rows would disagree.
    if str(metric).lower() in ("seuclidean", "se", "s", "mahalanobis", "mahal", "mah"):
        raise InputError(
            f"{reading_option('metric', metric)} is not supported. Scale the columns beforehand."
        )
    try:
        cdist([[1.0, 0.0]], [[0.0, 1.0]], scipy_name(str(metric)))  # type: ignore[call-overload]
    except ValueError:
        raise InputError(
            f"{reading_option('metric', metric)} is unknown. Give great-circle, hellinger, "
            "aitchison, or a name that SciPy's cdist knows, such as euclidean, cityblock, cosine, "
            "correlation or braycurtis."
        ) from None
