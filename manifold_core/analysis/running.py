"""`analyse`: one call from a table to an `Analysis`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from manifold_core.analysis.clusters import ClusterRule
from manifold_core.analysis.density import Density
from manifold_core.analysis.outliers import OutlierDetector
from manifold_core.analysis.projection import Preprocessing
from manifold_core.analysis.record import AnalysisChoices, Fit
from manifold_core.analysis.result import FALSE_ALARM_RATE, Analysis, Rows, check_rate, own_index
from manifold_core.analysis.selection import Progress, select_density
from manifold_core.data import Prepared, Table, as_table, prepare, suggest_dimensions
from manifold_core.data.dimensions import DimensionSuggestion
from manifold_core.data.pca import principal_components
from manifold_core.data.preparation import default_columns, is_map
from manifold_core.land import MAX_FEATURES
from manifold_core.statistics.clustering import GeodesicClustering, cluster_stability
from manifold_core.threads import serial_libraries

MIN_ROWS = 15
MAX_CLUSTERED_AXES = 30
N_RESAMPLES = 10


@serial_libraries()
def analyse(
    table: Rows | Prepared,
    *,
    columns: Sequence[str] | None = None,
    n_dimensions: int | None = None,
    n_clusters: int | Literal["auto"] = "auto",
    false_alarm_rate: float = FALSE_ALARM_RATE,
    progress: Progress | None = None,
    partial: Callable[[Analysis], None] | None = None,
) -> Analysis:
    """Choose the dimensions, metric, density and clusters of a table, and find its outliers.

    Parameters
    ----------
    table : Table, DataFrame, array, or the result of `prepare` to keep its choices
    columns : by default, every column of measurements
    n_dimensions : how many the metric and the density use; by default as suggested, up to 10
    n_clusters : "auto" gives as many as valleys of the density separate
    false_alarm_rate : the share of new, ordinary rows that would be flagged
    progress : gets the share done and a message; raise in it to cancel
    partial : gets the analysis so far, before it has a density

    Examples
    --------
    >>> from manifold_core import load_example
    >>> analysis = analyse(load_example("moons"))
    >>> len(analysis.clusters), analysis.score([[9.0, 9.0]])["outlier"].item()
    (2, True)
    """
    check_rate(false_alarm_rate)
    progress, partial = progress or (lambda *_: None), partial or (lambda _: None)
    progress(0.0, "Choosing the dimensions")
    data, suggestion = _prepared(table, columns, n_dimensions)
    if (n_distinct := len(np.unique(data.points, axis=0))) < MIN_ROWS:
        raise ValueError(
            f"An analysis needs at least {MIN_ROWS} different complete rows, and there are "
            f"{n_distinct}."
        )

    progress(0.03, "Finding clusters")
    # Fewer coordinates would close valleys, and the clusterer copes with noise by itself.
    axes = principal_components(data.all_columns, MAX_CLUSTERED_AXES)[0]
    clustered = data.all_columns @ axes.T
    clusterer = GeodesicClustering(n_clusters).fit(clustered)
    progress(0.08, "Finding outliers")
    projection = Preprocessing.of(data)
    scaled = projection.scaled(data.table.features)
    fit = Fit(
        _choices(data, suggestion, n_clusters != "auto"),
        projection,
        OutlierDetector.fit(scaled, data.scaling == "standardize"),
        ClusterRule.of(axes, clustered, clusterer.labels_),
    )
    index = (
        data.table.features.index if isinstance(table, Prepared) else own_index(table, data.table)
    )
    scores = fit.scores(scaled)
    found = Analysis(_essentials(data), index, fit, scores, false_alarm_rate)
    partial(found)

    if fit.clusters.count > 1:
        stability = cluster_stability(
            clusterer,
            clustered,
            N_RESAMPLES,
            lambda share, _: progress(0.15 + 0.15 * share, "Resampling the clusters"),
        )
        fit = replace(fit, stability=stability)
        partial(replace(found, fit=fit))

    # One gross error would decide between densities by their tails alone.
    usual = scaled[
        (scores.outlier_score <= fit.detector.gross) & data.table.features.index.isin(data.index)
    ]
    selection, kept = select_density(
        data.points,
        projection.points(usual),
        lambda share, text: progress(0.3 + 0.65 * share, text),
    )
    progress(0.95, "Scoring the rows")
    density = Density.extending(kept, projection, usual)
    scores = replace(scores, log_density=density.log_density(projection, scaled))
    return replace(found, fit=replace(fit, selection=selection, density=density), scores=scores)


def measured_columns(table: Table) -> list[str]:
    """The columns that are analysed by default. Beside a map's two, all the others count too."""
    names = default_columns(table)
    return (
        table.names("feature")
        if is_map(table, names) and len(table.names("feature")) > 2
        else names
    )


def kept_dimensions(suggestion: DimensionSuggestion) -> int:
    """As many as are suggested, if every kind of density can take them."""
    return min(suggestion.n_dimensions, MAX_FEATURES)


def _prepared(
    table: Rows | Prepared, columns: Sequence[str] | None, n_dimensions: int | None
) -> tuple[Prepared, DimensionSuggestion]:
    if isinstance(table, Prepared):
        if columns is not None or n_dimensions is not None:
            raise ValueError("Prepared data has its columns and dimensions already.")
        return table, suggest_dimensions(table)
    source = as_table(table)
    names = measured_columns(source) if columns is None else columns
    suggestion = suggest_dimensions(prepare(source, columns=names, trim=True))
    count = kept_dimensions(suggestion) if n_dimensions is None else n_dimensions
    return prepare(source, columns=names, n_dimensions=count, trim=True), suggestion


def _choices(
    data: Prepared, suggestion: DimensionSuggestion, clusters_given: bool
) -> AnalysisChoices:
    reason, chosen = suggestion.explanation, data.n_dimensions == kept_dimensions(suggestion)
    if not chosen:
        reason = f"That number was given; {kept_dimensions(suggestion)} would have been chosen."
    elif suggestion.n_dimensions > MAX_FEATURES:
        reason += f" Only {MAX_FEATURES} are kept, as a density cannot be estimated well in more."
    trimmed = data.trim and data.far_rows > 0
    notes = data.notes + ["Far outliers are left out of the fits, but are scored."] * trimmed
    return AnalysisChoices(
        data.method,
        data.scaling,
        trimmed,
        data.own_axis_names,
        chosen,
        reason,
        clusters_given,
        tuple(notes),
    )


def _essentials(data: Prepared) -> Table:
    """The table without the columns that the analysis does not use."""
    table = data.table
    columns = tuple(column for column in table.columns if column.role != "other")
    return replace(table, frame=table.frame[[column.name for column in columns]], columns=columns)
