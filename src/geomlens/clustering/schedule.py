"""How much work sparse components get, and when the relaxation passes to its next phase."""

from dataclasses import dataclass
from enum import Enum, auto

from geomlens.clustering.instance import Instance


@dataclass(frozen=True)
class Settings:
    """A stretch is some rounds of the linear program. Its gain is its share of the gap left."""

    # The default budget of the search.
    #: The generations together pass over about this many nodes and pairs.
    search_work: int = 1_500_000
    fewest_generations: int = 2
    most_generations: int = 24
    #: Tags make moves this much slower, so that a large input with many gets only its first cycle.
    tagged_slowdown: int = 6
    #: Within this share of the cost, the search ends when the relaxation's budget does.
    near_gap: float = 0.01

    # The default budget of the relaxation, in visits to rows.
    visits_per_pair: int = 5_000
    fewest_visits: float = 2e7
    most_visits: float = 1e9
    #: In a component past this size, path searches miss the cache and a visit takes ever longer.
    cached_nodes: int = 10_000
    #: Routing many pairs at once keeps to the cache, and is at most this much slower.
    routing_slowdown: float = 3.1

    # Stretches.
    rounds: int = 8
    #: A scout has fewer rows, and makes this many rounds in the same time.
    scout_rounds: int = 16
    #: Cuts begin below this gain.
    cutting_gain: float = 0.3
    stalled_gain: float = 0.02
    #: Cuts gain in fits, and may stall for this many stretches.
    patience: int = 3
    #: With time to spend and no cuts to turn to, only this little counts as a stall.
    hopeless_gain: float = 0.001

    # Remainders.
    #: One is sought whenever the gap has shrunk to this share.
    shrunk_gap: float = 0.7
    #: It is taken if its largest component has shrunk below this share of the pairs.
    shrunk_pairs: float = 0.8


SETTINGS = Settings()


class Phase(Enum):
    PLAIN = auto()
    CUTTING = auto()
    SCOUTING = auto()
    DONE = auto()


@dataclass
class Course:
    """The relaxation's `phase`, and for how many stretches in a row it has stalled."""

    can_cut: bool
    phase: Phase = Phase.PLAIN
    stalls: int = 0

    def note(self, gain: float, gap: float, *, patient: bool) -> None:
        """Take in a stretch. The work is `patient` where it has no better use for its time."""
        if self.phase is not Phase.PLAIN:
            self.stalls = self.stalls + 1 if gain < SETTINGS.stalled_gain * gap else 0
            if patient and self.stalls:
                self.phase = Phase.SCOUTING
            elif self.stalls > SETTINGS.patience:
                self.phase = Phase.DONE
        elif self.can_cut and gain < SETTINGS.cutting_gain * gap:
            self.phase = Phase.CUTTING
        elif gain < (SETTINGS.hopeless_gain if patient else SETTINGS.stalled_gain) * gap:
            self.phase = Phase.DONE


def default_generations(instance: Instance) -> int:
    generations = SETTINGS.search_work // (len(instance.scores) + len(instance))
    if len(instance.tags.values) > len(instance) / 10:
        return min(generations // SETTINGS.tagged_slowdown, SETTINGS.most_generations)
    return min(max(generations, SETTINGS.fewest_generations), SETTINGS.most_generations)


def default_visits(instance: Instance, largest: int) -> float:
    """For an instance whose `largest` component has so many nodes."""
    slowdown = max(largest / SETTINGS.cached_nodes, 1.0)
    if not instance.unlisted:
        slowdown = min(slowdown, SETTINGS.routing_slowdown)
    visits = min(SETTINGS.visits_per_pair * len(instance.scores), SETTINGS.most_visits / slowdown)
    return max(visits, SETTINGS.fewest_visits)
