"""The numbers, the script and the animation behind the Geodesics plot."""

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.scales import sigma_along

from ..common.data import data_script
from ..common.export import coordinates_table, python
from ..common.model import scales
from ..common.settings import View
from ..figures.theme import Figure
from .scene import Scene


def distances_table(view: View) -> pd.DataFrame:
    """One row for each curve, with the ids and labels of the data points that it joins."""
    scene = Scene(view)
    starts, ends = scene.rows
    parts = [
        pd.DataFrame(
            {
                **_describe_ends(scene, "from", "A", starts),
                **_describe_ends(scene, "to", "B", ends),
                "sigma": routes.sigma,
                "rho": scene.rho,
                "geodesic length": routes.length,
                "straight length": routes.straight_length,
                "converged": routes.converged,
            }
        )
        for routes in (scene.routes, *scene.compared)
    ]
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "curve", table.index + 1)
    return table


def curves_table(view: View) -> pd.DataFrame:
    """One row for each node of each curve, numbered as in `distances_table`."""
    scene = Scene(view)
    curves = [curve for routes in (scene.routes, *scene.compared) for curve in routes.points]
    numbers = [(n, node) for n, curve in enumerate(curves, 1) for node in range(1, len(curve) + 1)]
    coordinates = coordinates_table(scene.data, np.vstack(curves))
    return pd.concat([pd.DataFrame(numbers, columns=["curve", "node"]), coordinates], axis=1)


def volume_table(view: View) -> pd.DataFrame:
    scene = Scene(view)
    picture = scene.terrain.log_volume(scene.sigma, scene.rho, scene.a)
    columns = [*np.meshgrid(picture.xs, picture.ys), picture.values]
    names = [*(scene.data.axis_names[axis] for axis in scene.terrain.axes), "log10 volume"]
    return pd.DataFrame(np.column_stack([column.ravel() for column in columns]), columns=names)


def script(view: View) -> str:
    scene = Scene(view)
    source = data_script(view) + "\nfrom manifold_core import LocalMetric\n\n"
    for name, rows, place in zip(("starts", "ends"), scene.rows, scene.ends, strict=True):
        source += _assign_ends(name, rows, place)
    source += python(
        """
        metric = LocalMetric(X, sigma=$sigma, rho=$rho)
        paths = metric.geodesics(starts, ends)
        straight = metric.straight_length(starts, ends)
        print(paths.length, straight, paths.converged, sep="\\n")
        """,
        sigma=scene.sigma,
        rho=scene.rho,
    )
    if scene.compared:
        source += python(
            """
            compared = {
                sigma: LocalMetric(X, sigma, metric.rho).geodesics(starts, ends)
                for sigma in $sigmas
            }
            print({sigma: path.length for sigma, path in compared.items()})
            """,
            sigmas=[routes.sigma for routes in scene.compared],
        )
    return source


def sweep_frame(view: View, position: float) -> tuple[str, Figure]:
    sigma = sigma_along(scales(view).sigma_range, position)
    return f"σ = {sigma:g}", Scene(view, sigma).figure()


def _assign_ends(name: str, rows: Integers | None, place: Floats) -> str:
    if rows is None:
        return python(f"{name} = $place", place=place)
    return python(f"{name} = X[$rows]", rows=rows)


def _describe_ends(scene: Scene, side: str, letter: str, rows: Integers | None) -> dict:
    if rows is None:
        return {side: letter}
    columns = {side: scene.data.row_ids.to_numpy()[rows]}
    if (labels := scene.data.labels) is not None:
        columns[f"{side} {labels.name}"] = labels.to_numpy()[rows]
    return columns
