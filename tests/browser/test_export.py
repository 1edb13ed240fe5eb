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

from tests.backend.tasks import let_through
from tests.browser.exports import (
    CELL_TYPES,
    ODD_LABELS,
    boxes,
    download,
    misplaced_labels,
    open_menu,
)
from tests.browser.pointer import pixels_of
from tests.browser.waiters import read_plot, wait_for_job, wait_for_plot, wait_for_rest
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
        wait_for_rest(page)
        return page

    return open_plot


def texts(svg, within="."):
    root = ElementTree.fromstring(svg)
    return ["".join(text.itertext()) for text in root.iterfind(f"{within}//{SVG}text")]


def numbers(svg, letter):
    labels = texts(svg, f".//{SVG}g[@class='{letter}tick']")
    return [float(label.replace("−", "-")) for label in labels]


def scene_points(page):
    clouds = "explorer.plotly.traces(plot).filter(t => t.mode)"
    return np.hstack(read_plot(page, f"{clouds}.map(t => [[...t.x], [...t.y], [...t.z]])")).T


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
    ranges = "['xaxis', 'yaxis'].map(name => plot.layout[name].range)"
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


def test_two_crowded_panels_stay_legible_in_one_column(show):
    page = show("comparison")
    svg = download(open_menu(page), "SVG")
    assert misplaced_labels(page, svg) == []
    left, right = boxes(page, svg, ".xtitle, .x2title")
    assert right["left"] - left["right"] > 8
    [bar] = boxes(page, svg, ".cbfills")
    assert bar["top"] >= left["bottom"]
    assert len(boxes(page, svg, ".cbaxis text")) >= 3
    panel, _ = boxes(page, svg, ".heatmaplayer image")
    ink = sum(dot["width"] ** 2 for dot in boxes(page, svg, ".xy .points path"))
    assert 0.02 < ink / (panel["width"] * panel["height"]) < 0.2


def test_a_legend_of_ten_classes_leaves_the_plot_its_room(show):
    page = show("classes")
    svg = download(open_menu(page), "SVG")
    assert misplaced_labels(page, svg) == []
    assert set(CELL_TYPES) <= set(texts(svg))
    names, markers = (
        boxes(page, svg, part) for part in (".traces text", ".legendpoints .scatterpts")
    )
    [paper] = boxes(page, svg, "svg")
    assert paper["bottom"] - min(name["top"] for name in names) < 0.25 * paper["height"]
    for name, marker in zip(names, markers, strict=True):
        assert marker["width"] > 5
        assert 0 < name["left"] - marker["right"] < 9


def test_the_adapter_agrees_with_what_plotly_draws(show):
    page = show("classes")
    read_plot(page, "Plotly.relayout(plot, {'xaxis.range': [-4, 6]}).then(() => 0)")
    corner = page.locator(".js-plotly-plot").bounding_box()
    first = "explorer.plotly.traces(plot)[0]"
    place = read_plot(page, f"[{first}.x[0], {first}.y[0]]")
    x, y = read_plot(page, f"explorer.plotly.pixelsOf(plot, {place})")
    dot = page.locator(".scatterlayer .point").first.bounding_box()
    centre = dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2
    assert (corner["x"] + x, corner["y"] + y) == pytest.approx(centre, abs=0.6)
    axis, area = read_plot(
        page, "[explorer.plotly.axis(plot, 'xaxis'), explorer.plotly.area(plot)]"
    )
    back = f"explorer.plotly.axis(plot, 'xaxis').fromPixel({x - axis['offset']})"
    assert read_plot(page, back) == pytest.approx(place[0], abs=1e-3)
    assert axis["tickTexts"] == page.locator(".xtick text").all_text_contents()
    left, right = (page.locator(".xtick text").nth(n).bounding_box() for n in (-2, -1))
    assert axis["tickPixels"] == pytest.approx(right["x"] - left["x"], abs=1)
    frame = page.locator(".nsewdrag").bounding_box()
    assert (area["w"], area["h"]) == pytest.approx((frame["width"], frame["height"]), abs=1)

    page = show("field")
    [bar] = read_plot(page, "explorer.plotly.colourBars(plot)")
    assert bar["path"] == ["data", 0, "colorbar"]
    assert bar["range"] == pytest.approx([0, 1], abs=0.01)

    # In a scene, plotly must find a point where the adapter says that it is.
    page = show("scene")
    wait_for_plot(page, condition="explorer.plotly.scene(plot)")
    read_plot(page, "plot.on('plotly_hover', ({ points }) => (plot.hovered = points[0])) && 0")
    place = max(scene_points(page).tolist(), key=lambda point: point[2])
    page.mouse.move(*pixels_of(page, place))
    wait_for_plot(page, condition=f"plot.hovered?.z === {place[2]}")


def test_a_scene_is_flattened_as_its_camera_sees_it(show):
    page = show("scene")
    camera = "{eye: {x: 0, y: -3, z: 0}, projection: {type: 'orthographic'}}"
    # A relayout to another projection leaves plotly's own scene empty.
    layout = f"{{...plot.layout, scene: {{camera: {camera}}}}}"
    read_plot(page, f"Plotly.newPlot(plot, plot.data, {layout}).then(() => 0)")
    wait_for_rest(page)
    svg = download(open_menu(page), "SVG")
    marks = ElementTree.fromstring(svg).findall(f".//{SVG}g[@class='points']/{SVG}path")
    places = np.array([re.findall(r"[-\d.]+", mark.get("transform")) for mark in marks], float)
    points = scene_points(page)
    # From this side x runs to the right and z up, and the largest y is drawn first.
    x, _, z = points[np.argsort(-points[:, 1])].T
    assert np.corrcoef(places[:, 0], x)[0, 1] > 0.9999
    assert np.corrcoef(places[:, 1], z)[0, 1] < -0.9999


def test_tables_follow_the_address_and_refusals_are_explained(show, problems):
    page = show("panels")
    menu = open_menu(page)
    assert download(menu, "Kind").decode("utf-8-sig").split() == ['"kind"', '"panels"']
    status = menu.get_by_role("status")
    with page.expect_console_message(lambda message: message.type == "error"):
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


def test_a_refit_is_waited_for_and_a_cancelled_one_is_not_saved(lab, new_page):
    page = new_page(base_url=lab.url)
    let_through(lab.home, "field")
    page.goto("/lab/refit")
    wait_for_plot(page)
    wait_for_rest(page)
    page.evaluate("explorer.address.set({kind: 'scene'})")
    page.locator("[data-export]").click()
    menu = page.get_by_role("dialog", name="Export")
    expect(menu.get_by_role("status")).to_contain_text("Fit: still being computed")
    with page.expect_download() as saved:
        menu.get_by_role("button", name="SVG").click()
        let_through(lab.home, "scene")
    assert "Fitted to scene" in texts(saved.value.path().read_bytes())

    page.keyboard.press("Escape")
    page.evaluate("explorer.address.set({kind: 'panels'})")
    page.get_by_role("button", name="Cancel").click()
    wait_for_job(page, "refit", "cancelled")
    menu = open_menu(page)
    expect(menu.get_by_role("status")).to_contain_text("Fit: cancelled")
    expect(menu.get_by_role("img")).to_be_hidden()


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
