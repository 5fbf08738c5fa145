"""Newton steps for a tree's edge lengths, within their bounds and in linear time.

The Hessian of a weighted sum of squares holds, for two edges, the weight of the pairs whose paths
take both. For edges that meet, its diagonal gives that weight. The simplest completion of these
entries has an inverse that couples only edges that meet. It is the exact inverse where all pairs
weigh alike, and close to it where the weights change smoothly.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.trees.shapes import siblings_of

# Two subtrees with no known distance between them get this share of their node's weight.
_LEAST_WEIGHT = 1e-9
_ROUNDING = 1e-15
_MOST_PIVOTS = 30


class InverseHessian(NamedTuple):
    """For each edge: its `diagonal` entry, and those with its `sibling` and with its `upper` edge.

    Edges are in the order of a `Walk` of the binary shape. Edge 1 stands for both edges at the
    root, so the rows of 0 and 2 are empty.
    """

    diagonal: Floats
    with_sibling: Floats
    with_upper: Floats
    siblings: Indices
    uppers: Indices


def inverse_hessian(parents: Indices, weights: Floats) -> InverseHessian:
    """`weights` are those of the pairs that each edge separates."""
    weights = weights.clip(_ROUNDING * weights.max())
    siblings = siblings_of(parents)
    uppers = np.where(parents == 2, 1, parents).clip(0).astype(np.int32)
    own, sibling, upper = weights, weights[siblings], weights[uppers]
    least = _LEAST_WEIGHT * (own + sibling + upper)
    # At an edge's upper node: the weight between its subtree and each of the other two.
    beside = np.maximum((own + sibling - upper) / 2, least)
    outward = np.maximum((own + upper - sibling) / 2, least)
    other = outward[siblings]
    # The node adds two terms, for the sum and for the difference of its two lower edges.
    of_sum = 1 / (4 * beside)
    of_difference = (1 / outward + 1 / other) / 4
    lean = (other - outward) / (other + outward)
    diagonal = of_sum + of_difference
    with_sibling = of_sum - of_difference
    with_upper = lean * of_difference - of_sum
    diagonal[:3] = with_sibling[:3] = with_upper[:3] = 0.0
    diagonal[1] = 1 / weights[1]
    diagonal += np.bincount(uppers[3:], (of_sum + lean**2 * of_difference)[3:] / 2, len(parents))
    return InverseHessian(diagonal, with_sibling, with_upper, siblings, uppers)


@kernel
def bounded_step(
    inverse: InverseHessian, pull: Floats, room: Floats, fixed: Flags, held: Flags
) -> tuple[Floats, Floats]:
    """The step ``inverse @ force``, and that force: the `pull`, and the push of the bounds.

    No edge shrinks by more than its `room`, and the `fixed` ones stay. The edges that are `held` at
    their bounds are found by block pivoting, which starts from those given and updates them.
    """
    free = _times(inverse, pull)
    step = free
    force = pull
    for _ in range(_MOST_PIVOTS):
        push = _solved(inverse, held, -room - free)
        force = pull + push
        step = _times(inverse, force)
        settled = True
        for edge in range(len(held)):
            holds = fixed[edge] or (push[edge] > 0 if held[edge] else step[edge] < -room[edge])
            settled &= holds == held[edge]
            step[edge] = -room[edge] if held[edge] else max(step[edge], -room[edge])
            held[edge] = holds
        if settled:
            break
    return step, force


@kernel
def _times(inverse: InverseHessian, vector: Floats) -> Floats:
    diagonal, with_sibling, with_upper, siblings, uppers = inverse
    product = np.zeros(len(vector))
    for edge in range(1, len(vector)):
        product[edge] += diagonal[edge] * vector[edge] + with_upper[edge] * vector[uppers[edge]]
        product[edge] += with_sibling[edge] * vector[siblings[edge]]
        product[uppers[edge]] += with_upper[edge] * vector[edge]
    return product


@kernel
def _solved(inverse: InverseHessian, held: Flags, wanted: Floats) -> Floats:
    """Solve the rows and columns of the `held` edges. From the tips up, nothing fills in."""
    _, with_sibling, _, siblings, uppers = inverse
    diagonal = inverse.diagonal.copy()
    with_upper = inverse.with_upper.copy()
    for edge in range(len(held) - 1, 2, -1):
        if held[edge]:
            sibling, upper = siblings[edge], uppers[edge]
            diagonal[upper] -= with_upper[edge] ** 2 / diagonal[edge]
            wanted[upper] -= with_upper[edge] * wanted[edge] / diagonal[edge]
            if sibling < edge:
                share = with_sibling[edge] / diagonal[edge]
                diagonal[sibling] -= share * with_sibling[edge]
                with_upper[sibling] -= share * with_upper[edge]
                wanted[sibling] -= share * wanted[edge]
    found = np.zeros(len(held))
    for edge in range(len(held)):
        if held[edge] and diagonal[edge] > 0:
            known = with_sibling[edge] * found[siblings[edge]]
            known += with_upper[edge] * found[uppers[edge]]
            found[edge] = (wanted[edge] - known) / diagonal[edge]
    return found
