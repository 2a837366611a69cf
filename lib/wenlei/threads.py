"""Running work on this machine's cores. The kernels and pyarrow release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(
    work: Callable[[Item], Result], items: Sequence[Item], max_threads: int = 3
) -> list[Result]:
    """`work` on each item, with the results in order.

    The default `max_threads` is low because each thread may hold a whole model in memory.
    """
    threads = min(cores(), max_threads, len(items))
    if threads <= 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
