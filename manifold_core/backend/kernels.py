"""Loading the compiled kernels before anyone has to wait for them."""

from collections.abc import Callable

from numba.core.event import Event, Listener, install_listener

from manifold_core import land, lllvm, metrics


class _FirstCompilation(Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.pending = [announce]

    def on_start(self, event: Event) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, event: Event) -> None:
        pass


def load_kernels(on_compile: Callable[[], None] = lambda: None) -> None:
    """Load every kernel, calling `on_compile` once if some must be compiled first."""
    with install_listener("numba:compile", _FirstCompilation(on_compile)):
        for package in (metrics, land, lllvm):
            package.warm_up()
