"""How work is spread over cores.

Kernels are serial and release the GIL: numba's own thread pools do not survive both a fork and
concurrent callers, whereas a pool made inside the call does.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import current_thread
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER_NAME = "manifold-worker"
_CORES = min(os.cpu_count() or 1, 8)
_native_pools = cache(ThreadpoolController)


def core_count() -> int:
    """How many threads are worth starting from here: one, inside a worker."""
    return 1 if current_thread().name.startswith(_WORKER_NAME) else _CORES


def _pool(workers: int) -> ThreadPoolExecutor:
    # OpenMP's limit belongs to the thread that set it, so a new thread must set it again.
    openmp = _native_pools().select(user_api="openmp")
    limit = min((library["num_threads"] for library in openmp.info()), default=None)
    return ThreadPoolExecutor(workers, _WORKER_NAME, lambda: openmp.limit(limits=limit))


def map_on_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on several cores."""
    cores = core_count()
    if min(cores, len(items)) <= 1:
        return [work(item) for item in items]
    # Five folds on two threads would leave a core idle for the last third of the time.
    workers = min(len(items), cores + 1) if len(items) < 3 * cores else cores
    with _pool(workers) as pool:
        return list(pool.map(work, items))


@contextmanager
def serial_libraries() -> Iterator[None]:
    """Stop the threads of BLAS and OpenMP.

    On our small matrices they only spin, and on a busy machine they starve each other.
    """
    with _native_pools().limit(limits=1):
        yield


def limit_libraries() -> None:
    """`serial_libraries` for good. Each thread must call it, since OpenMP's limit is its own."""
    _native_pools().limit(limits=1)


class lazy(Generic[Result]):
    """`functools.cached_property` without Python 3.11's lock, which all instances share.

    Under that lock, threads working on different objects would take turns.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Result:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))
