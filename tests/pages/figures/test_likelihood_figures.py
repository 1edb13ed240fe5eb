"""The curve stays readable whatever collapses."""

import pandas as pd

from pages.figures.likelihood import curve_figure


def test_a_collapsed_score_runs_off_the_bottom_and_the_legend_says_so():
    columns = {"sigma": [0.1, 0.2, 0.4], "held_out": [-900, -1, -2], "train": [0, -0.5, -1.9]}
    curve = pd.DataFrame(columns).assign(held_out_error=0.1, region="supported")
    levels = {"gaussian_mixture": -2.5, "gaussian_mixture_bic": -21.0, "kernel_density": 0.5}
    figure = curve_figure(curve, pd.DataFrame({"held_out": levels}))
    low, high = figure["layout"]["yaxis"]["range"]
    assert -6 < low < -2.5 < 0.5 < high < 2
    assert "Gaussians, K by BIC (below, at −21)" in [trace.get("name") for trace in figure["data"]]
