"""Using the driver's cores while the executors wait for it. The kernels release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a model in the making, so the driver's memory bounds their number.
_MOST_THREADS = 3


def thread_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, with the results in order."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS, len(items))
    if threads <= 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
