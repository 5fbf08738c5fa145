"""Counts, figures and sizes for people to read."""


def counted(number: int, noun: str) -> str:
    """A count with its noun, such as '1 edge' or '1,043 edges'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """An error for people to read."""
    if share < 1e-5:
        return "less than 0.001%"
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"


def figure(value: float) -> str:
    """A number for people to read: four digits, and no exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def in_words(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
