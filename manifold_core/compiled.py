"""How the numba kernels are compiled and cached. Each is serial, and releases the GIL."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

from manifold_core.home import folder, setting

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
# Everything but "no infinities" and "no NaNs", which the kernels use as markers.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def _cache_root() -> Path:
    """Beside the code if that can be written, or else in a folder of the user's.

    numba would fall back on such a folder by itself, but would drop the digest on the way.
    """
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR)
    beside = _PACKAGE / "__pycache__"
    if os.access(beside if beside.exists() else _PACKAGE, os.W_OK):
        return beside
    # A service may have a home of the app's, and no cache folder.
    if setting("HOME"):
        return folder("kernels")
    return platformdirs.user_cache_path("manifold-explorer", appauthor=False) / "kernels"


def _source_digest() -> str:
    # numba notices a change in a kernel's own file, but not in the kernels that it calls.
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source))
    return digest.hexdigest()[:16]


_CACHE_FOLDER = str(_cache_root() / _source_digest())


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        jit = numba.njit(nogil=True, cache=True, fastmath=_FAST_MATH, error_model="numpy")
        return cast(Function, jit(function))
    finally:
        numba.config.CACHE_DIR = usual_folder


@kernel
def decay(exponent: float) -> float:
    """exp(−exponent) for exponent ≥ 0, in a form that vectorises, which `math.exp` does not.

    The relative error is below 1e-10 up to 25, and the value stops falling at exp(−100).
    """
    x = -min(exponent, 100.0) / 256
    tail = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * tail)))
    for _ in range(8):
        value *= value
    return value
