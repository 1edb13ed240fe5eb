"""Loading the compiled kernels before anyone has to wait for them."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

import numba
from numba.core import event

from .home import folder


def choose_cache_folder() -> None:
    """Keep compiled code in the app's home if the installation is read-only.

    numba decides as each kernel is defined, so this must precede the numerical imports.
    """
    if numba.config.CACHE_DIR:
        return
    try:
        TemporaryFile(dir=Path(__file__).parent).close()
    except OSError:
        import os

        os.environ["NUMBA_CACHE_DIR"] = str(folder("kernels"))
        numba.core.config.reload_config()


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.pending = [announce]

    def on_start(self, event: event.Event) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, event: event.Event) -> None:
        pass


def load_kernels(on_compile: Callable[[], None] = lambda: None) -> None:
    """Load every kernel, calling `on_compile` once if some must be compiled first."""
    if find_spec("manifold_core.geometry") is None:
        return
    from manifold_core.geometry import warm_up

    with event.install_listener("numba:compile", _FirstCompilation(on_compile)):
        warm_up()
