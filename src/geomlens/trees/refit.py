"""The best non-negative edge lengths for a tree's topology."""

import math

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.distances.tree_paths import Branches, walk_of
from geomlens.runtime.run import Run
from geomlens.trees.losses import SQUARED, Targets


def refitted(
    tree: Branches, targets: Targets, softness: float, steps: int, run: Run, shortest: float = 0.0
) -> Branches:
    """Descend on the loss for at most this many steps. The tree has the binary shape.

    Edges below `shortest` become zero and stay so, and the others stay above it.
    """
    tree = Branches(tree.parents, np.where(tree.lengths < shortest, 0.0, tree.lengths))
    walk = walk_of(tree)
    first_loss = targets.slopes(walk, softness, run).loss
    if first_loss <= 0 or run.expired:
        return tree
    # In these units every edge is equally stiff, and the loss starts at 1 on any data.
    stiffness = targets.stiffness(walk, softness, run) / (1 if softness == SQUARED else softness)
    reach = np.sqrt(first_loss / np.where(stiffness > 0, stiffness, stiffness.max()))
    is_free = walk.lengths >= shortest

    def loss_and_slopes(scaled: Floats) -> tuple[float, Floats]:
        loss, slopes = targets.slopes(walk._replace(lengths=scaled * reach), softness, run)
        return loss / first_loss, slopes * reach / first_loss

    def check_clock(intermediate_result: OptimizeResult) -> None:
        if run.expired:
            raise StopIteration

    found = minimize(
        loss_and_slopes,
        walk.lengths / reach,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(is_free * shortest / reach, np.where(is_free, np.inf, 0.0)),
        callback=check_clock,
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-15, "gtol": 1e-10},
    )
    return Branches(tree.parents, (found.x * reach)[walk.place])


def least_squares_bound(
    tree: Branches, errors: Floats, given: Floats, targets: Targets, run: Run
) -> float:
    """A 2-norm of the change over pairs that no lengths on this topology get below.

    `errors` are the tree's distances less the `given` matrix. Raised until their sum across every
    edge is non-negative, they are a vector y with y.x >= 0 for every x of this topology. Then
    -y.given <= y.(x - given), and the Cauchy-Schwarz inequality does the rest.
    """
    walk = walk_of(tree)
    sums, counts = targets.slopes(walk, SQUARED, run).by_edge, targets.stiffness(walk, SQUARED, run)
    raised = errors + max(float((-sums[1:] / counts[1:]).max()), 0.0)
    np.fill_diagonal(raised, 0.0)
    size = math.sqrt(2 * dot(raised.ravel(), raised.ravel()))
    return max(-dot(raised.ravel(), given.ravel()) / size, 0.0) if size else 0.0
