"""Every form of export, made through the menu of an app under a path prefix, and opened."""

import io
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser.exports import ODD_LABELS, download, misplaced_labels, open_menu
from tests.browser.waiters import read_plot, wait_for_plot
from tests.servers import Server

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    program = (sys.executable, "-m", "tests.browser.export_plots")
    with Server(tmp_path_factory.mktemp("lab"), "--prefix", "/lab/", program=program) as running:
        yield running


@pytest.fixture
def show(lab, new_page):
    def open_plot(kind, **options):
        page = new_page(base_url=lab.url, **options)
        page.goto(f"/lab/plots?kind={kind}")
        wait_for_plot(page)
        return page

    return open_plot


def texts(svg, within="."):
    root = ElementTree.fromstring(svg)
    return ["".join(text.itertext()) for text in root.iterfind(f"{within}//{SVG}text")]


def numbers(svg, letter):
    labels = texts(svg, f".//{SVG}g[@class='{letter}tick']")
    return [float(label.replace("−", "-")) for label in labels]


def test_vector_files_have_their_size_and_real_text(show):
    page = show("field")
    menu = open_menu(page)
    assert [v["id"] for v in Axe().run(page, ".export-dialog").response["violations"]] == []

    svg = download(menu, "SVG")
    root = ElementTree.fromstring(svg)
    assert root.get("width") == "85mm"
    assert {*ODD_LABELS, "Bill length (mm)", "Body mass (g)"} <= set(texts(svg))
    assert "Drag me" not in texts(svg)
    assert len(root.findall(f".//{SVG}g[@class='points']/{SVG}path")) == 150
    assert len(root.findall(f".//{SVG}image")) == 1
    points_per_pixel = 85 / 25.4 * 72 / float(root.get("viewBox").split()[2])
    for text in root.iter(f"{SVG}text"):
        pixels = float(re.search(r"font-size: ([\d.]+)px", text.get("style"))[1])
        assert pixels * points_per_pixel == pytest.approx(8, abs=0.05)
    assert misplaced_labels(page, svg) == []

    (sheet,) = PdfReader(io.BytesIO(download(menu, "PDF"))).pages
    assert sheet.mediabox.width == pytest.approx(85 / 25.4 * 72, abs=0.01)
    letters = re.sub(r"\s", "", sheet.extract_text())
    for label in ("Billlength(mm)", "σ=0.2", "ρ=10", "Łódź"):
        assert label in letters
    # The heatmap, and the one label that the PDF's font has no letters for.
    assert len(sheet.images) == 2


def test_exports_follow_the_zoom_and_the_layers(show, new_page, tmp_path):
    page = show("field")
    page.locator(".legend .traces", has_text="=1+1").locator(".legendtoggle").click()
    wait_for_plot(page, condition="plot.data.some(trace => trace.visible === 'legendonly')")
    read_plot(page, "Plotly.relayout(plot, {'xaxis.range': [1, 3], 'yaxis.range': [1, 2]}) && 0")
    ranges = "['xaxis', 'yaxis'].map(name => plot._fullLayout[name].range)"
    zoom = read_plot(page, ranges)
    menu = open_menu(page)
    menu.get_by_label("Slide").check()
    svg = download(menu, "SVG")
    assert "=1+1" not in texts(svg)
    for letter, (low, high) in zip("xy", zoom, strict=True):
        ticks = numbers(svg, letter)
        step = ticks[1] - ticks[0] + 1e-9
        assert ticks[0] - step <= low <= ticks[0] + 1e-9
        assert ticks[-1] - 1e-9 <= high <= ticks[-1] + step

    path = tmp_path / "figure.html"
    path.write_bytes(download(menu, "HTML"))
    reader = new_page(offline=True)
    reader.goto(path.as_uri())
    wait_for_plot(reader)
    np.testing.assert_allclose(read_plot(reader, ranges), zoom)
    assert set(reader.locator(".legendtext").all_text_contents()) == set(ODD_LABELS)
    assert (
        read_plot(reader, "plot.data.filter(trace => trace.visible === 'legendonly').length") == 1
    )
    buttons = read_plot(
        reader, "[...plot.querySelectorAll('[data-title]')].map(b => b.dataset.title)"
    )
    assert "Zoom" in buttons
    assert not re.search("share|cloud|studio", " ".join(buttons), re.IGNORECASE)
    assert reader.locator("a[href]").count() == 0


