"""Density figures at the most components that a LAND can have."""

import numpy as np

from manifold_core.backend.densities.density_pictures import DensityPicture
from manifold_core.backend.grid import Grid
from manifold_core.land import MAX_COMPONENTS
from pages.figures.density import density_figure, tangent_figure


def test_every_component_gets_its_contours_and_its_colour():
    grid, values = Grid(np.arange(3.0), np.arange(3.0)), np.zeros((3, 3))
    means = np.zeros((MAX_COMPONENTS, 2))
    picture = DensityPicture(grid, "whole", values, means, [values] * MAX_COMPONENTS)
    traces = density_figure({"": picture}, [], "xy", lines="geodesic")["data"]
    colours = [trace["line"]["color"] for trace in traces if trace["type"] == "contour"]
    assert len(colours) == MAX_COMPONENTS
    assert traces[-1]["marker"]["color"] == colours
    last = tangent_figure([], np.ones((2, 5, 2)), "xy", component=MAX_COMPONENTS - 1)
    assert last["data"][-1]["marker"]["color"] == colours[-1]
