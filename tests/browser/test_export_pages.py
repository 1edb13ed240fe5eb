"""Exports of the app's own pages."""

import io
import re

import pandas as pd
import pytest
from pypdf import PdfReader

from tests.browser.exports import download, misplaced_labels, open_menu
from tests.browser.waiters import wait_for_plot
from tests.exported import assert_script_gives


@pytest.mark.parametrize(
    ("address", "labels"),
    [
        ("/geodesics?contours=1&ellipses=1", ["Geodesic", "Volume,log", "√detM"]),
        ("/?dataset=swiss_roll&dimensions=3", ["x", "y", "z"]),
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
    distances = pd.read_csv(io.BytesIO(download(menu, "Distances")))
    assert set(distances["sigma"]) == {0.17}
    script = download(menu, "Python script").decode()
    assert_script_gives(script, tmp_path, {"paths.length": distances["geodesic length"]})
