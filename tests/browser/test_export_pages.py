"""Exports of the app's own pages."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from tests.browser.exports import boxes, download, misplaced_labels, open_menu
from tests.browser.waiters import wait_for_job, wait_for_plot
from tests.exported import assert_script_gives


@pytest.mark.parametrize(
    ("address", "labels"),
    [
        ("/geodesics?contours=1&ellipses=1", ["Geodesic", "Volume,log", "√detM"]),
        ("/geodesics?colour=angle", ["angle", "√detM"]),
        ("/?dataset=swiss_roll&dimensions=3", ["x", "y", "z"]),
        ("/?dataset=mnist_1&dimensions=3", ["PC1", "PC2", "ofvariance"]),
    ],
)
def test_a_page_fits_one_column(page, address, labels):
    page.goto(address)
    wait_for_plot(page)
    menu = open_menu(page)
    assert misplaced_labels(page, download(menu, "SVG")) == []
    (sheet,) = PdfReader(io.BytesIO(download(menu, "PDF"))).pages
    letters = re.sub(r"\s", "", sheet.extract_text())
    for label in labels:
        assert label in letters
    assert len(sheet.images) == ("geodesics" in address)


def test_the_saved_script_gives_the_saved_numbers(page, tmp_path):
    page.goto("/geodesics?dataset=moons&curves=many&sigma=0.17")
    wait_for_plot(page)
    menu = open_menu(page)
    distances = pd.read_csv(io.BytesIO(download(menu, "Path lengths")))
    assert set(distances["sigma"]) == {0.17}
    script = download(menu, "Python script").decode()
    assert_script_gives(script, tmp_path, {"paths.length": distances["geodesic length"]})


def finished_figure(page, address, job, graph, condition):
    """The graph's export menu, once it shows the job's whole result."""
    page.goto(address)
    wait_for_job(page, job)
    wait_for_plot(page, f"#{graph}", condition)
    return open_menu(page, graph)


def test_the_curve_keeps_its_room_above_four_panels_on_a_slide(page):
    address = "/likelihood?size=100&bound=1&share=1&naive=1&criterion=posterior&wins=0&families=0"
    has_best = "plot.data.some(trace => trace.name === 'Best σ')"
    menu = finished_figure(page, address, "sweep", "likelihood-plot", has_best)
    assert misplaced_labels(page, download(menu, "SVG")) == []
    menu.get_by_label("Slide").check()
    assert misplaced_labels(page, download(menu, "SVG")) == []


def test_the_headings_of_two_densities_stay_apart_in_one_column(page):
    address = "/density?dataset=moons&size=150&show=gaussian_mixture"
    is_scored = "plot.layout.annotations?.every(note => note.text.includes('held-out'))"
    svg = download(finished_figure(page, address, "density", "density-plot", is_scored), "SVG")
    assert misplaced_labels(page, svg) == []
    left, right = boxes(page, svg, ".annotation-text")
    assert left["right"] < right["left"]


def test_the_frames_of_the_methods_are_all_one_size(page):
    address = "/embedding?dataset=s_curve&size=80&part=methods"
    is_whole = "plot.layout.annotations?.length === 8"
    menu = finished_figure(page, address, "embedding-comparison", "embedding-methods", is_whole)
    svg = download(menu, "SVG")
    assert misplaced_labels(page, svg) == []
    sizes = [(box["width"], box["height"]) for box in boxes(page, svg, ".xlines-above")]
    assert len(sizes) == 8
    assert np.ptp(sizes, axis=0).max() < 2
