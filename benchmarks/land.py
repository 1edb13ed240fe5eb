"""`LAND` and `sigma_curve`: speed."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks.harness import Row, measure, timed
from benchmarks.samples import bent_sheet, components, points
from manifold_core import LAND, default_scales, learn_metric, sigma_curve
from manifold_core.arrays import Floats
from manifold_core.land import suggest_n_components
from manifold_core.metrics import FAMILIES


def at_default_scales(X: Floats, n_components: int) -> LAND:
    """An unfitted model under the paper's metric, with its default σ and ρ."""
    scales = default_scales(X)
    return LAND(n_components, scales.sigma, scales.rho)


def first_density(X: Floats) -> LAND:
    """All that an upload waits for."""
    return LAND(suggest_n_components(X), metric=learn_metric(X)).fit(X)


def rows() -> Iterator[Row]:
    arc = points("arc", 300)
    cases = [("arc", 0.05), ("arc", 0.1), ("arc", 0.3), ("spiral", 0.08), ("circle", 0.05)]
    for shape, sigma in cases:
        fit = partial(LAND(1, sigma, 1e-3).fit, points(shape, 300))
        yield measure(f"Fit, {shape}, N = 300, σ = {sigma}", fit, 6, repeats=5)
    fit = partial(LAND(1, 0.1, 1e-3, metric="density").fit, arc)
    yield measure("Fit, arc, σ = 0.1, the density metric", fit, 12, repeats=5)
    for count in (1, 2, 6):
        means = LAND(count, 0.1, 1e-3).fit(arc).means_
        preview = partial(LAND(count, 0.12, 1e-3, means_init=means).preview, arc)
        yield measure(f"Preview at another σ, K = {count}", preview, repeats=9)
    small = None
    for size in (400, 100_000, 1_000_000):
        X = points("moons", size)
        model = at_default_scales(X, 2)
        row = measure(f"Fit, moons, K = 2, N = {size:,}", partial(model.fit, X))
        small = small or row.seconds
        assert row.seconds
        assert small
        yield replace(row, note=f"{row.seconds / small:.1f} times N = 400")
    many = points("moons", 100_000, seed=12)
    yield measure("`score_samples`, 100,000 points, K = 2", partial(model.score_samples, many), 3)
    yield measure("`predict_proba`, the same", partial(model.predict_proba, many))
    yield measure("`sample`, 100,000 points", partial(model.sample, 100_000))
    yield measure("`importance_sampling`, 10,000 draws", model.importance_sampling)

    arrivals: list[float] = []

    def curve() -> None:
        begin = time.perf_counter()
        arrivals.clear()
        sigma_curve(arc, progress=lambda *_: arrivals.append(time.perf_counter() - begin))

    row = measure("`sigma_curve`, 20 σ, 5 folds, N = 300", curve, 80)
    yield replace(row, note=f"first point after {arrivals[0]:.2f} s")
    once = partial(measure, repeats=1)
    yield once("The same, N = 100,000", partial(sigma_curve, points("arc", 100_000)))
    yield Row("Automatic metric, K = 1, N = 300", timed(partial(LAND().fit, arc)), 120)
    for shape, size in [("arc", 300), ("moons", 1000), ("spiral", 1000), ("rings", 1000)]:
        seconds = timed(partial(LAND("auto").fit, points(shape, size)))
        yield Row(f"Automatic metric and K, {shape}, N = {size:,}", seconds, 120)
    yield once("First density, moons, N = 1,000", partial(first_density, points("moons", 1000)), 60)

    tables = [
        ("a bent sheet", bent_sheet(841, 5), 110), ("a bent sheet", bent_sheet(8410, 5), None),
        ("a bent sheet", bent_sheet(841, 10), 300),
        ("sleep EEG", components("sleep_eeg", 5, 841), 110),
        ("Frey faces", components("frey_faces", 10, 841), 300),
    ]  # fmt: skip
    for title, X, goal in tables:
        for name, family in FAMILIES.items():
            scales = family.default_scales(X)
            model = LAND(3, scales.sigma, scales.rho, metric=name)
            seconds = timed(partial(model.fit, X))
            note = f"the integral's standard error is {model.density_.integral_error:.1%}"
            shape = "{:,} × {}".format(*X.shape)
            yield Row(f"Fit, {name}, K = 3, {title}, {shape}", seconds, goal, note=note)
    yield once("`score_samples` on the last, 841 points", partial(model.score_samples, X))
