"""A second relaxation that starts anew again and again, for the sake of the cuts that it finds.

Cuts are made of earlier ones, and after some dozens of rounds the search finds no more. Where that
happens depends on chance, so the cuts of several runs together give a higher bound than any one.
"""

import numpy as np

from geomlens.clustering.relaxation.solve import Relaxation
from geomlens.core.arrays import Indices
from geomlens.core.signed import SignedGraph
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run
from geomlens.solver.rows import NO_ROWS, Rows

# A run starts cutting after the first number of rounds, and ends after the second.
_PLAIN_ROUNDS = 16
_ALL_ROUNDS = 48
_BYTES_PER_PAIR = 600


class Scout:
    def __init__(self, signed: SignedGraph, run: Run) -> None:
        self._signed = signed
        self._run = run
        self._seeds = np.random.default_rng(1)
        self._relaxation: Relaxation | None = None
        self._rounds = 0
        self._found = NO_ROWS

    def advance(self, labels: Indices, rounds: int) -> None:
        """Make so many rounds. A new run starts from the clustering `labels`."""
        if self._relaxation is None:
            if not fits(_BYTES_PER_PAIR * len(self._signed.scores)):
                return
            self._relaxation = Relaxation(self._signed, labels, None, self._run)
            self._rounds = 0
        if self._rounds >= _PLAIN_ROUNDS:
            self._relaxation.start_cutting(int(self._seeds.integers(2**32)))
        stopped_by = self._relaxation.advance(tol=0, rounds=rounds).stopped_by
        self._rounds += rounds
        if stopped_by or self._rounds >= _ALL_ROUNDS:
            self._found = self._relaxation.cuts
            self._relaxation = None

    def handed_over(self) -> Rows:
        """The cuts of a run that has ended since the last call."""
        found = self._found
        self._found = NO_ROWS
        return found
