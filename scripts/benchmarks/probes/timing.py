"""Timing a call inside its process."""

import statistics
import timeit
from collections.abc import Callable

_LEAST_SECONDS = 0.2


def median_seconds(call: Callable[[], object], repeat: int) -> float:
    """The first call loads and compiles. It is not counted, but says how many make a fair run."""
    calls = max(1, int(_LEAST_SECONDS / timeit.timeit(call, number=1)))
    return statistics.median(timeit.repeat(call, number=calls, repeat=repeat)) / calls
