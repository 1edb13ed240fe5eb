"""Example data sets: generated shapes, and the real ones of the papers."""

from dataclasses import replace

from manifold_core.data.examples.download import Progress
from manifold_core.data.examples.generated import SHAPES, Shape
from manifold_core.data.examples.published import PUBLISHED, Published
from manifold_core.data.table import Table

EXAMPLES: dict[str, Shape | Published] = {**SHAPES, **PUBLISHED}


def load_example(
    name: str,
    *,
    size: int | None = None,
    noise: float | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """An example data set, in the form that `read_table` gives.

    Parameters
    ----------
    name : str
        A key of `EXAMPLES`, such as ``"arc"`` or ``"frey_faces"``.
    size, noise, seed : optional
        For a generated shape: the number of points, the standard deviation of the noise on each
        coordinate, and the seed (0 by default).
    progress : callable, optional
        Called with the fraction received, if the example has to be downloaded.

    Examples
    --------
    >>> load_example("moons", size=100).features.shape
    (100, 2)
    """
    if name not in EXAMPLES:
        raise ValueError(f"There is no example named {name!r}. Choose from {', '.join(EXAMPLES)}.")
    example = EXAMPLES[name]
    if isinstance(example, Shape):
        return replace(example.table(size, noise, seed), name=name)
    if (size, noise, seed) != (None, None, None):
        raise ValueError(f"{name} is real data, so it takes no size, noise or seed.")
    return replace(example.table(progress), name=name)
