"""One view of the Density page: what is known of its model so far, as a figure and a caption."""

from typing import Any, cast

import numpy as np
from dash import html

from manifold_core.arrays import Floats
from manifold_core.backend.density import Study, ellipses
from manifold_core.backend.geodesics import terrain_of

from ..common.data import colour_values, current_data
from ..common.fitting import (
    COMPONENT,
    ESTIMATORS,
    axis_titles,
    folds_note,
    margin,
    plane_revision,
    verdict,
    with_error,
)
from ..common.layout import statistic
from ..common.settings import View
from ..figures import density as draw
from ..figures.labelling import labelled
from ..figures.points import point_traces, sample_note
from ..figures.theme import Figure, Trace
from .settings import LINES, POINTS, SAMPLES, SCALE, SHOW, STUDY, model_of, plane_of, rival_of

N_UNLIKELY = 8


class Scene:
    """`study` stands in for the page's own job, for a caller that has computed one."""

    def __init__(self, view: View, study: Study | None = None) -> None:
        self.view, self.data = view, current_data(view)
        self.model, self.plane, self.rival = model_of(view), plane_of(view), rival_of(view)
        self.terrain = terrain_of(self.model.data, self.plane.axes)
        self.component = int(view[COMPONENT]) - 1
        if study is None:
            # The partial result is deleted once the whole is stored, so it must be read first.
            partial = STUDY.partial(view)
            study = STUDY.result(view) or partial
        self.study = study or Study()
        self.details = self.study.details
        self.is_tangent = view[SHOW] == "tangent"
        self.is_marginal = not self.terrain.is_flat and self.plane.through is None

    @property
    def is_drawn(self) -> bool:
        return self.details is not None if self.is_tangent else bool(self.study.pictures)

    @property
    def names(self) -> list[str]:
        """The pictures from left to right."""
        return sorted(self.study.pictures, key=lambda name: name == self.rival)

    def figure(self) -> Figure:
        # Normal coordinates are not in the columns' units.
        axes = None if self.is_tangent and self.is_drawn else self.plane.axes
        return labelled(self._figure(), self.data, axes)

    def _figure(self) -> Figure:
        titles, revision = axis_titles(self.view), plane_revision(self.view)
        if not self.is_drawn:
            points = point_traces(self.terrain.plane)
            return draw.bare_figure(self.terrain.window, points, titles, revision)
        if self.is_tangent:
            return self._tangent_figure(titles)
        kind = "Marginal density" if self.is_marginal else "Density in the slice"
        return draw.density_figure(
            {self._heading(name): self.study.pictures[name] for name in self.names},
            self._traces(),
            titles,
            revision,
            log=self.view[SCALE] == "log",
            lines=cast(draw.Lines, self.view[LINES]),
            quantity="Density" if self.terrain.is_flat else kind,
        )

    def caption(self) -> list[Any]:
        model = self.model
        values = {"σ": f"{model.sigma:g}", "ρ": f"{model.rho:g}", "K": str(model.n_components)}
        first: list[Any] = [statistic(*pair) for pair in values.items()]
        if not self.is_drawn:
            return [html.P([*first, "Not fitted yet."])]
        notes = [self.verdict(), folds_note(self.view)] if self.rival else []
        notes += self._notes()
        return [html.P(first), html.P(" ".join(filter(None, notes)))]

    def verdict(self) -> str:
        scores = {name: score["held_out"] for name, score in self.study.scores.items()}
        if self.rival == "least_squares" and set(self.names) <= scores.keys():
            left, right = self.names
            lead = margin(scores[left] - scores[right])
            return f"On held-out points, {ESTIMATORS[left].lower()} {lead} least squares."
        if "gaussian_mixture" not in scores:
            return ""
        rivals = {name: score for name, score in scores.items() if name not in ESTIMATORS}
        return verdict(scores[self.model.estimator], rivals, "On held-out points, this LAND")

    def _heading(self, name: str) -> str:
        title = ESTIMATORS.get(name, "Gaussian mixture")
        if self.rival == "gaussian_mixture" and name != self.rival:
            title = "LAND"
        if (score := self.study.scores.get(name)) is None:
            return f"<b>{title}</b><br>held-out: not scored yet"
        return f"<b>{title}</b><br>held-out {with_error(score)} nats"

    def _traces(self) -> list[Trace]:
        details, plane = self.details, self.terrain.plane
        if details is None:
            return point_traces(plane)
        # Clusters, likelihoods and samples are one model's, and would be wrong under the other.
        if self.rival:
            return draw.row_traces(plane[details.drawn], details.drawn, size=3.5)
        traces = self._point_traces(plane[details.drawn])
        if self.view[SAMPLES]:
            traces.append(draw.sample_trace(details.samples[:, self.plane.axes]))
        if self.view[POINTS] == "likelihood":
            rows = details.least_likely(N_UNLIKELY).index
            traces.append(draw.unlikely_trace(plane[rows], list(self.data.row_ids.iloc[rows])))
        return traces

    def _point_traces(self, places: Floats) -> list[Trace]:
        assert self.details is not None
        rows, images = self.details.drawn, self.data.image_shape is not None
        scored = self.details.points.loc[rows]
        if self.view[POINTS] == "likelihood":
            values = scored["log_density"].rename("Log density of a point")
            # One outlier would otherwise leave all other points the same colour.
            limits = {"cmin": values.quantile(0.02), "cmax": values.max()}
            return draw.row_traces(places, rows, values, images=images, **limits)
        if self.view[POINTS] == "column" and (column := colour_values(self.view)) is not None:
            return draw.row_traces(places, rows, column.iloc[rows], images=images)
        if self.view[POINTS] == "cluster" and self.model.n_components > 1:
            return draw.cluster_traces(places, rows, scored["cluster"].to_numpy(), images=images)
        return draw.row_traces(places, rows, images=images, size=5 if len(rows) <= 1000 else 2.5)

    def _tangent_figure(self, titles: list[str]) -> Figure:
        assert self.details is not None
        axes, component = self.plane.axes, self.component
        covariance = self.details.covariances[component][np.ix_(axes, axes)]
        return draw.tangent_figure(
            self._point_traces(self.details.tangent[component][:, axes]),
            ellipses(covariance, draw.DEVIATIONS),
            titles,
            f"{plane_revision(self.view)} tangent {component}",
            component,
        )

    def _notes(self) -> list[str]:
        count = len(self.terrain.X)
        notes = [self._about_picture()]
        if (outside := self.terrain.n_outside) and not self.is_tangent:
            notes.append(f"Zoom out to find {outside:,} far outlier{'s' * (outside > 1)}.")
        if self.details is not None:
            if self.details.n_fitted < count:
                notes.append(f"Fitted to a random {self.details.n_fitted:,} points.")
            if len(self.details.points) < count:
                notes.append(f"A random {len(self.details.points):,} points are scored.")
            if not self.details.converged:
                notes.append("The search for the means stopped at its limit of steps.")
        return [*notes, sample_note(count)]

    def _about_picture(self) -> str:
        dimensions, is_geodesic = self.data.n_dimensions, self.view[LINES] == "geodesic"
        if self.is_tangent:
            shown = "" if self.terrain.is_flat else f" Two of {dimensions} coordinates are shown."
            return (
                f"The data as seen from mean {self.component + 1}: geodesics from it are straight "
                f"here, and keep their length. Zoom out for points far from it.{shown}"
            )
        if self.is_marginal:
            draws = self.study.pictures[self.model.estimator].effective_draws
            return (
                f"A marginal of the {dimensions}-D density, smoothed from importance samples "
                f"({draws:,.0f} effective)." + " Geodesic contours need a slice." * is_geodesic
            )
        if not self.terrain.is_flat:
            return (
                f"A coarse slice of the {dimensions}-D density through mean {self.component + 1}; "
                "the points and the other means are projected on it."
            )
        if is_geodesic:
            return "Contours lie 1 and 2 standard deviations from each mean, along geodesics."
        return ""
