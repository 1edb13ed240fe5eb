"""A path beside the table's other columns, and its sampling error."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.scales import MetricSpec, metric_of
from manifold_core.backend.storage import memory
from manifold_core.backend.storage.cache import cached
from manifold_core.data import Prepared
from manifold_core.data.survey import sample_rows
from manifold_core.statistics.profiles import (
    NeighborSmoother,
    PathProfile,
    even_stops,
    path_profile,
)
from manifold_core.statistics.resampling import Bundle, distance_intervals, geodesic_bundle
from manifold_core.statistics.rows import DataSupport

MAX_PROFILE_ROWS = 20_000
N_RESAMPLES = 100
_MAX_PROFILE_CELLS = 5_000_000
# All the curves share this many stops, within these limits for each.
_STOP_BUDGET, _MIN_STOPS, _MAX_STOPS = 600, 12, 50


@dataclass(frozen=True)
class Resampled:
    """What is known so far. `profile` holds the band, and `intervals` one for each row."""

    bundle: Bundle
    profile: PathProfile | None = None
    intervals: tuple[Floats, Floats] | None = None


def profile_rows(data: Prepared) -> Integers:
    """The rows that a profile averages: all, or a seeded sample of a long or wide table."""
    width = len(data.columns) + len(data.annotations)
    return sample_rows(len(data.points), min(MAX_PROFILE_ROWS, _MAX_PROFILE_CELLS // width))


def profile_along(
    spec: DataSpec, curve: Floats, label: str | None = None, bundle: Bundle | None = None
) -> PathProfile:
    """Of every numeric column, with the classes in the column `label`."""
    data = prepared(spec)
    rows = profile_rows(data)
    frame = data.table.frame.loc[data.index[rows]]
    values: pd.DataFrame = frame[[*data.columns, *data.annotations]]
    labels = None if label is None else frame[label]
    profile = path_profile(data.points[rows], curve, values, labels, bundle=bundle)
    return replace(profile, nearest=rows[profile.nearest])


def empty_shares(spec: DataSpec, curves: Floats) -> Floats:
    """The share of each curve that lies in empty space."""
    support = memory.remember(
        spec.dataset_id, ("support", spec), lambda: DataSupport(prepared(spec).points), lambda _: 0
    )
    stops = _stops(curves)
    return 1 - support.contains(np.concatenate(stops)).reshape(stops.shape[:2]).mean(axis=1)


def nearest_rows(spec: DataSpec, points: Floats) -> Integers:
    rows, smoother = _smoother(spec)
    return rows[smoother.weights(points)[1]]


def in_layout(spec: DataSpec, layout: str, curves: Floats) -> Floats:
    """The curves in a layout, (n_curves, n_stops, 2): each stop among its nearest rows' places."""
    (rows, smoother), stops = _smoother(spec), _stops(curves)
    places = smoother.predict(np.concatenate(stops), prepared(spec).layouts[layout][rows])
    return places.reshape(*stops.shape[:2], 2)


@cached
def resample(spec: MetricSpec, start: Floats, end: Floats, every_row: bool) -> Resampled:
    """The bundle from `start` to `end`, and then intervals for `every_row`."""
    metric = metric_of(spec)

    def on_paths(share: float, bundle: Bundle) -> None:
        report(share, f"path {len(bundle.lengths)} of {N_RESAMPLES}", Resampled(bundle))

    report(0, "refitting the metric")
    bundle = geodesic_bundle(metric, start, end, N_RESAMPLES, progress=on_paths)
    curve = metric.geodesics(start, end).points[0]
    found = Resampled(bundle, profile_along(spec.data, curve, bundle=bundle))
    if every_row:
        text = "each row's distance"
        report(0, text, found)
        intervals = distance_intervals(
            metric, start, metric.X, progress=lambda share: report(share, text)
        )
        found = replace(found, intervals=intervals)
    return found


def _stops(curves: Floats) -> Floats:
    return even_stops(curves, min(max(_STOP_BUDGET // len(curves), _MIN_STOPS), _MAX_STOPS))


def _smoother(spec: DataSpec) -> tuple[Integers, NeighborSmoother]:
    def make() -> tuple[Integers, NeighborSmoother]:
        points = prepared(spec).points
        rows = sample_rows(len(points), MAX_PROFILE_ROWS)
        return rows, NeighborSmoother(points[rows])

    return memory.remember(spec.dataset_id, ("smoother", spec), make, lambda _: 10_000_000)
