"""A result beside its controls."""

from typing import TYPE_CHECKING

import pandas as pd

from geomlens.report.figures import Section

if TYPE_CHECKING:
    from geomlens.curvature.chance.compare import Controlled
    from geomlens.diagnosis.result import Diagnosis


def chance_sections(result: "Controlled | Diagnosis") -> list[Section]:
    controls: pd.DataFrame | None = result.controls
    if controls is None or controls["count"].max() < 2:
        return []
    table = controls.reset_index(drop=True)[["data", "controls", "sd", "z"]]
    table.insert(0, "statistic", [str(name).replace("_", " ") for name in controls.index])
    text = (
        f"{controls['count'].max()} controls, which are like the data but have no structure of "
        "their own, went through the same steps. z says by how many of their standard deviations "
        "(sd) the data exceeds their mean. Between -3 and 3, that may well be chance."
    )
    return [Section("The data against chance", text, table=table)]
