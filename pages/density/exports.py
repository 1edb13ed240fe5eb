"""The numbers and the script behind the Density plot.

Places are in the columns' own units, and densities are per unit of those.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from manifold_core.analysis.running import MAX_CLUSTERED_AXES, N_RESAMPLES
from manifold_core.backend.densities.clusters import Clusters
from manifold_core.backend.densities.density import N_SAMPLES, Details, row_scores
from manifold_core.backend.densities.density_pictures import DensityPicture, Plane
from manifold_core.backend.paths.projection import projection_of

from ..common.export import coordinates_table, python, rows_table
from ..common.settings import View
from ..shared.data import current_data, data_spec
from ..shared.fitting import model_script
from ..shared.verdicts import scores_frame
from .scene import DensityScene
from .settings import ALL_COLUMNS, CLUSTERS, STUDY, n_clusters_of


def grid_table(view: View, pictures: Mapping[str, DensityPicture]) -> pd.DataFrame:
    """A row for each node, and a column for each picture, whose key ends the column's name."""
    first = next(iter(pictures.values()))
    places = current_data(view).to_frame(first.grid.nodes(first.means[0]))
    quantity = "log_marginal_density" if first.kind == "marginal" else "log_density"
    values = {quantity + ending: each.log_density.ravel() for ending, each in pictures.items()}
    return pd.concat([places.iloc[:, list(first.grid.axes)], pd.DataFrame(values)], axis=1)


def density_table(view: View) -> pd.DataFrame:
    scene, _ = _fitted(view)
    pictures = scene.pictures.items()
    return grid_table(view, {f"_{name}" * bool(scene.baseline): each for name, each in pictures})


def points_table(view: View) -> pd.DataFrame:
    scene, _ = _fitted(view)
    scores = row_scores(scene.model)
    rows = scores.index.to_numpy()
    places = coordinates_table(scene.data, scene.data.points[rows]).set_axis(rows)
    results = scores.assign(log_density=scene.log_densities(scores))
    results.insert(1, "cluster", _clusters(view).labels[rows].astype(int))
    return rows_table(scene.data, pd.concat([places, results], axis=1), rows)


def clusters_table(view: View) -> pd.DataFrame:
    if (found := _clusters(view)).stability is None:
        raise ValueError("Wait until the clusters are resampled.")
    table = pd.DataFrame({"size": found.sizes, "stability": np.r_[np.nan, found.stability]})
    return table[table["size"] > 0].reset_index(names="cluster")


def tangent_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    names = [f"normal {name}" for name in scene.data.axis_names]
    places = pd.DataFrame(details.tangent[scene.component], columns=names)
    return rows_table(scene.data, places.assign(component=scene.component + 1), details.drawn.index)


def components_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    names, count = scene.data.axis_names, scene.model.n_components
    pairs = [f"covariance {first}, {second}" for first in names for second in names]
    parts = [
        pd.DataFrame({"component": np.arange(1, count + 1)}, dtype=object),
        details.components,
        coordinates_table(scene.data, scene.means, reconstruct=True).add_prefix("mean "),
        pd.DataFrame(details.covariances.reshape(count, -1), columns=pairs),
    ]
    table = pd.concat(parts, axis=1)
    if details.background_weight is not None:
        table.loc[count, ["component", "weight"]] = ["background", details.background_weight]
    return table


def samples_table(view: View) -> pd.DataFrame:
    scene, details = _fitted(view)
    places = coordinates_table(scene.data, details.samples, reconstruct=True)
    return pd.concat([places, pd.Series(details.sample_components, name="component")], axis=1)


def scores_table(view: View) -> pd.DataFrame:
    if (study := STUDY.result(view)) is None or (
        own := DensityScene(view, study).own_score
    ) is None:
        raise ValueError("Wait until the models are scored.")
    return scores_frame(study.scores, own)


