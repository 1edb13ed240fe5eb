"""The lesson on a geodesic's sampling error."""

from manifold_core.backend.scales import PAPER_FAMILY

from ..common.address import Changes
from ..common.plot import Plot
from ..common.settings import View
from ..geodesics.settings import END, RESAMPLE, START
from ..geodesics.work import resampling_call
from ..shared.data import DATASET, SEED
from ..shared.model import METRIC, RHO, SIGMA
from .lesson import OF_LESSON, Exhibit, Formula, Lesson, own
from .paths import EndOnExample, paths_panel

_RING = "circle"

A = EndOnExample("ring_a", "End A", default=(-1.0, 0.0), example=_RING, **OF_LESSON)
B = EndOnExample("ring_b", "End B", default=(1.0, 0.0), example=_RING, **OF_LESSON)
SAMPLE = own(SEED, "ring_sample", label="Sample", default=1, limits=(1, 20), overshoot=1)
BUNDLE = own(RESAMPLE, "ring_resample", default=True)


def _state(view: View) -> Changes:
    # The scales are fixed, so that nothing but the points differs between samples.
    metric: Changes = {METRIC: PAPER_FAMILY, SIGMA: 0.1, RHO: 0.001}
    ends: Changes = {START: view[A], END: view[B]}
    return {DATASET: _RING, SEED: view[SAMPLE], **metric, **ends, RESAMPLE: view[BUNDLE]}


SAMPLING = Lesson(
    "sampling",
    "One sample gives one path, and another gives another",
    "Beyond the papers",
    [
        "A learned metric is built from a sample, so its geodesics are estimates. On this ring, "
        "the upper and lower routes from A to B are equally good. Yet the solver picks one, and "
        "is right to several digits: chance has left that side with fewer thin patches.",
        "We seldom have a second sample, but the **bootstrap** imitates one. Draw *N* of the *N* "
        "points with replacement, learn the metric *M*\\* from those, and solve again:",
        Formula(
            r"\gamma^{*} = \arg\min_\gamma \int_0^1"
            r" \sqrt{\dot\gamma^\top M^{*}(\gamma)\,\dot\gamma}\;dt",
            "gamma star is the shortest curve under the resampled metric, M star.",
        ),
        "The thin curves repeat this many times. Their spread is the **sampling error**, which "
        "here dwarfs the solver's **numerical error**. No finer solver would reduce it.",
        "Read a split bundle as a warning, and its shares as no more than a hint. Resamples "
        "inherit the luck of their sample, so they favour its side, and at times all agree.",
    ],
    "Step through the samples. The geodesic takes each side about half of the time, and the shares "
    "swing widely. Then drag B to the top of the ring: one route is now plainly the shorter, and "
    "every sample takes it.",
    Exhibit(
        "/geodesics",
        [paths_panel(Plot("lesson-bundle", "Geodesics of resampled metrics"), A, B)],
        [SAMPLE, BUNDLE],
        _state,
        resampling_call,
    ),
)
