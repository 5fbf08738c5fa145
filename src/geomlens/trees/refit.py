"""The best non-negative edge lengths for a tree's topology."""

import math

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.distances.tree_paths import Branches, walk_of
from geomlens.runtime.run import Run, row_blocks
from geomlens.trees.losses import SQUARED, Targets
from geomlens.trees.newton import bounded_step, inverse_hessian

# The gain is judged over this many steps, since short ones alternate with long ones.
_PATIENCE = 2
_ROUNDING = 1e-14


def refitted(
    tree: Branches,
    targets: Targets,
    softness: float,
    steps: int,
    run: Run,
    shortest: float = 0.0,
    least_gain: float = 0.0,
) -> Branches:
    """Descend on the loss for at most this many steps. The tree has the binary shape.

    Edges below `shortest` become zero and stay so, and the others stay above it. The descent ends
    once its last steps have gained no more than the share `least_gain` of the loss.
    """
    if run.expired:
        return tree
    walk = walk_of(tree)
    lengths = walk.lengths
    # Only the sum of the two edges at the root counts.
    lengths[1:3] = lengths[1] + lengths[2], 0.0
    fixed = lengths < shortest
    lengths[fixed] = 0.0
    lowest = np.where(fixed, 0.0, shortest)
    lowest[[0, 2]] = 0.0
    inverse = inverse_hessian(walk.parents, targets.stiffness(walk, softness, run))
    held = lengths <= lowest
    loss, slopes = targets.slopes(walk, softness, run)
    losses = [loss]
    scale = 1.0
    for _ in range(steps):
        step, force = bounded_step(inverse, -scale * slopes, lengths - lowest, fixed, held)
        if -dot(step, slopes) <= _ROUNDING * losses[-1] or run.expired:
            break
        moved = np.maximum(lengths + step, lowest)
        found = targets.slopes(walk._replace(lengths=moved), softness, run)
        if not found.loss < losses[-1]:
            scale /= 4
            continue
        # Barzilai and Borwein's scale, from the curvature that this step has met.
        curvature = dot(step, found.by_edge - slopes)
        scale = dot(step, force) / curvature if curvature > 0 else 2 * scale
        lengths = moved
        slopes = found.by_edge
        losses.append(found.loss)
        if len(losses) > _PATIENCE and losses[-1 - _PATIENCE] <= (1 + least_gain) * losses[-1]:
            break
    return Branches(tree.parents, lengths[walk.place])


def least_squares_bound(
    tree: Branches, paths: Floats, given: Floats, targets: Targets, run: Run
) -> float:
    """A 2-norm of the change over pairs that no lengths on this topology get below.

    The errors are the tree's `paths` less the `given` matrix. Raised until their sum across every
    edge is non-negative, they are a vector y with y.x >= 0 for every x of this topology. Then
    -y.given <= y.(x - given), and the Cauchy-Schwarz inequality does the rest.
    """
    walk = walk_of(tree)
    sums, counts = targets.slopes(walk, SQUARED, run).by_edge, targets.stiffness(walk, SQUARED, run)
    lift = max(float((-sums[1:] / counts[1:]).max()), 0.0)
    squares = product = 0.0
    for block in row_blocks(*given.shape):
        raised = paths[block] - given[block] + lift
        np.fill_diagonal(raised[:, block], 0.0)
        squares += dot(raised.ravel(), raised.ravel())
        product += dot(raised.ravel(), given[block].ravel())
    return max(-product / math.sqrt(2 * squares), 0.0) if squares else 0.0
