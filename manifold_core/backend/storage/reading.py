"""Reads an upload where a fault cannot reach the server.

The libraries behind the binary formats are native code, which a damaged file can crash and a small
one can ask for any amount of memory. So these files are read in a process of their own.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from typing import Any

from manifold_core.backend.jobs.local import process_context
from manifold_core.data.readers import is_plain_text, read_table
from manifold_core.data.table import Table, TableError

# Enough for any table within the stated limits.
MAX_MEMORY_BYTES = 4_000_000_000
MAX_CPU_SECONDS = 600


def read_upload(content: bytes, labels: bytes | None = None, **options: Any) -> Table:
    """`read_table`, with a crash or a lack of memory raised as a ValueError."""
    if is_plain_text(content) and is_plain_text(labels or b""):
        return read_table(content, labels=labels, **options)
    with ProcessPoolExecutor(1, process_context(), _set_limits, (MAX_MEMORY_BYTES,)) as pool:
        try:
            return pool.submit(read_table, content, labels=labels, **options).result()
        except BrokenProcessPool:
            raise TableError(
                "The file is damaged, or takes more memory or time than this server allows. "
                "Save the table again, as CSV if you can."
            ) from None


def _set_limits(allowance: int) -> None:
    """Only Linux enforces the caps. Elsewhere the system ends the process once memory runs out."""
    if sys.platform == "linux":
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        caps = {resource.RLIMIT_DATA: used + allowance, resource.RLIMIT_CPU: MAX_CPU_SECONDS}
        for kind, cap in caps.items():
            # Refused only where a lower limit holds already.
            with suppress(ValueError):
                resource.setrlimit(kind, (cap, cap))
