"""The curves stay readable whatever collapses, and keep their two errors apart."""

from pages.figures.likelihood import curve_figure
from tests.scores import family_curve


def named(figure):
    return {trace.get("name"): trace for trace in figure["data"]}


def test_a_collapsed_score_runs_off_the_bottom_and_the_legend_says_so():
    curve = family_curve([-900, -1, -2], [0, -0.5, -1.9]).curve
    levels = {"gaussian_mixture": -2.5, "gaussian_mixture_bic": -21.0, "kernel_density": 0.5}
    figure = curve_figure(curve, levels)
    low, high = figure["layout"]["yaxis"]["range"]
    assert -6 < low < -2.5 < 0.5 < high < 2
    assert "GMM by BIC ↓ −21" in named(figure)


def test_a_family_keeps_its_colour_whichever_is_in_front():
    curves = [family_curve([-2, -1, -3], family=name).curve for name in ("local", "density")]
    first, second = (named(curve_figure(each, extras=["wins"])) for each in (curves, curves[::-1]))
    assert first["Density"]["line"] == second["Density"]["line"] != first["Local variance"]["line"]
    assert first["Density"]["customdata"][2] == [1, 2, 0.29, 0.004, 0.2]
    assert second["Density"]["customdata"][2][:2] == [0, 2]
    assert first["Density"]["error_y"]["array"] == [0.004] * 3
    assert first["Wins"]["y"] == [0.1, 0.7, 0.2]
