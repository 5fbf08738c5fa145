"""Values by name, as the colors of marks."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags
from geomlens.core.data import Data, Names, attributes_of, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option
from geomlens.core.wording import counted, figure
from geomlens.io.attributes import read_attributes
from geomlens.report.figures import GRAY, NEGATIVE, PALETTE, POSITIVE, as_text

_DIVERGING = [[0, NEGATIVE], [0.5, "#c2c2c2"], [1, POSITIVE]]
_MOST_COLUMNS = 12


class Coloring(NamedTuple):
    """A value for each point. `signed` numbers are gray at zero."""

    title: str
    values: "pd.Series[Any]"
    signed: bool = False

    def groups(self) -> list[tuple[Flags, dict[str, Any]]]:
        """Which points share a trace, and that trace's settings."""
        known = self.values.notna().to_numpy()
        groups: list[tuple[Flags, dict[str, Any]]] = [
            (~known, {"name": "no value", "marker": {"color": GRAY, "symbol": "circle-open"}})
        ]
        if self._is_numeric:
            groups.append((known, {"showlegend": False, "marker": self._scale(known)}))
        else:
            labels = pd.Series(self._words()).where(known)
            common = labels.value_counts().index[: len(PALETTE)]
            rare = known & ~labels.isin(common).to_numpy()
            groups.append((rare, {"name": "others", "marker": {"color": GRAY}}))
            for label, name, color in zip(common, as_text(common), PALETTE, strict=False):
                groups.append(
                    ((labels == label).to_numpy(), {"name": name, "marker": {"color": color}})
                )
        return [(members, settings) for members, settings in groups if members.any()]

    def shown(self) -> list[str]:
        """Each value as a line of hover text."""
        return as_text(f"{self.title}: {word}" for word in self._words())

    def _words(self) -> list[str]:
        def word(value: object) -> str:
            if not isinstance(value, float):
                return str(value)
            return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else figure(value)

        pairs = zip(self.values, self.values.isna(), strict=True)
        return ["no value" if missing else word(value) for value, missing in pairs]

    @property
    def _is_numeric(self) -> bool:
        if self.values.dtype.kind not in "iuf":
            return False
        # A few whole numbers are more likely classes than amounts.
        known = self.values.dropna()
        return self.signed or known.nunique() > len(PALETTE) or bool((known % 1 != 0).any())

    def _scale(self, known: Flags) -> dict[str, Any]:
        numbers = self.values.to_numpy(np.float64, na_value=np.nan)[known]
        # A few extremes would otherwise leave all the rest one color.
        low, high = np.quantile(numbers, [0.02, 0.98], method="nearest") if len(numbers) else (0, 1)
        if low == high:
            low, high = numbers.min(), numbers.max()
        if self.signed:
            low, high = -max(-low, high), max(-low, high)
        bar = {"thickness": 12, "len": 0.6, "outlinewidth": 0}
        scale = _DIVERGING if self.signed else "Viridis"
        return {"color": numbers, "cmin": low, "cmax": high, "colorscale": scale, "colorbar": bar}


def own_colorings(
    color: Any, names: Names, attributes: pd.DataFrame | None, left_out: Names = ()
) -> list[Coloring]:
    """The user's columns, lined up with `names`: those in `color`, and then the input's own."""
    tables = [] if attributes is None else [attributes]
    if isinstance(color, str) and attributes is not None and color in attributes.columns:
        tables = [attributes[[color]], attributes.drop(columns=color)]
    elif color is not None:
        tables.insert(0, _table_of(color, names, attributes))
    lined_up = (_lined_up(table, names, left_out) for table in tables)
    columns = [column for table in lined_up for column in table.items()]
    if color is not None and (more := columns[_MOST_COLUMNS:]):
        warned(
            f"The colors leave out {counted(len(more), 'column')}, from {more[0][0]!r} on. Put the "
            f"ones that you want among the first {_MOST_COLUMNS}."
        )
    return [Coloring(str(title), values) for title, values in columns[:_MOST_COLUMNS]]


def check_color(color: Any, data: Data) -> None:
    """Refuse before the work what `own_colorings` would refuse after it."""
    if color is not None:
        own_colorings(color, data.names, attributes_of(data))


def _table_of(color: Any, names: Names, attributes: pd.DataFrame | None) -> pd.DataFrame:
    if isinstance(color, str | os.PathLike):
        if not os.path.exists(color):  # noqa: PTH110, since a title may be no valid path
            titles = "none" if attributes is None else ", ".join(map(str, attributes.columns))
            raise InputError(
                f"{option('color', color)} is neither a file nor a text column of the input, which "
                f"has {titles}. Give a table of names and their values."
            )
        return read_attributes(color)
    if isinstance(color, pd.DataFrame):
        return color
    if isinstance(color, pd.Series):
        return color.to_frame("color" if color.name is None else color.name)
    if isinstance(color, Mapping):
        return pd.DataFrame({"color": list(color.values())}, name_index(tuple(color)))
    if np.ndim(color) != 1 or len(color) != len(names):
        raise InputError(f"color must have one value for each of the {len(names):,} names.")
    return pd.DataFrame({"color": list(color)}, name_index(names))


def _lined_up(table: pd.DataFrame, names: Names, left_out: Names) -> pd.DataFrame:
    """Names are compared as text, which is all that a file has."""
    keys, wanted = pd.Index(map(str, table.index)), pd.Index(map(str, names))
    if keys.has_duplicates:
        raise InputError(f"The colors list {keys[keys.duplicated()][0]!r} twice. Keep one.")
    missing = wanted[~wanted.isin(keys)]
    if len(missing) == len(wanted) and not keys.isin([*map(str, left_out)]).any():
        raise InputError(
            f"The colors are for none of the names, such as {wanted[0]!r}. Put the names in the "
            "first column, or the index."
        )
    if len(missing):
        warned(f"The colors lack {counted(len(missing), 'name')}, such as {missing[0]!r}.")
    return table.set_axis(keys).reindex(wanted)
