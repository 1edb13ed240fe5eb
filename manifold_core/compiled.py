"""How the numba kernels are compiled and cached. Each is serial, and releases the GIL."""

import hashlib
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.extending import overload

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


def decay(exponent: float) -> float:
    """exp(−exponent) for exponent ≥ 0. In a kernel it vectorises, which `math.exp` does not.

    There it keeps its argument's precision, and stops falling at exp(−80).
    """
    return float(np.exp(-exponent))


@overload(decay, jit_options={"fastmath": {"contract", "nsz"}}, strict=False)
def _compiled_decay(exponent: Any) -> Callable[[Any], Any]:
    real = np.dtype(exponent.name).type
    integer, digits = np.dtype(f"int{exponent.bitwidth}").type, np.finfo(real).nmant
    bias, per_octave = real(np.finfo(real).maxexp - 1), real(-1 / np.log(2))
    # The series of 2^x for |x| ≤ ½, highest power first: right to 2e-7, or to 1e-11.
    powers = range(6 if real is np.float32 else 9, -1, -1)
    series = tuple(real(np.log(2) ** power / math.factorial(power)) for power in powers)

    def compiled(exponent: Any) -> Any:
        octaves = min(exponent, real(80)) * per_octave
        whole, fraction = np.rint(octaves), real(0)
        for coefficient in series:
            fraction = fraction * (octaves - whole) + coefficient
        # These bits spell 2 to the power `whole`.
        return fraction * integer(integer(whole + bias) << digits).view(real)

    return compiled
