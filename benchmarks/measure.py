"""Time a call in a process of its own, so that its peak memory is its own too."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmarks.jobs import SelfTimed


def best_time(call: Callable[[], Any], patience: float = 2) -> tuple[float, Any]:
    """Return the best of repeated runs, and the answer. A run of over 8 s is not repeated."""
    times: list[float] = []
    while not times or (min(times) < 8 and len(times) < 3) or (sum(times[1:]) < patience):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if isinstance(answer, SelfTimed):
            times[-1], answer = answer
    return min(times), answer


def peak_megabytes() -> float:
    """Return the largest resident size of this process or any that it started."""
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def in_new_process(function: Callable, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()