def script(view: View) -> str:
    scene, _ = _fitted(view)
    source = model_script(view, scene.model) + picture_lines(view, scene.plane)
    source += _baseline_lines(scene) + _cluster_lines(view) + "\n"
    return source + python(
        """
        # Each point's numbers. `data.to_frame` puts places in the columns' own units.
        import numpy as np

        log_density = land.score_samples(X) - np.log(data.axis_scale).sum()
        component, background = land.predict(X) + 1, land.background_proba(X)
        tangent = land.normal_coordinates(X, component=$component)
        samples, means = data.to_frame(land.sample($count)[0]), data.to_frame(land.means_)
        print(land.weights_, land.background_weight_, means, stability, sep="\\n")

        # Held-out scores, all on the same folds, and the paired error of each difference.
        from manifold_core.baselines.density import reference_held_out
        from manifold_core.folds import compare
        from manifold_core.land import held_out_scores

        scores = reference_held_out(X, land.n_components)
        for estimator in $estimators:
            unfitted = LAND(**land.get_params() | {"estimator": estimator})
            scores[estimator] = held_out_scores(unfitted, X)
        for name, score in scores.items():
            print(name, score.mean, compare(scores[land.estimator], score))
        """,
        component=scene.component,
        count=N_SAMPLES,
        estimators=[name for name in scene.pictures if name != "gaussian_mixture"],
    )


def picture_lines(view: View, plane: Plane) -> str:
    """Lines that draw the variable `land` into the variable `picture`."""
    return "\n" + python(
        """
        # The picture: log densities per unit of the columns' own units, indexed [y, x].
        from numpy import array

        from manifold_core.backend.densities.density_pictures import Plane, land_picture

        window, plane = array($window), Plane($axes, through=$through)
        drawn = land_picture(land, window, plane)
        picture = drawn.in_units(data.axis_scale).log_density
        """,
        window=projection_of(data_spec(view), plane.axes).window,
        axes=plane.axes,
        through=plane.through,
    )


def _baseline_lines(scene: DensityScene) -> str:
    if scene.baseline is None:
        return ""
    if scene.baseline == "least_squares":
        [other] = scene.pictures.keys() - {scene.model.estimator}
        lines = """
        baseline = LAND(**land.get_params() | {"estimator": $other, "means_init": None}).fit(X)
        beside = land_picture(baseline, window, plane)
        """
    else:
        other = scene.baseline
        lines = """
        from manifold_core.backend.densities.density_pictures import gaussian_picture
        from manifold_core.baselines.density import fit_gaussian_mixture

        baseline = fit_gaussian_mixture(X, land.n_components)
        beside = gaussian_picture(baseline, drawn, plane.through or 0)
        """
    last = "baseline_picture = beside.in_units(data.axis_scale).log_density\n"
    return "\n" + python(lines, other=other) + last


def _cluster_lines(view: View) -> str:
    space = "clustered = X\n"
    if view[ALL_COLUMNS]:
        space = python(
            """
            from manifold_core.data.pca import principal_components

            clustered = data.all_columns @ principal_components(data.all_columns, $count)[0].T
            """,
            count=MAX_CLUSTERED_AXES,
        )
    found = python(
        """
        clustering = GeodesicClustering($n_clusters).fit(clustered)
        cluster = clustering.labels_ + 1
        stability = cluster_stability(clustering, clustered, $n_resamples)
        """,
        n_clusters=n_clusters_of(view) or "auto",
        n_resamples=N_RESAMPLES,
    )
    return "\nfrom manifold_core import GeodesicClustering, cluster_stability\n" + space + found


def _fitted(view: View) -> tuple[DensityScene, Details]:
    study = STUDY.so_far(view)
    if study is None or study.details is None:
        raise ValueError("Wait until the model is fitted.")
    return DensityScene(view, study), study.details


def _clusters(view: View) -> Clusters:
    if (found := CLUSTERS.so_far(view)) is None:
        raise ValueError("Wait until the clusters are found.")
    return found
