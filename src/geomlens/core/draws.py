"""The random numbers of kernels: Knuth's linear congruential generator, on a 64-bit state.

Only the high bits of a state are random enough to use.
"""

from geomlens.core.kernel import inlined_kernel


@inlined_kernel
def next_state(state: int) -> int:
    return state * 6364136223846793005 + 1442695040888963407


@inlined_kernel
def stream(seed: int, number: int) -> int:
    """The first state of one of a seed's many streams, which are unlike even for close numbers."""
    state = (seed + number) * 0x1E3779B97F4A7C15
    return state ^ (state >> 29)


@inlined_kernel
def draw_below(state: int, size: int) -> tuple[int, int]:
    """The next state, and a whole number from 0 to below `size`."""
    state = next_state(state)
    return state, ((state >> 33) & 0x7FFFFFFF) * size >> 31
