"""The mass that has to move between the neighborhoods of an edge's ends."""

from typing import NamedTuple

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel


class Moves(NamedTuple):
    """Edges within biconnected pieces. Each has an owner, its end with more neighbors there.

    An owner's edges come together. `degrees` are those in the whole graph: the mass of neighbors
    outside the piece has been brought to the node itself.
    """

    links: Adjacency
    degrees: Floats
    owners: Indices
    others: Indices
    alpha: float


@kernel
def number_columns(graph: Adjacency, owner: int, members: Indices, column_of: Indices) -> int:
    """List the owner's neighbors and then itself, and return their number."""
    count = graph.starts[owner + 1] - graph.starts[owner] + 1
    for column in range(count):
        node = graph.neighbors[graph.starts[owner] + column] if column < count - 1 else owner
        members[column], column_of[node] = node, column
    return int(count)


@kernel
def net_masses(
    moves: Moves,
    edge: int,
    members: Indices,
    column_of: Indices,
    demand: Floats,
    senders: Indices,
    supply: Floats,
) -> tuple[int, float]:
    """Fill each column's demand and each sender's supply, after shared mass has canceled.

    Return the number of senders, and the mass of a whole measure. It is scaled so that neighbors
    hold whole numbers, which cancel exactly.
    """
    starts, neighbors, _ = moves.links
    owner, other = moves.owners[edge], moves.others[edge]
    to_owners, to_others = moves.degrees[other], moves.degrees[owner]
    spread = to_owners * to_others
    if moves.alpha < 1:
        kept = spread * moves.alpha / (1 - moves.alpha)
    else:
        kept, spread, to_owners, to_others = 1.0, 0.0, 0.0, 0.0
    last = len(demand) - 1
    for column in range(last):
        demand[column] = to_owners
    demand[last] = kept + (spread - last * to_owners)
    count, degree = 0, starts[other + 1] - starts[other]
    for turn in range(degree + 1):
        node, mass = other, kept + (spread - degree * to_others)
        if turn < degree:
            node, mass = neighbors[starts[other] + turn], to_others
        column = column_of[node]
        # Entries left by earlier owners point at some other member.
        if column <= last and members[column] == node:
            shared = min(mass, demand[column])
            mass, demand[column] = mass - shared, demand[column] - shared
        if mass > 0:
            senders[count], supply[count] = node, mass
            count += 1
    return count, kept + spread
