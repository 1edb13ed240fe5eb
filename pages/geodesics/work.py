"""What a view of the Geodesics page needs computed, and which of that is left to a job."""

from dataclasses import replace
from typing import Any, TypeVar

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.paths import geodesics, trajectories
from manifold_core.backend.paths.ends import random_rows
from manifold_core.backend.paths.geodesics import MAX_MATRIX_ROWS, Backdrop, Layers, SolvedPaths
from manifold_core.backend.paths.trajectories import Resampled
from manifold_core.backend.paths.workload import (
    MAX_REQUEST_COST,
    Batch,
    cost,
    field_cost,
    run_batch,
)
from manifold_core.backend.storage.cache import Call
from manifold_core.statistics.resampling import Bundle
from manifold_core.threads import lazy

from ..common.settings import View
from ..shared.data import current_data
from ..shared.model import metric_spec, shown_axes
from .ends import locate, row_of
from .settings import (
    AXES,
    COMPARED,
    CONTOURS,
    COUNT,
    CURVES,
    DISTANCES,
    DRAW,
    ELLIPSES,
    END,
    PATTERN,
    QUANTITY,
    RESAMPLE,
    START,
    VIEW,
)

Result = TypeVar("Result")


class Work:
    """`kind` is "pair", "sigmas", "fan" or "random". A result is None until its job has it."""

    def __init__(self, view: View) -> None:
        self.view, self.data, self.metric = view, current_data(view), metric_spec(view)
        self.kind = view[PATTERN] if view[CURVES] == "many" else view[CURVES]
        self.is_pair = view[CURVES] != "many"
        self.is_2d = self.data.n_dimensions == 2
        self.a, self.b = locate(view, view[START]), locate(view, view[END])
        self.layers = Layers(shown_axes(view), ellipses=view[ELLIPSES])
        if self.is_2d:
            self.layers = replace(self.layers, quantity=view[QUANTITY], contours=view[CONTOURS])

    @lazy
    def rows(self) -> tuple[Integers | int | None, Integers | int | None]:
        """The rows at which the curves start and end; None stands for a free place."""
        first, last = (row_of(self.view, self.view[end]) for end in (START, END))
        if self.is_pair:
            return first, last
        starts, ends = random_rows(len(self.data.points), self.view[COUNT], self.view[DRAW])
        return (starts if self.kind == "random" else first), ends

    @lazy
    def ends(self) -> tuple[Floats, Floats]:
        (starts, ends), X = self.rows, self.data.points
        return self.a if starts is None else X[starts], self.b if ends is None else X[ends]

    @lazy
    def paths(self) -> SolvedPaths | None:
        return self._result(self._paths_calls[0], self.is_quick)

    @lazy
    def compared(self) -> list[SolvedPaths]:
        found = (self._result(call, self.is_quick) for call in self._paths_calls[1:])
        return [paths for paths in found if paths is not None]

    @lazy
    def backdrop(self) -> Backdrop | None:
        return self._result(self._backdrop_call, self.is_quick)

    @lazy
    def distances(self) -> Floats | None:
        """From A to every row, if they are asked for."""
        return self._result(self._distances_call, self._are_distances_quick)

    @lazy
    def resampled(self) -> Resampled | None:
        call = self.resampling_call
        return None if call is None else call.peek() or call.partial()

    @property
    def bundle(self) -> Bundle | None:
        return self.resampled.bundle if self.resampled else None

    @lazy
    def is_quick(self) -> bool:
        """Whether a request may solve the curves and draw the metric."""
        count = 1 if self.is_pair else len(self.ends[1])
        total = sum(cost(call.arguments[0], count) for call in self._paths_calls)
        return total <= MAX_REQUEST_COST

    @lazy
    def slow_call(self) -> Call[dict[str, Any]] | None:
        """One job for all that is too slow for a request."""
        calls: list[Call[Any] | None] = []
        if not self.is_quick:
            calls += [*self._paths_calls, self._backdrop_call]
        if not self._are_distances_quick:
            calls.append(self._distances_call)
        needed = tuple(filter(None, calls))
        return run_batch.call(Batch(needed)) if needed else None

    @lazy
    def resampling_call(self) -> Call[Resampled] | None:
        view = self.view
        if not (view[RESAMPLE] and self.kind == "pair"):
            return None
        return trajectories.resample.call(self.metric, self.a, self.b, view[DISTANCES])

    @lazy
    def _paths_calls(self) -> list[Call[SolvedPaths]]:
        sigmas = self.metric.sigma, *(self.view[COMPARED] if self.kind == "sigmas" else ())
        return [geodesics.paths.call(replace(self.metric, sigma=s), *self.ends) for s in sigmas]

    @lazy
    def _backdrop_call(self) -> Call[Backdrop] | None:
        is_shown = self.view[VIEW] == AXES
        return geodesics.backdrop.call(self.metric, self.layers, self.a) if is_shown else None

    @lazy
    def _distances_call(self) -> Call[Floats] | None:
        return geodesics.row_distances.call(self.metric, self.a) if self.view[DISTANCES] else None

    @lazy
    def _are_distances_quick(self) -> bool:
        return self.is_quick and field_cost(self.metric) <= MAX_REQUEST_COST

    def _result(self, call: Call[Result] | None, is_quick: bool) -> Result | None:
        if call is None:
            return None
        if is_quick:
            return call.compute()
        found = call.peek()
        if found is None and self.slow_call:
            # The cache may have dropped the part and kept the whole.
            found = (self.slow_call.peek() or {}).get(call.key)
        return found


def resampling_call(view: View) -> Call[Resampled] | None:
    return Work(view).resampling_call


def matrix_call(view: View) -> Call[Floats] | None:
    is_allowed = len(current_data(view).points) <= MAX_MATRIX_ROWS
    return geodesics.distance_matrix.call(metric_spec(view)) if is_allowed else None
