"""Tables and prepared points that this process keeps at hand, within a budget of bytes."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

Value = TypeVar("Value")

BUDGET_BYTES = 1_200_000_000
# Every entry counts as at least this much, so that many small ones level off early, and as at
# most this much, so that a huge table and its points fit together.
MIN_ENTRY_BYTES = BUDGET_BYTES // 1000
MAX_ENTRY_BYTES = BUDGET_BYTES // 3

_entries: LRUCache[tuple, tuple[Any, int]] = LRUCache(BUDGET_BYTES, lambda entry: entry[1])
_lock = threading.Lock()
# Requests that want the same missing value take turns, so that it is made once.
_makers: WeakValueDictionary[tuple, threading.Semaphore] = WeakValueDictionary()


def _after_fork() -> None:
    _makers.clear()
    _lock.release()


if hasattr(os, "register_at_fork"):
    # A job forked while another thread held a lock would wait for it for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork
    )


def remember(
    dataset_id: str | None, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]
) -> Value:
    """The value kept under `key`, which is made first if there is none."""
    with _lock:
        if entry := _entries.get((dataset_id, key)):
            return entry[0]
        turn = _makers.setdefault((dataset_id, key), threading.Semaphore())
    with turn:
        with _lock:
            entry = _entries.get((dataset_id, key))
        if entry is None:
            value = make()
            entry = value, min(max(size(value), MIN_ENTRY_BYTES), MAX_ENTRY_BYTES)
            with _lock:
                _entries[dataset_id, key] = entry
    return entry[0]


def release(dataset_id: str | None) -> None:
    """Drop what is kept of one stored data set, or with None, of the examples."""
    with _lock:
        for key in [key for key in _entries if key[0] == dataset_id]:
            del _entries[key]
