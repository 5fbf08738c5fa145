"""Values by name, as the colors of marks."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Data, Names, attributes_of, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option
from geomlens.core.wording import counted
from geomlens.io.attributes import read_attributes
from geomlens.report.catalog import words_of
from geomlens.report.colors import DIVERGING, GRAY, MUTED, PALETTE, SEQUENTIAL, sampled, stops_of
from geomlens.report.figures import as_text, wrapped

RING = "circle-open"
_MOST_COLUMNS = 12
# A column of numbers may also hold this many words, such as "not applicable".
_MOST_WORDS = 3
_WORD_SYMBOLS = ("x", "cross", "diamond")

Group: TypeAlias = tuple[Flags, dict[str, Any]]


class Coloring(NamedTuple):
    """A value for each point. Numbers are gray at zero if `signs` says what either side means."""

    title: str
    values: "pd.Series[Any]"
    signs: str = ""

    def groups(self) -> list[Group]:
        """Which points share a trace, and that trace's settings, from the bottom up."""
        known = self.values.notna().to_numpy()
        labels, numbers = pd.Series(words_of(self.values)).where(known), self._numbers()
        numeric = np.isfinite(numbers)
        words = labels[known & ~numeric].unique()
        if len(words) > _MOST_WORDS or 2 * numeric.sum() < known.sum() or not numeric.any():
            groups = _classes(labels)
        else:
            groups = self._amounts(numbers, numeric, labels)
            groups += [
                ((labels == word).to_numpy(), _named(word, color=MUTED, symbol=symbol))
                for word, symbol in zip(words, _WORD_SYMBOLS, strict=False)
            ]
        # Rings hide no dots that they lie on, unless they are most of the picture.
        rings = (~known, _named("no value", color=MUTED, symbol=RING))
        groups.insert(len(groups) if 2 * known.sum() >= len(known) else 0, rings)
        return [(members, settings) for members, settings in groups if members.any()]

    def shown(self) -> np.ndarray[Any, Any]:
        """Each value as a line of hover text."""
        codes, words = pd.factorize(np.array(words_of(self.values), object))
        return np.array(as_text(f"{self.title}: {word}" for word in words), object)[codes]

    def _numbers(self) -> Floats:
        """The values that are amounts, and NaN for the others."""
        if self.values.dtype.kind in "iuf":
            return self.values.to_numpy(np.float64, na_value=np.nan)
        if isinstance(self.values.dtype, pd.CategoricalDtype) and not self.values.dtype.ordered:
            return np.full(len(self.values), np.nan)
        texts = pd.Series([str(value) for value in self.values])
        numbers = pd.to_numeric(texts, errors="coerce")
        # Labels may look like numbers: text of numbers alone was meant as text, and 01 is not 1.
        is_labels = (
            numbers.count() == self.values.count()
            or numbers.nunique() < texts[numbers.notna()].nunique()
        )
        if is_labels and any(isinstance(value, str) for value in self.values):
            return np.full(len(texts), np.nan)
        return numbers.to_numpy(np.float64, na_value=np.nan)

    def _amounts(self, numbers: Floats, numeric: Flags, labels: "pd.Series[Any]") -> list[Group]:
        """A scale or, for a few whole numbers, a legend whose colors are in their order."""
        levels, firsts = np.unique(numbers[numeric], return_index=True)
        if self.signs or len(levels) > len(PALETTE) or (len(levels) > 1 and (levels % 1).any()):
            marker = color_scale(self.title, numbers[numeric], self.signs)
            return [(numeric, {"showlegend": False, "marker": marker})]
        colors = sampled(SEQUENTIAL, len(levels))
        return [
            (numbers == level, _named(label, color=color))
            for level, label, color in zip(
                levels, labels[numeric].iloc[firsts], colors, strict=True
            )
        ]


def color_scale(title: str, numbers: Floats, signs: str) -> dict[str, Any]:
    """A marker's settings for a titled bar, whose ends say if they stand for more."""
    # A few extremes would otherwise leave all the rest one color.
    low, high = np.quantile(numbers, [0.02, 0.98], method="nearest")
    if low == high:
        low, high = numbers.min(), numbers.max()
    if signs:
        low, high = -max(-low, high), max(-low, high)
    ticks = [low, (low + high) / 2, high]
    if high - low >= 2 and not (numbers % 1).any():
        ticks[1] = np.rint(ticks[1])
    marks = ["≤ " * bool(numbers.min() < low), "", "≥ " * bool(numbers.max() > high)]
    meaning = f'<br><span style="font-size: 11px">{signs}</span>' if signs else ""
    bar = {
        "title": {"text": wrapped(title) + meaning, "side": "top"},
        "tickvals": ticks,
        "ticktext": [
            mark + word for mark, word in zip(marks, words_of(pd.Series(ticks)), strict=True)
        ],
        "orientation": "h",
        "thickness": 10,
        "lenmode": "pixels",
        "len": 270,
        "ticklabeloverflow": "allow",
        "outlinewidth": 0,
        "y": 0,
        "yanchor": "top",
    }
    scale = stops_of(DIVERGING if signs else SEQUENTIAL)
    return {"color": numbers, "cmin": low, "cmax": high, "colorscale": scale, "colorbar": bar}


def _classes(labels: "pd.Series[Any]") -> list[Group]:
    common = labels.value_counts().index[: len(PALETTE)]
    rare = (labels.notna() & ~labels.isin(common)).to_numpy()
    return [(rare, _named("others", color=GRAY))] + [
        ((labels == label).to_numpy(), _named(label, color=color))
        for label, color in zip(common, PALETTE, strict=False)
    ]


def _named(label: str, **marker: str) -> dict[str, Any]:
    return {"name": wrapped(label), "marker": marker}


def own_colorings(
    color: Any, names: Names, attributes: pd.DataFrame | None, left_out: Names = ()
) -> tuple[list[Coloring], tuple[str, ...]]:
    """The user's columns, lined up with `names`: those in `color`, and then the input's own.

    The notes, which are warnings too, say what is missing from them.
    """
    notes: list[str] = []
    tables = [] if attributes is None else [attributes]
    if isinstance(color, str) and attributes is not None and color in attributes.columns:
        tables = [attributes[[color]], attributes.drop(columns=color)]
    elif color is not None:
        tables.insert(0, _table_of(color, names, attributes))
    lined_up = (_lined_up(table, names, left_out, notes) for table in tables)
    columns = [column for table in lined_up for column in table.items()]
    if color is not None and (more := columns[_MOST_COLUMNS:]):
        notes.append(
            f"The colors leave out {counted(len(more), 'column')}, from {more[0][0]!r} on. Put the "
            f"ones that you want among the first {_MOST_COLUMNS}."
        )
    colorings = [Coloring(str(title), values) for title, values in columns[:_MOST_COLUMNS]]
    return colorings, tuple(map(warned, notes))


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


def _lined_up(table: pd.DataFrame, names: Names, left_out: Names, notes: list[str]) -> pd.DataFrame:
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
        notes.append(f"The colors lack {counted(len(missing), 'name')}, such as {missing[0]!r}.")
    return table.set_axis(keys).reindex(wanted)
