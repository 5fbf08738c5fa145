"""What every result has in common."""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Names
from geomlens.core.old_pickles import Pickled
from geomlens.core.stops import Stop

FORMAT_VERSION = 2
MOST_ROWS = 100

#: Field metadata for arrays as large as the input, which go in data files and not in JSON.
BULK = {"bulk": True}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Pickled):
    """An answer: ``str(result)`` gives it in plain words, and `to_dict` as JSON values.

    `names` are the nodes in the order of every array, `left_out` are the input's other nodes, and
    `notes` say what was ignored, sampled or skipped. `stopped_by` is None if the work was finished,
    and else "time", "memory", "work" (its budget), "interrupt" (Ctrl-C) or "stall".
    """

    names: Names = field(metadata=BULK)
    left_out: Names = ()
    notes: tuple[str, ...] = ()
    stopped_by: Stop | None = None

    def to_dict(self) -> dict[str, Any]:
        """Every field but the per-node arrays and matrices. Tables keep their first 100 rows."""
        shown = [f.name for f in fields(self) if f.metadata != BULK and not f.name.startswith("_")]
        shown.sort(key=lambda name: name in ("left_out", "notes", "stopped_by"))
        values = {name: _plain(getattr(self, name)) for name in shown}
        return {"format_version": FORMAT_VERSION, **values}

    def plot(self, *, color: Any = None) -> Any:
        """The result's main picture, as a Plotly figure.

        Parameters
        ----------
        color
            For an embedding: the title of a text column of its points, values by name (a mapping,
            Series or DataFrame), or the path of a table of names and values.
        """
        from geomlens.report.sections import main_figure

        return main_figure(self, color)

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        words = f'<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre>'
        return (
            f"{words}<details><summary>Notes</summary><ul>{notes}</ul></details>"
            if notes
            else words
        )

    def _sentences(self) -> list[str]:
        """What was found, the main thing first. They head the page, which has tables for lists."""
        return [f"{len(self.names):,} nodes."]

    def __str__(self) -> str:
        return "\n".join(self._sentences())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._sentences()[0]}>"


def sentences_of(result: Result) -> list[str]:
    return result._sentences()


def _plain(value: object) -> object:
    match value:
        case Result():
            return value.to_dict()
        case pd.DataFrame():
            table = value.head(MOST_ROWS)
            return _plain((table.reset_index() if table.index.name else table).to_dict("records"))
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return {str(key): _plain(entry) for key, entry in value.items()}
        case list() | tuple():
            return [_plain(entry) for entry in value]
        case float():
            return value if math.isfinite(value) else None
        case None | int() | str():
            return value
    return str(value)
