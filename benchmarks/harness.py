"""How a figure is taken: the median time of a call, and its peak memory."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of the report. `goal` is in B, the time of one `solve_bvp` geodesic."""

    name: str
    seconds: float | None = None
    goal: float | None = None
    peak_bytes: int | None = None
    note: str = ""


def measure(
    name: str,
    work: Callable[[], object],
    goal: float | None = None,
    repeats: int = 3,
    note: str = "",
) -> Row:
    """Time `work`. A first, untimed call warms it up and traces memory, which slows it down."""
    tracemalloc.start()
    work()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Row(name, statistics.median(timed(work) for _ in range(repeats)), goal, peak_bytes, note)


def timed(work: Callable[[], object]) -> float:
    """Seconds that one call of `work` takes."""
    begin = time.perf_counter()
    work()
    return time.perf_counter() - begin
