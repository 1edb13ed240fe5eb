"""One view of the Density page: what is known of its model so far, and the figure of that."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.densities.clusters import Clusters
from manifold_core.backend.densities.density import MAX_DRAWN, Study, grid_of, previews
from manifold_core.backend.densities.density_pictures import ellipses
from manifold_core.backend.densities.models import Means
from manifold_core.folds import HeldOut, compare

from ..common.settings import View
from ..figures import density as draw
from ..figures.labelling import labelled
from ..figures.points import shown_rows
from ..figures.theme import Figure, Trace
from ..shared.data import colour_values, current_data
from ..shared.fitting import COMPONENT, ESTIMATORS, axis_titles, plane_revision
from ..shared.verdicts import margin, verdict, with_error
from .settings import (
    CLUSTERS,
    LINES,
    POINTS,
    SAMPLES,
    SCALE,
    SHOW,
    STUDY,
    baseline_of,
    model_of,
    plane_of,
)


class DensityScene:
    """Its pictures and log densities are per unit of the columns' own units, like the axes."""

    def __init__(
        self, view: View, study: Study, clusters: Clusters | None = None, is_preview: bool = False
    ) -> None:
        self.view, self.data, self.clusters = view, current_data(view), clusters
        self.model, self.plane, self.baseline = model_of(view), plane_of(view), baseline_of(view)
        self.details, self.scores, self.is_preview = study.details, study.scores, is_preview
        self.component = int(view[COMPONENT]) - 1
        self.is_tangent = view[SHOW] == "tangent"
        # From left to right.
        names = sorted(study.pictures, key=lambda name: name == self.baseline)
        self.pictures = {n: study.pictures[n].in_units(self.data.axis_scale) for n in names}

    @property
    def is_drawn(self) -> bool:
        return self.details is not None if self.is_tangent else bool(self.pictures)

    @property
    def means(self) -> Means:
        return tuple(map(tuple, self.pictures[self.model.estimator].means.tolist()))

    @property
    def own_score(self) -> HeldOut | None:
        return self.scores.get(self.model.estimator)

    def log_densities(self, rows: pd.DataFrame) -> pd.Series:
        """Those of some `row_scores`."""
        return rows["log_density"] - np.log(self.data.axis_scale).sum()

    def verdict(self) -> str:
        if (
            self.baseline == "least_squares"
            and self.baseline in self.scores
            and len(self.scores) > 1
        ):
            left, right = self.pictures
            lead = margin(compare(self.scores[left], self.scores[right]), "least squares")
            return f"In held-out log-likelihood, {ESTIMATORS[left].lower()} {lead}."
        if self.own_score is None or "gaussian_mixture" not in self.scores:
            return ""
        return verdict(self.own_score, self.scores, "In held-out log-likelihood, this LAND")

    def figure(self) -> Figure:
        titles, revision = axis_titles(self.view), plane_revision(self.view)
        if self.is_tangent and self.is_drawn:
            # Normal coordinates are not in the columns' units.
            return labelled(self._tangent_figure(titles, revision), self.data)
        if self.is_drawn:
            figure = draw.density_figure(
                {self._heading(name): picture for name, picture in self.pictures.items()},
                self._traces(),
                titles,
                revision,
                log=self.view[SCALE] == "log",
                lines="none" if self.is_preview else cast(draw.Lines, self.view[LINES]),
                coloured_means=self.view[POINTS] == "component" and not self.baseline,
            )
        else:
            grid = grid_of(self.model.data, self.plane)
            figure = draw.bare_figure(grid, self._traces(), titles, revision)
        return labelled(figure, self.data, self.plane.axes)

    @property
    def _rows(self) -> Integers:
        return shown_rows(len(self.data.points), MAX_DRAWN)

    def _heading(self, name: str) -> str:
        title = ESTIMATORS.get(name, "Gaussian mixture")
        if self.baseline == "gaussian_mixture" and name != self.baseline:
            title = "LAND"
        if (score := self.scores.get(name)) is None:
            return f"<b>{title}</b><br>not scored yet"
        return f"<b>{title}</b><br>held-out {with_error(score.mean, score.error)}"

    def _places(self, rows: Integers) -> Floats:
        return self.data.points[rows][:, self.plane.axes]

    def _traces(self) -> list[Trace]:
        rows, details = self._rows, self.details
        # Components, densities and samples are one model's, and would be wrong under the other.
        if self.baseline:
            return draw.row_traces(self._places(rows), rows, **draw.point_style(len(rows), 4))
        traces = self._point_traces(self._places(rows))
        if details is not None and self.view[SAMPLES]:
            traces.append(draw.sample_trace(details.samples[:, self.plane.axes]))
        if details is not None and self.view[POINTS] == "likelihood":
            rows = details.least_likely.index.to_numpy()
            ids = list(self.data.row_ids.iloc[rows])
            traces.append(draw.unlikely_trace(self._places(rows), ids))
        return traces

    def _point_traces(self, places: Floats) -> list[Trace]:
        rows, colour, images = self._rows, self.view[POINTS], self.data.image_shape is not None
        style = draw.point_style(len(rows)) | {"images": images}
        if colour == "column" and (column := colour_values(self.view)) is not None:
            return draw.row_traces(places, rows, column.iloc[rows], **style)
        if colour == "cluster" and self.clusters and len(self.clusters.sizes) > 2:
            labels = self.clusters.labels[rows].astype(int)
            return draw.group_traces(places, rows, labels, "Cluster", "Noise", images=images)
        if colour == "component" and self.details:
            scored = self.details.drawn
            labels = scored["component"].where(scored["background"] <= 0.5, 0).to_numpy()
            return draw.group_traces(places, rows, labels, "Component", "Background", images=images)
        if colour == "likelihood" and self.details:
            values = self.log_densities(self.details.drawn).rename("Log density of a point")
            # One outlier would otherwise leave all other points the same colour.
            limits = {"cmin": values.quantile(0.02), "cmax": values.max()}
            return draw.row_traces(places, rows, values, **style, **limits)
        return draw.row_traces(places, rows, **style)

    def _tangent_figure(self, titles: list[str], revision: str) -> Figure:
        assert self.details is not None
        axes, component = self.plane.axes, self.component
        covariance = self.details.covariances[component][np.ix_(axes, axes)]
        return draw.tangent_figure(
            self._point_traces(self.details.tangent[component][:, axes]),
            ellipses(covariance, draw.DEVIATIONS),
            titles,
            f"{revision} tangent {component}",
            component,
        )


def current_scene(view: View, shown_means: Means | None = None) -> DensityScene:
    """What the page's jobs have found, and until they have a picture, a preview."""
    study, clusters = STUDY.so_far(view) or Study(), CLUSTERS.so_far(view)
    if study.pictures or view[SHOW] == "tangent":
        return DensityScene(view, study, clusters)
    pictures = previews(model_of(view), plane_of(view), baseline_of(view), shown_means)
    return DensityScene(view, replace(study, pictures=pictures), clusters, is_preview=True)
