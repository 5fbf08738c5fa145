"""A curvature measure of the data beside the same measure of its controls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Distances, Points
from geomlens.core.errors import InputError, whole_number
from geomlens.core.options import option
from geomlens.core.result import Result
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, figure
from geomlens.curvature.chance.nulls import null_of
from geomlens.curvature.chance.table import control_table
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import Run


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Controlled(Result):
    """A result whose statistics can be compared with those of `controls`."""

    controls: pd.DataFrame | None = None
    _controls_are: str = ""

    def _statistics(self) -> Mapping[str, float]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join([*self._sentences(), *self._chance_lines()])

    def _chance_lines(self) -> list[str]:
        if self.controls is None or (count := int(self.controls["count"].max())) < 2:
            return []
        lines = [f"Beside {count:,} {self._controls_are}:"]
        for name, (own, mean, sd, _, z) in self.controls.iterrows():
            spread = f" ± {figure(sd)} (z = {z:.1f})" if sd else " in every one"
            usual = f"where they have {figure(mean)}{spread}"
            if sd == z == 0:
                usual = "as in every one of them, so it tells nothing about the structure"
            lines.append(f"  {str(name).replace('_', ' ')}: {figure(own)}, {usual}")
        return lines


Measured = TypeVar("Measured", bound=Controlled)


def control_count(controls: object) -> int:
    if (count := whole_number("controls", controls, least=0)) == 1:
        raise InputError(f"One control has no spread. Give {option('controls')} 2 or more, or 0.")
    return count


def with_controls(
    result: Measured,
    given: Data,
    measure: Callable[[Data], Measured],
    count: int,
    seed: int,
    run: Run,
) -> Measured:
    """The result, with a table of what `measure` finds in `count` controls of the data."""
    if not count:
        return result
    refuse_unfit(_drawing_bytes(given), f"Controls for {given}")
    found, bounded, null = [], 0, null_of(given, run)
    rng, cut = np.random.default_rng(seed), None
    with run.task("Comparing with chance") as update:
        for done in range(count):
            control = None if run.expired else measure(null.draw(rng.spawn(1)[0], run))
            if control is None or run.expired:
                cut = run.stopped_by
                break
            found.append(control._statistics())
            bounded += control.stopped_by is not None
            update((done + 1) / count)
    notes = list(result.notes)
    if cut:
        notes.append(f"Only {len(found):,} of {count:,} controls ended before {STOP_WORDS[cut]}.")
    if bounded:
        notes.append(f"The figures of {counted(bounded, 'control')} rest on a lower bound.")
    return replace(
        result,
        controls=control_table(result._statistics(), found),
        _controls_are=null.words,
        notes=tuple(notes),
        stopped_by=result.stopped_by or cut,
    )


def _drawing_bytes(data: Data) -> float:
    if isinstance(data, Points):
        return 7 * data.coordinates.nbytes
    return 9 * data.matrix.nbytes if isinstance(data, Distances) else graph_bytes(data, 100, 200)
