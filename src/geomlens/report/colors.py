"""The colors of figures and pages, and what each becomes in a dark theme."""

import numpy as np

from geomlens.core.arrays import Floats

# Okabe and Ito's colors, which stay apart for color-blind readers, and three more.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#b8a900", "#332288", "#882255", "#44aa99"),
)
BLUE, ORANGE, GREEN, PINK = PALETTE[:4]

INK = "#1f2933"
MUTED = "#52606d"
GRAY = "#9aa5b1"
FAINT = "#e4e7eb"
GROUND = "#f5f7fa"
PAPER = "#ffffff"

# Scales are the same in both themes, so they stop short of the darkest and the lightest colors.
NEGATIVE = "#2b78cc"
POSITIVE = "#d13b48"
DIVERGING = (NEGATIVE, "#b3b3b3", POSITIVE)
#: Viridis, from 0.2 to 0.95.
SEQUENTIAL = ("#414487", "#2f6c8e", "#21918c", "#2fb47c", "#7ad151", "#dfe318")

#: Each color's light and dark form, by the name that the page's style and scripts use.
THEME = {
    # Chromium's automatic dark mode would invert any lighter text in a figure.
    "ink": (INK, "#c4cbd3"),
    "muted": (MUTED, "#9eaab7"),
    "gray": (GRAY, "#76828f"),
    "faint": (FAINT, "#323c47"),
    "ground": (GROUND, "#0f1419"),
    "paper": (PAPER, "#181f27"),
    "mark": (PALETTE[5], "#f07f2b"),
    "highlight": ("#ffeebb", "#54461c"),
    "link": ("#0069a5", "#6cb8ee"),
    "blue": (BLUE, "#2589cc"),
    "indigo": (PALETTE[7], "#8577e0"),
    "wine": (PALETTE[8], "#b8407c"),
}


def stops_of(scale: tuple[str, ...]) -> list[tuple[float, str]]:
    """A scale as Plotly takes it."""
    return [(place / (len(scale) - 1), color) for place, color in enumerate(scale)]


def sampled(scale: tuple[str, ...], count: int) -> list[str]:
    """Colors at even steps along a scale."""
    channels = np.array([list(bytes.fromhex(color[1:])) for color in scale]).T
    places: Floats = np.linspace(0, len(scale) - 1, count)
    mixed = np.rint([np.interp(places, range(len(scale)), each) for each in channels])
    return [f"rgb({red:.0f}, {green:.0f}, {blue:.0f})" for red, green, blue in mixed.T]