def test_a_png_has_its_resolution_and_is_light_unless_asked(show):
    page = show("field", color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    menu = open_menu(page)
    for label, value in {"Width": "101.6", "Height": "76.2", "PNG resolution": "200"}.items():
        menu.get_by_label(label).fill(value)
    light = Image.open(io.BytesIO(download(menu, "PNG")))
    assert light.size == (800, 600)
    assert light.info["dpi"] == pytest.approx((200, 200), abs=0.02)
    assert light.getpixel((0, 0)) == light.getpixel((799, 599)) == (255, 255, 255)
    assert light.convert("L").getextrema()[0] < 50

    menu.get_by_label("Dark background").check()
    dark = Image.open(io.BytesIO(download(menu, "PNG"))).convert("L")
    assert dark.getpixel((0, 0)) < 50 < 230 < dark.getextrema()[1]


@pytest.mark.parametrize("kind", ["panels", "scene"])
def test_labels_fit_at_every_size_and_nothing_is_a_bitmap(show, kind):
    page = show(kind)
    menu = open_menu(page)
    for size in ("One column", "Two columns", "Slide"):
        menu.get_by_label(size).check()
        svg = download(menu, "SVG")
        assert misplaced_labels(page, svg) == [], size
        assert b"<image" not in svg
        assert ("PC 3" if kind == "scene" else "Height (m)") in texts(svg)


def test_a_scene_is_flattened_as_its_camera_sees_it(show):
    page = show("scene")
    camera = "{eye: {x: 0, y: -3, z: 0}, projection: {type: 'orthographic'}}"
    read_plot(page, f"Plotly.relayout(plot, {{'scene.camera': {camera}}}).then(() => 0)")
    svg = download(open_menu(page), "SVG")
    marks = ElementTree.fromstring(svg).findall(f".//{SVG}g[@class='points']/{SVG}path")
    places = np.array([re.findall(r"[-\d.]+", mark.get("transform")) for mark in marks], float)
    clouds = "plot._fullData.filter(t => t.mode).map(t => [[...t.x], [...t.y], [...t.z]])"
    points = np.hstack(read_plot(page, clouds)).T
    # From this side x runs to the right and z up, and the largest y is drawn first.
    x, _, z = points[np.argsort(-points[:, 1])].T
    assert np.corrcoef(places[:, 0], x)[0, 1] > 0.9999
    assert np.corrcoef(places[:, 1], z)[0, 1] < -0.9999


def test_tables_follow_the_address_and_refusals_are_explained(show, problems):
    page = show("panels")
    menu = open_menu(page)
    assert download(menu, "Kind").decode("utf-8-sig").split() == ['"kind"', '"panels"']
    status = menu.get_by_role("status")
    menu.get_by_role("button", name="Unfitted").click()
    expect(status).to_have_text("Fit the model first.")
    assert "422" in problems.pop()

    for width, message in [("5", "must be from 40 to 1200"), ("40", "no room for the plot")]:
        menu.get_by_label("Width").fill(width)
        menu.get_by_label("Type").fill("20")
        menu.get_by_role("button", name="PDF").click()
        expect(status).to_contain_text(message)
    page.keyboard.press("Escape")
    expect(page.locator("[data-export]")).to_be_focused()


def test_the_gif_moves_while_its_axes_stand_still(show):
    gif = Image.open(io.BytesIO(download(open_menu(show("field")), "GIF of the σ sweep")))
    assert (gif.size, gif.n_frames, gif.info["loop"]) == ((1280, 720), 46, 0)
    first = np.array(gif.convert("RGB"))
    assert first[0, 0].tolist() == [255, 255, 255]
    gif.seek(23)
    changed = (np.array(gif.convert("RGB")) != first).any(axis=2)
    assert changed.mean() > 0.05
    assert (first[-100:] < 100).any()
    assert not changed[-100:].any()
