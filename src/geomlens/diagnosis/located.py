"""The verdict on sparse ranges, which have been located in a flat space already."""

import numpy as np
import pandas as pd

from geomlens.curvature.growth.score import GrowthScore
from geomlens.diagnosis.result import Diagnosis
from geomlens.ranges.straight import RangeView
from geomlens.runtime.run import Run

# Flatness is shown if the ranges could have told a curvature of this size over the layout.
_TELLING_CURVATURE = 0.5


def diagnose_ranges(view: RangeView, run: Run, growth: GrowthScore) -> Diagnosis:
    """Its errors are those of the ranges, since the view's distances are flat by their making."""
    fit = view.fit
    dim = fit.positions.shape[1]
    estimate, error = fit.curvature
    is_strong = not run.stopped_by and (dim == 1 or 2 * error < _TELLING_CURVATURE)
    low, high = (estimate + np.array([-2, 2]) * error) / fit.positions.var(axis=0).sum()
    bounds = (0.0, 0.0) if dim == 1 else (min(float(low), 0.0), max(float(high), 0.0))
    best = {"space": f"E{dim}", "dimension": dim, "curvature": 0.0, "distortion": view.distortion}
    return Diagnosis(
        names=view.names,
        left_out=view.left_out,
        notes=view.notes,
        stopped_by=run.stopped_by,
        geometry="euclidean" if is_strong else None,
        compatible=("euclidean",) if is_strong else ("euclidean", "spherical", "hyperbolic"),
        evidence="strong" if is_strong else "weak",
        reason=None if is_strong else "stopped" if run.stopped_by else "flat",
        agreement=1.0,
        curvature=0.0 if is_strong else None,
        curvature_range=bounds if is_strong else None,
        dimension=dim,
        dimension_range=(dim, dim) if is_strong else None,
        space=f"E{dim}",
        curvatures=(0.0,),
        fits=pd.DataFrame([best]),
        held_out_distortion=fit.held_out_distortion,
        measured_against=view.basis,
        growth=growth,
    )
