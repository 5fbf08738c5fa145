"""A candidate reading of a table."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from geomlens.core.data import Data
from geomlens.io.tables.evidence import Evidence, Grade


class Reading(NamedTuple):
    """`claim` goes on from "if", as in "if its rows are points". `options` ask for this reading.

    One that has no `build` is another format's, and is only ever offered.
    """

    claim: str
    options: Mapping[str, Any]
    evidence: Evidence
    build: Callable[[], Data] | None

    @property
    def grade(self) -> Grade:
        return self.evidence.grade
