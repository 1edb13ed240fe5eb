"""The numbers, the scripts and the animation behind the Geodesics page."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.paths.geodesics import MAX_MATRIX_ROWS, SolvedPaths
from manifold_core.backend.paths.trajectories import empty_shares, profile_rows
from manifold_core.backend.scales import sigma_along

from ..common.export import comment, coordinates_table, python, rows_table
from ..common.settings import Setting, View
from ..figures.theme import Figure
from ..shared.data import data_script
from ..shared.model import METRIC, SIGMA, metric_script, scales
from .ends import describe
from .profile import label_of, profile_of
from .scene import GeodesicsScene
from .settings import AXES, COMPARED, DISTANCES, END, RESAMPLE, START, VIEW
from .work import Work, matrix_call

T = TypeVar("T")

UNSOLVED = "The curves are not solved yet. Wait for them, or press Try again."


def lengths_table(view: View) -> pd.DataFrame:
    """One row for each curve, with the ids and labels of the rows that it joins."""
    work = Work(view)
    starts, ends = work.rows
    parts = [
        pd.DataFrame(
            {
                **_describe_ends(work, "from", "A", starts),
                **_describe_ends(work, "to", "B", ends),
                "metric": work.metric.family,
                "sigma": paths.sigma,
                "rho": work.metric.rho,
                "geodesic length": paths.length,
                "numerical error": paths.length_error,
                "straight length": paths.straight_length,
                "converged": paths.converged,
                "share in empty space": empty_shares(work.metric.data, paths.points),
            }
        )
        for paths in _all_paths(work)
    ]
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "curve", table.index + 1)
    if bundle := work.bundle:
        table["length (5%)"], table["length (95%)"] = bundle.interval()
        table["resamples"] = len(bundle.lengths)
    return table


def curves_table(view: View) -> pd.DataFrame:
    """One row for each node of each curve, numbered as in `lengths_table`."""
    work = Work(view)
    curves = [curve for paths in _all_paths(work) for curve in paths.points]
    return _nodes_table(work, curves)


def bundle_table(view: View) -> pd.DataFrame:
    work = Work(view)
    advice = f"Show one pair, switch on “{RESAMPLE.label}”, and wait for the paths."
    bundle = _ready(work.bundle, advice)
    table = _nodes_table(work, list(bundle.points))
    n_nodes = bundle.points.shape[1]
    table.insert(1, "route", np.repeat(bundle.routes + 1, n_nodes), allow_duplicates=True)
    table.insert(2, "length", np.repeat(bundle.lengths, n_nodes), allow_duplicates=True)
    return table


def field_table(view: View) -> pd.DataFrame:
    """The values behind the background."""
    work = Work(_with(view, {VIEW: AXES}))
    picture = _ready(work.backdrop, "Draw on two axes, and wait for the background.").field
    quantity = "log10 volume" if work.layers.quantity == "volume" else "curvature"
    names = [*(work.data.axis_names[axis] for axis in picture.grid.axes), quantity]
    values = np.column_stack([picture.grid.places, picture.values.ravel()])
    return pd.DataFrame(values, columns=names)


def row_distances_table(view: View) -> pd.DataFrame:
    """Every row of the source, by its id, with its distance from A."""
    work = Work(_with(view, {DISTANCES: True}))
    distances = _ready(work.distances, f"Switch on “{DISTANCES.label}”, and wait for the colours.")
    results = pd.DataFrame({"distance from A": distances})
    if view[RESAMPLE] and view[DISTANCES] and work.resampling_call:
        advice = f"The intervals are not ready. Wait for them, or switch off “{RESAMPLE.label}”."
        low, high = _ready(work.resampled.intervals if work.resampled else None, advice)
        results["distance (5%)"], results["distance (95%)"] = low, high
    results["A"] = describe(view, view[START])
    return rows_table(work.data, results)


def matrix_table(view: View) -> pd.DataFrame:
    limit = f"The matrix is limited to {MAX_MATRIX_ROWS:,} rows. Export the distances from A."
    call = _ready(matrix_call(view), limit)
    matrix = _ready(call.peek(), "Under Advanced, press “Compute all distances” first.")
    ids = Work(view).data.row_ids.reset_index(drop=True)
    # More digits than the solver has would only double the file.
    return pd.concat([ids, pd.DataFrame(matrix.astype(np.float32), columns=list(ids))], axis=1)


def profile_table(view: View) -> pd.DataFrame:
    work = Work(view)
    profile = _ready(profile_of(work), UNSOLVED)
    nearest = work.data.row_ids.iloc[profile.nearest].to_numpy()
    about = pd.DataFrame({**_named_ends(view), "nearest row": nearest})
    return pd.concat([about, profile.to_frame()], axis=1)


def changes_table(view: View) -> pd.DataFrame:
    profile = _ready(profile_of(Work(view)), UNSOLVED)
    changes, values = profile.changes, profile.values[profile.changes.index]
    columns = {
        **_named_ends(view),
        "column": changes.index,
        "change in standard deviations": changes.to_numpy(),
        "near A": values.iloc[0].to_numpy(),
        "near B": values.iloc[-1].to_numpy(),
    }
    return pd.DataFrame(columns)


def script(view: View) -> str:
    work = Work(view)
    source = _paths_script(work) + python(
        """
        straight = metric.straight_length(starts, ends)
        print(paths.length, paths.length_error, straight, paths.converged, sep="\\n")
        """
    )
    if work.kind == "sigmas":
        source += python(
            """
            compared = {
                sigma: metric.with_scales(sigma, metric.rho).geodesics(starts, ends)
                for sigma in $sigmas
            }
            print({sigma: path.length for sigma, path in compared.items()})
            """,
            sigmas=list(view[COMPARED]),
        )
    if view[DISTANCES]:
        source += python("distances = metric.distance_field($a, X)", a=work.a)
    if work.resampling_call:
        source += "print(bundle.interval(), bundle.shares)\n"
    return source


def profile_script(view: View) -> str:
    work = Work(view)
    source = _paths_script(work) + "\nfrom manifold_core.statistics.profiles import path_profile\n"
    label, rows, count = label_of(work), "", len(profile_rows(work.data))
    if count < len(work.data.points):
        source += "from manifold_core.data.survey import sample_rows\n\n"
        source, rows = source + f"rows = sample_rows(len(X), {count})", "[rows]"
    arguments = [f"X{rows}", "paths.points[0]", f"data.numbers{rows and '.iloc'}{rows}"]
    arguments += [f"data.column($label){rows and '.iloc'}{rows}"] * (label is not None)
    arguments += ["bundle=bundle"] * (work.resampling_call is not None)
    source += "\n" + python(f"profile = path_profile({', '.join(arguments)})", label=label)
    return source + "print(profile.classes_passed, profile.changes)\n"


def sweep_frame(view: View, position: float) -> tuple[str, Figure]:
    sigma = sigma_along(scales(view).sigma_range, position)
    scene = GeodesicsScene(_with(view, {METRIC: view[METRIC], SIGMA: sigma, RESAMPLE: False}))
    if scene.work.slow_call is not None:
        raise ValueError(
            f"At σ = {sigma:g} this view is too slow to animate. Show fewer curves, leave out the "
            "distances, or use fewer rows or dimensions."
        )
    return f"σ = {sigma:g}", scene.figure()


def _with(view: View, changes: dict[Setting[Any], Any]) -> View:
    return View(view.address | {s.name: s.format(value) for s, value in changes.items()})


def _ready(result: T | None, advice: str) -> T:
    if result is None:
        raise ValueError(advice)
    return result


def _all_paths(work: Work) -> list[SolvedPaths]:
    if work.kind == "sigmas" and len(work.compared) < len(work.view[COMPARED]):
        raise ValueError(UNSOLVED)
    return [_ready(work.paths, UNSOLVED), *work.compared]


def _nodes_table(work: Work, curves: list[Floats]) -> pd.DataFrame:
    numbers = [(n, node) for n, curve in enumerate(curves, 1) for node in range(1, len(curve) + 1)]
    coordinates = coordinates_table(work.data, np.vstack(curves))
    return pd.concat([pd.DataFrame(numbers, columns=["curve", "node"]), coordinates], axis=1)


def _paths_script(work: Work) -> str:
    source = data_script(work.view) + metric_script(work.metric)
    if work.is_pair:
        source += comment("From {from} to {to}.".format_map(_named_ends(work.view)))
    for name, rows, place in zip(("starts", "ends"), work.rows, work.ends, strict=True):
        value = "$place" if rows is None else "X[$rows]"
        source += python(f"{name} = {value}", place=place, rows=rows)
    source += "paths = metric.geodesics(starts, ends)\n"
    if work.resampling_call:
        source += "\nfrom manifold_core.statistics.resampling import geodesic_bundle\n\n"
        source += "bundle = geodesic_bundle(metric, starts, ends)\n"
    return source


def _named_ends(view: View) -> dict[str, str]:
    return {"from": describe(view, view[START]), "to": describe(view, view[END])}


def _describe_ends(work: Work, side: str, letter: str, rows: Integers | int | None) -> dict:
    if rows is None:
        return {side: letter}
    columns = {side: work.data.row_ids.to_numpy()[rows]}
    if (labels := work.data.labels) is not None:
        columns[f"{side} {labels.name}"] = labels.to_numpy()[rows]
    return columns
