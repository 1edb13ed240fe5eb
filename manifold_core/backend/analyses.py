"""The Analysis page's cached work: an analysis of a data set, and the scores of new rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from manifold_core.analysis import Analysis, analyse
from manifold_core.analysis.record import RowScores
from manifold_core.analysis.running import kept_dimensions, measured_columns
from manifold_core.backend.datasets import (
    DataSpec,
    default_positions,
    dimension_suggestion,
    positions_of,
    prepared,
    table_of,
)
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.storage import memory, saved_analyses, uploads
from manifold_core.backend.storage.cache import Call, cached
from manifold_core.data import Table

Count = int | Literal["auto"]


@dataclass(frozen=True)
class AnalysisSpec:
    """The points to analyse, and how many clusters to find in them."""

    data: DataSpec
    n_clusters: Count = "auto"


@dataclass(frozen=True)
class StoredKey:
    """A stored data set as the argument of a cached function, which need not give any points."""

    key: str

    @property
    def dataset_id(self) -> str | None:
        return uploads.upload_id(self.key)


def plan(source: DataSpec, given: dict[str, Any], n_clusters: Count) -> AnalysisSpec | StoredKey:
    """What to show for a table, where the user has `given` some fields of its `DataSpec`.

    That is its saved analysis, unless they ask for something else. Otherwise the other fields are
    chosen as `analyse` would, so that putting those choices in a link changes nothing.
    """
    if saved := saved_analyses.load(source.dataset):
        fields = choices_of(saved, table_of(source))
        if fields | given == fields and n_clusters in ("auto", saved.fit.clusters.count):
            return StoredKey(source.dataset)
    table = table_of(source)
    columns = memory.remember(
        source.dataset_id,
        ("measured", source),
        lambda: positions_of(measured_columns(table), table),
        lambda _: 0,
    )
    spec = replace(replace(source, columns=columns, trim=True), **given)
    if "n_dimensions" not in given:
        spec = replace(spec, n_dimensions=kept_dimensions(dimension_suggestion(spec)))
    if spec.columns == default_positions(source) and "columns" not in given:
        spec = replace(spec, columns=None)
    return AnalysisSpec(replace(spec, trim=spec.trim and prepared(spec).far_rows > 0), n_clusters)


def choices_of(analysis: Analysis, table: Table) -> dict[str, Any]:
    """The fields of a `DataSpec` that give the analysis's points from `table`."""
    names = ("method", "scaling", "trim", "n_dimensions")
    fields = {name: getattr(analysis.choices, name) for name in names}
    return fields | {"columns": positions_of(analysis.columns, table)}


def work(source: AnalysisSpec | StoredKey) -> Call[Analysis] | None:
    """The job that gives this analysis; None for a saved one."""
    return None if isinstance(source, StoredKey) else analysed.call(source)


def finished(source: AnalysisSpec | StoredKey) -> Analysis | None:
    """The analysis if it is saved or in the cache. Computes nothing."""
    if isinstance(source, StoredKey):
        return saved_analyses.load(source.key)
    return analysed.peek(source)


@cached
def analysed(spec: AnalysisSpec) -> Analysis:
    """Reports an `Analysis` without a density as its partial result."""
    last: list[Any] = [0.0, ""]

    def progress(share: float, text: str) -> None:
        last[:] = share, text
        report(share, text)

    return analyse(
        prepared(spec.data),
        n_clusters=spec.n_clusters,
        progress=progress,
        partial=lambda found: report(last[0], last[1], partial=found),
    )


@cached
def scored(source: AnalysisSpec | StoredKey, new: StoredKey) -> tuple[Table, RowScores]:
    """The rows of an upload, matched to the analysis's columns, and their scores."""
    report(None, "Scoring the new rows")
    analysis = finished(source) if isinstance(source, StoredKey) else analysed(source)
    if analysis is None:
        raise uploads.MissingDataError
    return analysis.match_and_score(table_of(DataSpec(new.key)))
