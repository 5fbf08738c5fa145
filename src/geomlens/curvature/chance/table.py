"""The table that sets the data's statistics beside those of its controls."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

# Statistics that differ by less than this share differ by rounding.
_ROUNDING = 1e-9


def control_table(
    data: Mapping[str, float], controls: Sequence[Mapping[str, float]]
) -> pd.DataFrame:
    """For each statistic: the ``data``, the ``controls``' mean, their ``sd`` and ``count``, ``z``.

    Where the controls all agree, z is 0 if the data does too, and else infinite. It is NaN where
    there are fewer than two of them.
    """
    names = pd.Index(list(data), name="statistic")
    own = pd.Series(list(data.values()), names, dtype=float)
    drawn = pd.DataFrame([[each[name] for name in data] for each in controls], None, names, float)
    mean, sd = drawn.mean(), drawn.std()
    gap = (own - mean).mask(np.isclose(own, mean, rtol=_ROUNDING, atol=_ROUNDING), 0.0)
    sd = sd.mask(sd <= _ROUNDING * mean.abs(), 0.0)
    z = (gap / sd).mask((gap == 0) & (sd == 0), 0.0)
    return pd.DataFrame({"data": own, "controls": mean, "sd": sd, "count": drawn.count(), "z": z})
