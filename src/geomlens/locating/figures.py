"""Positions that were fitted to measured ranges, as an `Embedding`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Names, name_index
from geomlens.ranges.fit import RangeFit
from geomlens.ranges.network import Network

_WORST = 20


def located_fields(names: Names, network: Network, fit: RangeFit) -> dict[str, Any]:
    """Its figures are those of the ranges that are not wrong.

    It has no neighbor score, since nothing says that the pairs with a range are the nearest.
    """
    network = network.rows(~fit.wrong & (network.lengths > 0))
    index = name_index(names)
    fitted = network.fitted(fit.positions)
    ratios = fitted / network.lengths
    errors = np.abs(ratios - 1)
    worst = pd.Series(errors).nlargest(_WORST).index.to_numpy()
    by_point = network.at_points(errors) / np.maximum(network.degrees, 1)
    pairs = {
        "source": index[network.first[worst]],
        "target": index[network.second[worst]],
        "distance": network.lengths[worst],
        "embedded": fitted[worst],
        "relative_error": errors[worst],
    }
    return {
        "names": names,
        "space": f"E{fit.positions.shape[1]}",
        "coordinates": fit.positions,
        "curvatures": (0.0,),
        "components": fit.components if fit.components.any() else None,
        "distortion": float(errors.mean()),
        "mean_average_precision": math.nan,
        "additive_distortion": float(np.abs(fitted - network.lengths).max()),
        "multiplicative_distortion": float(ratios.max()) / max(float(ratios.min()), 1e-300),
        "worst_pairs": pd.DataFrame(pairs),
        "worst_nodes": pd.DataFrame({"distortion": by_point}, index).nlargest(_WORST, "distortion"),
    }
