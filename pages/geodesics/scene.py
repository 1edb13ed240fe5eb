"""One view of the Geodesics page as a figure, with its caption and its strips of images."""

from typing import Any

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.backend.paths.projection import AxesOrLayout, projection_of
from manifold_core.backend.paths.trajectories import in_layout, nearest_rows
from manifold_core.statistics.profiles import even_stops

from ..common.settings import View
from ..figures import geodesics as draw
from ..figures.labelling import labelled
from ..figures.points import picture, point_traces, sample_note, shown_rows
from ..figures.scatter import MAX_CLASSES_ABOVE, SIDE_LEGEND
from ..figures.space import space_figure
from ..figures.theme import PAPER, Figure, Trace, message_figure
from ..shared.data import COLOUR, colour_values
from .caption import caption
from .ends import row_of
from .settings import AXES, DISTANCES, END, SPACE, START, STRIP_IMAGES, VIEW
from .work import Work

# Plotly redraws every point in every frame of a drag, and the heatmap shows all the data anyway.
MAX_POINTS = 1000
STRIP_LENGTH = 9
DISTANCE = "Distance from A"
BEYOND_COLOUR_BAR = {"xref": "container", "x": 1, "xanchor": "right"}


class GeodesicsScene:
    """The curves on two axes, on the first three, or over a layout of the file's."""

    def __init__(self, view: View) -> None:
        self.view, self.work = view, Work(view)
        self.data, self.spec = self.work.data, self.work.metric.data
        self.layout = None if view[VIEW] in (AXES, SPACE) else view[VIEW]
        self.is_spatial = view[VIEW] == SPACE
        self.axes = [0, 1, 2] if self.is_spatial else list(self.work.layers.axes)
        self.plane: AxesOrLayout = self.layout or self.work.layers.axes

    def figure(self) -> Figure:
        revision = f"{self.spec.content_digest} {self.view[VIEW]} {self.plane}"
        figure = self._space(revision) if self.is_spatial else self._flat(revision)
        return labelled(figure, self.data, None if self.layout else self.axes)

    def caption(self) -> list[Any]:
        letters = " or ".join(letter for letter, _ in self._handles().values())
        hint = f"Drag {letters}, or click in the plot." if letters else ""
        if self.is_spatial:
            hint = "Drag to turn." + f" Click a point to bring {letters} there." * bool(letters)
        return caption(self.work, hint, self._notes())

    def strips(self) -> Figure:
        """The images at equal steps along the geodesic, and along the straight line."""
        if (paths := self.work.paths) is None:
            return message_figure("Solving…")
        lines = {"Geodesic": paths.points[0], "Straight": np.array([self.work.a, self.work.b])}
        return draw.strips_figure(
            {
                name: [picture(image, 0, 1) for image in self._images(path)]
                for name, path in lines.items()
            }
        )

    def _images(self, path: Floats) -> Floats:
        stops = even_stops(path[None], STRIP_LENGTH)[0]
        if self.view[STRIP_IMAGES] == "nearest" and self.data.images is not None:
            return self.data.images[nearest_rows(self.spec, stops)]
        return self.data.images_at(stops)

    def _flat(self, revision: str) -> Figure:
        projection, backdrop = projection_of(self.spec, self.plane), self.work.backdrop
        layers = []
        if backdrop and backdrop.contours:
            layers.append(draw.contour_trace(*backdrop.contours))
        if backdrop and backdrop.ellipses is not None:
            layers.append(draw.ellipse_trace(backdrop.ellipses))
        points = self._point_traces(projection.places)
        titles: Any = [self.data.axis_names[axis] for axis in self.axes]
        suffix: Any = [] if self.work.is_2d else [axis + 1 for axis in self.axes]
        if self.layout:
            titles, suffix = self.data.layout_columns[self.layout], [self.layout]
        layout = draw.handles(self._handles(), projection.bounds, suffix)
        if len(points) > MAX_CLASSES_ABOVE:
            layout["legend"] = SIDE_LEGEND | BEYOND_COLOUR_BAR
        return draw.metric_figure(
            backdrop.field if backdrop else None,
            [*layers, *points, *self._curve_traces()],
            projection.window,
            titles,
            revision,
            self.work.layers.quantity,
            **layout,
        )

    def _space(self, revision: str) -> Figure:
        places, ends = self.data.points[:, :3], self._handles()
        points = self._point_traces(places)
        traces = [*points, *self._curve_traces()]
        if ends:
            letters, marks = zip(*ends.values(), strict=True)
            traces.append(draw.letter_trace(np.array(marks), letters))
        drawn = places[shown_rows(len(places), MAX_POINTS)]
        return space_figure(
            traces,
            self.data.own_axis_names[:3],
            drawn,
            revision,
            legend=SIDE_LEGEND if len(points) > MAX_CLASSES_ABOVE else {"itemsizing": "trace"},
            meta={"handles": draw.handle_list(ends)},
        )

    def _point_traces(self, places: Floats) -> list[Trace]:
        colour: pd.Series | None = None
        scale: dict[str, Any] = {}
        if (distances := self.work.distances) is not None:
            colour = pd.Series(distances, name=DISTANCE)
            # A few rows beyond a gap would leave one colour for all the others.
            low, high = np.quantile(distances, [0.05, 0.95]).tolist()
            scale = {"cmin": low, "cmax": high} if low < high else {}
        # Among curves told apart by colour, points are coloured only on request.
        elif self.work.kind != "sigmas" or COLOUR.name in self.view.address:
            colour = colour_values(self.view)
        # A rim keeps blue points apart from the blue beneath them.
        rim = {"color": PAPER, "width": 0 if colour is None or self.is_spatial else 0.6}
        images = self.data.image_shape is not None
        traces = point_traces(
            places, colour, max_points=MAX_POINTS, images=images, line=rim, **scale
        )
        # A long legend scrolls, so the curves' entries come first.
        return [trace | {"legendrank": 2000} for trace in traces]

    def _curve_traces(self) -> list[Trace]:
        work, traces = self.work, []
        if bundle := work.bundle:
            traces += draw.bundle_traces(self._placed(bundle.points), bundle.routes)
        if (paths := work.paths) is None:
            return traces
        curves = self._placed(paths.points)
        # Over a layout, the data's straight line would not be straight.
        if work.is_pair and not self.layout:
            traces.append(draw.straight_trace(curves[0, [0, -1]]))
        for other, colour in zip(work.compared, draw.SWEEP_COLOURS, strict=False):
            name = f"σ = {other.sigma:.4g}"
            traces += draw.geodesic_traces(
                self._placed(other.points), other.converged, name, colour, width=2.4
            )
        names = {"pair": "Geodesic", "sigmas": f"σ = {paths.sigma:.4g}"}
        width = (4 if work.is_pair else 1.5) * (1.5 if self.is_spatial else 1)
        name = names.get(work.kind, "Geodesics")
        own = draw.geodesic_traces(curves, paths.converged, name, width=width)
        # Their names may change with σ, and a hidden one must stay hidden.
        traces += [trace | {"uid": f"{work.kind} curves"} for trace in own]
        size = 3 if self.is_spatial else 7
        return [*traces, draw.dot_trace(np.concatenate(curves[:, [0, -1]]), size=size)]

    def _placed(self, curves: Floats) -> Floats:
        """Curves between this view's ends, in the figure's coordinates."""
        if not self.layout:
            return curves[..., self.axes]
        placed = in_layout(self.spec, self.layout, curves)
        for node, rows in zip((0, -1), self.work.rows, strict=True):
            if rows is not None:
                own = self.data.layouts[self.layout][rows]
                placed[:, node] = np.where(np.isfinite(own), own, placed[:, node])
        return placed

    def _handles(self) -> dict[str, tuple[str, Floats]]:
        work, shown = self.work, {}
        has_slice = work.backdrop is not None and not work.is_2d
        if work.kind != "random" or work.layers.contours or has_slice or self.view[DISTANCES]:
            shown[START.name] = "A", self._place(work.a, row_of(self.view, self.view[START]))
        if work.is_pair:
            shown[END.name] = "B", self._place(work.b, row_of(self.view, self.view[END]))
        return shown

    def _place(self, point: Floats, row: int | None) -> Floats:
        if not self.layout:
            return point[self.axes]
        if row is not None and np.isfinite(own := self.data.layouts[self.layout][row]).all():
            return own
        return np.nan_to_num(in_layout(self.spec, self.layout, np.array([[point, point]]))[0, 0])

    def _notes(self) -> list[str]:
        notes, count = [], self.data.n_dimensions
        if self.layout:
            notes.append(
                f"Curves are solved in the data's {count} dimensions, and drawn on the "
                f"{self.layout} through their nearest rows."
            )
        elif count > len(self.axes):
            notes.append(f"Curves run through all {count} dimensions, and are projected here.")
        if self.work.backdrop and self.work.layers.quantity == "volume":
            where = "" if self.work.is_2d else ", in the slice through A"
            notes.append(f"Travel is cheap where the blue is deep{where}.")
        if not self.is_spatial and (far := projection_of(self.spec, self.plane).n_outside):
            notes.append(f"Zoom out to find {far:,} far outlier{'s' * (far > 1)}.")
        return [*notes, sample_note(len(self.data.points), MAX_POINTS)]
