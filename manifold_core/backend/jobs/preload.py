"""Imported by a process that will do jobs, so that no job waits for imports or kernels."""

import gc
import pkgutil
from importlib import import_module

from manifold_core import backend
from manifold_core.backend.kernels import load_kernels
from manifold_core.backend.storage.digests import code_version

for module in pkgutil.iter_modules(backend.__path__):
    import_module(f"{backend.__name__}.{module.name}")
load_kernels()
code_version()
# Otherwise each forked job's first collection would copy every page of the heap.
gc.freeze()
