"""A progress bar for any function that takes `progress=`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from manifold_core.lllvm import FitProgress

_SHARE = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_COUNT = "{desc}: iteration {n}, {elapsed}{postfix}"


@contextmanager
def progress_bar(title: str = "Fitting", delay: float = 0.5) -> Iterator[Callable[..., None]]:
    """A callback for `progress=`, which draws a bar once the work has taken `delay` seconds.

    The bar is text, so it needs no widgets, and is the same in a notebook and in a terminal.
    """
    with tqdm(desc=title, total=1.0, delay=delay, miniters=0, bar_format=_SHARE) as bar:

        def report(state: float | FitProgress, detail: object = None) -> None:
            if isinstance(state, FitProgress):
                # LL-LVM cannot know how many iterations it will take.
                bar.total, bar.bar_format = None, _COUNT
                bar.set_postfix_str(f"ELBO {state.lower_bounds[-1]:,.1f}", refresh=False)
                bar.update()
            else:
                bar.set_postfix_str(detail if isinstance(detail, str) else "", refresh=False)
                bar.update(min(state, 1) - bar.n)

        yield report
        if bar.total:
            report(1.0)
