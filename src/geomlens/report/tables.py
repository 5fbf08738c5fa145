"""Tables as the page holds them."""

from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.wording import figure
from geomlens.report.figures import Section

# Half of the page, or a phone, holds a row of about this many letters.
_NARROW_LETTERS = 50
_SAMPLED_ROWS = 100


def worst_pairs_section(worst_pairs: pd.DataFrame) -> Section:
    table = worst_pairs.set_axis(["source", "target", "given", "fitted", "error, %"], axis=1)
    return Section(
        "Pairs that fit worst",
        "They may be errors in the data, or structure that this fit cannot hold.",
        table=table.assign(**{"error, %": 100 * table["error, %"]}),
    )


def table_of(section: Section) -> dict[str, Any] | None:
    """A table's titles, what each column holds, and its first rows as text, by column."""
    if section.table is None:
        return None
    table = section.table.head(section.most_rows)
    kinds, columns = zip(*(_column_of(table[title]) for title in table.columns), strict=True)
    titles = [_title_of(column) for column in table.columns]
    letters = sum(map(_letters_of, titles, kinds, columns))
    return {
        "titles": titles,
        "wide": letters > _NARROW_LETTERS,
        "kinds": kinds,
        "columns": columns,
        "total": len(section.table),
    }


def _letters_of(title: str, kind: str, column: list[Any]) -> int:
    """The least width of a column with its gap. Titles and lists break between their words."""
    cells = column[:_SAMPLED_ROWS]
    words = [names[0] for names in cells] if kind == "names" else cells
    return max(map(len, [*title.split(), *words])) + 2


def _title_of(column: str) -> str:
    """Symbols such as z keep their case."""
    return column.replace("_", " ").capitalize() if len(column) > 2 else column


def _column_of(cells: "pd.Series[Any]") -> tuple[str, list[Any]]:
    if cells.name == "members":
        return "names", cells.tolist()
    if cells.name in ("source", "target", "name"):
        return "name", list(map(str, cells.tolist()))
    if cells.dtype.kind == "b":
        return "text", ["yes" if cell else "" for cell in cells]
    if cells.dtype.kind in "iu":
        return "amount", list(map(str, cells.tolist()))
    if cells.dtype.kind == "f":
        # Many edges share a curvature, and each is worded once.
        codes, distinct = pd.factorize(cells)
        return "amount", np.array([*map(figure, distinct), ""], object)[codes].tolist()
    return "text", list(map(str, cells.tolist()))
