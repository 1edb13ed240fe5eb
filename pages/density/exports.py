"""The numbers and the script behind the Density plot."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from manifold_core.backend.density import MARGINAL_DRAWS, N_SAMPLES, Details
from manifold_core.backend.density_pictures import DensityPicture, Grid

from ..common.export import coordinates_table, python, rows_table
from ..common.fitting import axis_titles, model_script
from ..common.settings import View
from .scene import Scene
from .settings import STUDY


def grid_table(view: View, pictures: Mapping[str, DensityPicture]) -> pd.DataFrame:
    """A row for each node, and a column of log densities for each picture."""
    places = next(iter(pictures.values())).grid.places
    values = [picture.log_density.ravel() for picture in pictures.values()]
    return pd.DataFrame(np.column_stack([places, *values]), columns=[*axis_titles(view), *pictures])


def density_table(view: View) -> pd.DataFrame:
    scene, _ = _fitted(view)
    column = "log_marginal_density" if scene.is_marginal else "log_density"
    pictures = scene.study.pictures
    return grid_table(
        view,
        {f"{column}_{name}" if scene.rival else column: pictures[name] for name in scene.names},
    )


def points_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    rows = details.points.index.to_numpy()
    places = coordinates_table(scene.data, scene.data.points[rows])
    return rows_table(scene.data, pd.concat([places.set_axis(rows), details.points], axis=1), rows)


def tangent_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    names = [f"normal {name}" for name in scene.data.axis_names]
    places = pd.DataFrame(details.tangent[scene.component], columns=names)
    return rows_table(scene.data, places.assign(component=scene.component + 1), details.drawn)


def components_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    names, count = scene.data.axis_names, scene.model.n_components
    means = scene.study.pictures[scene.model.estimator].means
    pairs = [f"covariance {first}, {second}" for first in names for second in names]
    parts = [
        pd.DataFrame({"component": np.arange(1, count + 1)}),
        details.components,
        coordinates_table(scene.data, means, reconstruct=True).add_prefix("mean "),
        pd.DataFrame(details.covariances.reshape(count, -1), columns=pairs),
    ]
    return pd.concat(parts, axis=1)


def samples_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    places = coordinates_table(scene.data, details.samples, reconstruct=True)
    return pd.concat([places, pd.Series(details.sample_clusters, name="component")], axis=1)


def scores_table(view: View) -> pd.DataFrame:
    if (study := STUDY.result(view)) is None:
        raise ValueError("Wait until the models are scored.")
    return pd.DataFrame(study.scores).T.reset_index(names="model")


def script(view: View) -> str:
    scene, _ = _fitted(view)
    picture = scene.study.pictures[scene.model.estimator]
    source = model_script(view, scene.model) + python(
        """
        log_density, cluster = land.score_samples(X), land.predict(X) + 1
        tangent = land.normal_coordinates(X, component=$component)
        samples, _ = land.sample($count)
        print(land.weights_, land.means_, log_density.mean(), sep="\\n")
        """,
        component=scene.component,
        count=N_SAMPLES,
    )
    source += grid_lines(picture.grid)
    source += picture_lines(picture, "picture", "land", scene.plane.through) + _rival_lines(scene)
    estimators = [name for name in scene.names if name != "gaussian_mixture"]
    return f"{source}\n" + python(
        """
        # Held-out scores, all on the same folds.
        from manifold_core import sigma_curve
        from manifold_core.baselines.density import reference_scores

        scores = reference_scores(X, land.n_components)
        for estimator in $estimators:
            curve = sigma_curve(X, land.n_components, [land.sigma], land.rho, estimator=estimator)
            scores.loc[estimator] = curve[scores.columns].iloc[0]
        print(scores)
        """,
        estimators=estimators,
    )


def grid_lines(grid: Grid) -> str:
    return "\n" + python(
        """
        # The picture, as log densities indexed [y, x].
        import numpy as np

        from manifold_core.backend import density_pictures as pictures

        grid = pictures.Grid(np.linspace(*$xs), np.linspace(*$ys), axes=$axes)
        """,
        xs=(grid.xs[0], grid.xs[-1], len(grid.xs)),
        ys=(grid.ys[0], grid.ys[-1], len(grid.ys)),
        axes=grid.axes,
    )


def picture_lines(picture: DensityPicture, name: str, land: str, through: int | None = None) -> str:
    """Lines that draw `picture` of the variable `land` into the variable `name`."""
    if picture.effective_draws is not None:
        cloud = f"cloud = pictures.draw_cloud({land}, {MARGINAL_DRAWS})\n"
        return f"{cloud}{name} = pictures.marginal(cloud, grid).log_density\n"
    return f"{name} = pictures.section({land}, grid, {through or 0}).log_density\n"


def _rival_lines(scene: Scene) -> str:
    if scene.rival == "least_squares":
        [other] = set(scene.names) - {scene.model.estimator}
        fit = 'rival = LAND(**land.get_params() | {"estimator": $other, "means_init": None}).fit(X)'
        lines = picture_lines(
            scene.study.pictures[other], "rival_picture", "rival", scene.plane.through
        )
        return "\n" + python(fit, other=other) + lines
    if scene.rival == "gaussian_mixture":
        through = "None" if scene.is_marginal else f"land.means_[{scene.plane.through or 0}]"
        return (
            "\nfrom manifold_core.baselines.density import fit_gaussian_mixture\n\n"
            "rival = fit_gaussian_mixture(X, land.n_components)\n"
            f"rival_picture = pictures.gaussian_picture(rival, grid, {through}).log_density\n"
        )
    return ""


def _fitted(view: View) -> tuple[Scene, Details]:
    scene = Scene(view)
    if scene.details is None:
        raise ValueError("Wait until the model is fitted.")
    return scene, scene.details
