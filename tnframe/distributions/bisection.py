"""Inverting an increasing function, at many values at once."""

from collections.abc import Callable

from tnframe.backend import Array, backend_of


def bisect(
    is_below: Callable[[Array], Array],
    low: Array,
    high: Array,
    between: Callable[[Array, Array], Array] = lambda low, high: (low + high) / 2,
    steps: int = 64,
) -> Array:
    """The least value above `low`, and up to `high`, that is not below the answer.

    `between` gives a value to try, or one of the ends where none is left.
    """
    xp = backend_of(high)
    for _ in range(steps):
        middle = between(low, high)
        searching = (low < middle) & (middle < high)
        if not searching.any():
            break
        below = is_below(middle)
        low, high = (
            xp.where(searching & below, middle, low),
            xp.where(searching & ~below, middle, high),
        )
    return high
