"""`DataSpec` names a data set and its preparation; `prepared` turns the name into points."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from manifold_core.backend.storage import memory, uploads
from manifold_core.backend.storage.digests import digest
from manifold_core.data.dimensions import DimensionSuggestion, suggest_dimensions
from manifold_core.data.examples import EXAMPLES, SHAPES, load_example
from manifold_core.data.examples.download import DownloadError, Progress
from manifold_core.data.preparation import default_columns, prepare
from manifold_core.data.prepared import Method, Prepared, Scaling
from manifold_core.data.table import Table

RETRY_SECONDS = 120

_failed_downloads: dict[str, tuple[float, str]] = {}


@dataclass(frozen=True)
class DataSpec:
    """All that decides a set of points. None stands for the data set's own default.

    `dataset` is the name of an example or the key of an upload. `size`, `noise` and `seed` count
    only for generated examples. `columns` are positions in the table; the other fields are those
    of `prepare`.
    """

    dataset: str = "arc"
    size: int | None = None
    noise: float | None = None
    seed: int | None = None
    columns: tuple[int, ...] | None = None
    method: Method | None = None
    n_dimensions: int = 2
    scaling: Scaling | None = None
    trim: bool = False

    @property
    def dataset_id(self) -> str | None:
        """The upload that results are filed under; None for an example."""
        return uploads.upload_id(self.dataset)

    @property
    def content_digest(self) -> str:
        """The same for all specs that give the same points from the same table."""
        return _prepared_and_digest(self)[1]

    @property
    def source(self) -> "DataSpec":
        """The same table with its default preparation, and a shape's defaults filled in."""
        if self.dataset not in SHAPES:
            return DataSpec(self.dataset)
        shape = SHAPES[self.dataset]
        return DataSpec(
            self.dataset,
            size=shape.size if self.size is None else self.size,
            noise=shape.noise if self.noise is None else float(self.noise),
            seed=self.seed or 0,
        )


def table_of(spec: DataSpec) -> Table:
    """The table as it was read or generated. Raises ValueError if it is missing."""
    source = spec.source
    return memory.remember(spec.dataset_id, ("table", source), lambda: _load(source), _table_bytes)


def prepared(spec: DataSpec) -> Prepared:
    """The points that a spec names. They are kept in memory and shared: do not write to them."""
    return _prepared_and_digest(spec)[0]


def dimension_suggestion(spec: DataSpec) -> DimensionSuggestion:
    """`suggest_dimensions`, worked out once for any number of dimensions that keeps these rows."""
    data = prepared(spec)
    key = ("dimensions", spec.source, data.columns, data.method, data.scaling, len(data.index))
    return memory.remember(spec.dataset_id, key, lambda: suggest_dimensions(data), lambda _: 0)


def download(name: str, progress: Progress | None = None) -> None:
    """Bring a published example onto this machine, trying again even if that has just failed."""
    _failed_downloads.pop(name, None)
    _load(DataSpec(name), progress)


def _load(source: DataSpec, progress: Progress | None = None) -> Table:
    name = source.dataset
    if name not in EXAMPLES:
        return uploads.load(name)
    # Without a network, every request that names the example would wait for the same timeout.
    retry_at, message = _failed_downloads.get(name, (0.0, ""))
    if time.monotonic() < retry_at:
        raise DownloadError(message)
    try:
        return load_example(
            name, size=source.size, noise=source.noise, seed=source.seed, progress=progress
        )
    except DownloadError as error:
        _failed_downloads[name] = time.monotonic() + RETRY_SECONDS, str(error)
        raise


def positions_of(names: Sequence[str], table: Table) -> tuple[int, ...]:
    """The columns of these names, as a `DataSpec` has them; −1 for one that is absent."""
    return tuple(table.frame.columns.get_indexer(names).tolist())


def default_positions(spec: DataSpec) -> tuple[int, ...]:
    """What `columns` stands for when it is None."""

    def make() -> tuple[int, ...]:
        table = table_of(spec)
        return positions_of(default_columns(table), table)

    return memory.remember(spec.dataset_id, ("columns", spec.source), make, lambda _: 0)


def column_names(spec: DataSpec) -> list[str] | None:
    """The names of the columns that a spec chooses, or None for the default ones."""
    if spec.columns is None:
        return None
    names = table_of(spec).frame.columns
    if not all(0 <= position < len(names) for position in spec.columns):
        raise ValueError(f"A chosen column does not exist: the table has {len(names):,}.")
    return [names[position] for position in spec.columns]


def _prepared_and_digest(spec: DataSpec) -> tuple[Prepared, str]:
    def make() -> tuple[Prepared, str]:
        data = prepare(
            table_of(spec),
            columns=column_names(spec),
            method=spec.method,
            n_dimensions=spec.n_dimensions,
            scaling=spec.scaling,
            trim=spec.trim,
        )
        source = list(vars(spec.source).values())
        return data, digest([source, data.columns, data.method, data.scaling, data.points])

    # An entry holds on to its table, so it is charged for it.
    return memory.remember(spec.dataset_id, spec, make, lambda made: _table_bytes(made[0].table))


def _table_bytes(table: Table) -> int:
    return 2 * 8 * table.frame.size
