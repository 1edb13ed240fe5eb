"""The Geodesics page, and through it the address, the controls and the live gate."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import anndata
import pandas as pd
import pytest
from playwright.sync_api import expect

from manifold_core.data import load_example, prepare
from manifold_core.metrics import LocalMetric
from tests.browser.exports import boxes, download, misplaced_labels, open_menu
from tests.browser.pointer import centre, extreme
from tests.browser.waiters import read_plot, reload, wait_for_plot, wait_for_rest
from tests.cells import CELLS, TIME
from tests.servers import Server, wait_until

CAPTION = "#geodesics-plot-caption"
SIGMA_BOX = "[data-setting=sigma] [type=text]"


def open_page(page, query=""):
    page.goto(f"/geodesics?{query}")
    wait_for_plot(page)
    wait_for_rest(page)


def address(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def type_sigma(page, text):
    page.fill(SIGMA_BOX, text)
    page.keyboard.press("Enter")


def expect_sigma(page, text):
    expect(page.locator(SIGMA_BOX)).to_have_value(text)
    expect(page.locator(CAPTION)).to_contain_text(f"σ = {text},")


def test_the_lengths_on_the_page_are_those_of_the_library(page):
    open_page(page, "sigma=0.15&rho=0.001&a=-0.7,0.7&b=0.9,0.2")
    metric = LocalMetric(prepare(load_example("arc")).points, 0.15, 0.001)
    ends = [-0.7, 0.7], [0.9, 0.2]
    expect(page.locator(f"{CAPTION} strong")).to_have_text(
        [f"{metric.distance(*ends)[0]:.4g}", f"{metric.straight_length(*ends)[0]:.4g}"]
    )


def test_a_drag_draws_as_it_goes_keeps_the_zoom_and_is_one_step_back(page):
    open_page(page, "sigma=0.1")
    x, y = centre(page.locator("#geodesics-plot"))
    page.mouse.move(x - 200, y - 120)
    page.mouse.down()
    page.mouse.move(x + 50, y + 60, steps=4)
    page.mouse.up()
    wait_for_plot(page, condition="plot._fullLayout.xaxis.range[1] < 1")
    zoom = read_plot(page, "plot._fullLayout.xaxis.range")
    picture = read_plot(page, "plot.layout.images[0].source")

    x, y = centre(page.get_by_role("slider", name="Bandwidth σ"))
    asked = []
    page.on("request", lambda sent: asked.append(sent))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y, steps=10)
    expect(page.locator(CAPTION)).not_to_contain_text("σ = 0.1,")
    page.mouse.move(x + 90, y, steps=25)
    page.mouse.up()
    page.wait_for_function(
        f"""() => {{
            const sigma = document.querySelector("{SIGMA_BOX}").value;
            return sigma > 0.4 && location.search === `?metric=local&sigma=${{sigma}}`
                && document.querySelector("{CAPTION}").textContent.includes(`σ = ${{sigma}},`);
        }}"""
    )
    wait_for_plot(page, condition=f"plot.layout.images[0].source !== '{picture}'")
    assert read_plot(page, "plot._fullLayout.xaxis.range") == pytest.approx(zoom)
    # Dash is asked nothing but whether a job is needed, once the pointer rests.
    outputs = [sent.post_data_json["output"] for sent in asked if "_dash-update" in sent.url]
    assert all(output.endswith("-job-plan.data") for output in outputs)
    page.mouse.dblclick(*centre(page.locator("#geodesics-plot")))
    wait_for_plot(page, condition="plot.layout.xaxis.range[1] > 1")
    assert read_plot(page, "plot.layout.images[0].source") != picture
    page.go_back()
    expect_sigma(page, "0.1")


def test_a_frame_in_mid_drag_has_the_curves_and_heatmap_of_a_whole_one(page):
    """A drag moves those alone, and the rest of the figure catches up on release."""
    open_page(page, "sigma=0.1&curves=many&count=5")
    page.locator("#geodesics-plot [data-title='Zoom in']").click()
    read_plot(
        page,
        """{
            window.seen = () => [...plot.querySelectorAll(".scatterlayer .js-line, image")]
                .map(part => part.getAttribute("d") ?? part.href.baseVal);
            window.moves = [];
            plot.on("plotly_animated", () => { moves.push(seen()); wholes.length = 0; });
            window.wholes = [];
            plot.on("plotly_afterplot", () => wholes.push(seen()));
        }""",
    )
    x, y = centre(page.get_by_role("slider", name="Bandwidth σ"))
    page.mouse.move(x, y)
    page.mouse.down()
    # One frame at a time, so that the drag ends on the first that is not whole.
    for step in range(1, 100):
        page.wait_for_function("document.querySelector('[data-live=geodesics][data-status=ready]')")
        if page.evaluate("moves.length"):
            break
        page.mouse.move(x + 20 + step % 50, y)
    expect_sigma(page, page.input_value(SIGMA_BOX))
    page.mouse.up()
    page.wait_for_function("moves.length && String(moves.at(-1)) === String(wholes.at(-1))")
    wait_until(lambda: address(page)["sigma"] == page.input_value(SIGMA_BOX))
    scale = read_plot(page, "[plot.data[0].marker.cmin, plot.data[0].marker.cmax]")
    reload(page)
    assert read_plot(page, "[plot.data[0].marker.cmin, plot.data[0].marker.cmax]") == scale


def test_only_one_request_is_out_and_the_next_is_the_newest(page):
    open_page(page, "sigma=0.1")
    held = []
    page.route("**/live/geodesics", lambda route: held.append(route))
    for text in ("0.2", "0.3", "0.4"):
        type_sigma(page, text)
        wait_until(lambda text=text: address(page)["sigma"] == text)
    expect(page.locator("[data-live=geodesics]")).to_have_attribute("data-status", "slow")
    assert len(held) == 1
    held[0].continue_()
    wait_until(lambda: address(page) and len(held) == 2)
    assert held[1].request.post_data_json["address"] == {"metric": "local", "sigma": "0.4"}
    held[1].continue_()
    expect_sigma(page, "0.4")


def test_ends_move_by_drag_click_and_keyboard(page):
    open_page(page, "a=-1,0&b=1,0")
    lengths = page.inner_text(CAPTION)
    x, y = centre(page.locator("[data-handle=b]"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y - 120, steps=5)
    expect(page.locator(CAPTION)).not_to_have_text(lengths, use_inner_text=True)
    page.mouse.up()
    wait_for_plot(page, condition="plot.layout.meta.handles[1].place[1] > 0.25")

    x, y = centre(page.locator("[data-handle=a]"))
    page.mouse.click(x + 60, y - 50)
    wait_for_plot(page, condition="plot.layout.meta.handles[0].place[0] > -0.95")
    wait_for_rest(page)
    # A click within four pixels of a point chooses that row.
    slack = 4 if address(page)["a"].startswith("point:") else 2
    assert centre(page.locator("[data-handle=a]")) == pytest.approx((x + 60, y - 50), abs=slack)

    before = read_plot(page, "plot.layout.meta.handles[0].place[1]")
    page.locator("[data-handle=a]").press("ArrowUp")
    wait_for_plot(page, condition=f"plot.layout.meta.handles[0].place[1] > {before} + 0.01")


def test_an_end_stays_under_the_pointer_on_axes_in_their_own_units(page):
    open_page(page, "scaling=standardize")
    assert read_plot(page, "plot.layout.meta.units.scale") != [1, 1]
    x, y = centre(page.locator("[data-handle=b]"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y - 90)
    page.mouse.up()
    wait_until(lambda: "b" in address(page))
    reload(page)
    assert centre(page.locator("[data-handle=b]")) == pytest.approx((x - 80, y - 90), abs=2)


def test_views_and_layers_survive_a_reload_and_leave_another_tab_alone(page):
    open_page(page)
    other = page.context.new_page()
    open_page(other, "sigma=0.3")
    page.get_by_text("Advanced").click()
    for name in ("Metric ellipses", "Distance contours"):
        page.get_by_role("switch", name=name).press("Space")
    page.get_by_role("button", name="Several σ").press("Enter")
    page.fill("[data-setting=sigmas] input", "0.5, 0.05")
    page.keyboard.press("Enter")
    legend = [re.compile(text) for text in ("from A", "Equal steps", "= 0.05$", "= 0.5$")]
    expect(page.locator(".legendtext")).to_contain_text(legend)
    wait_until(lambda: "sigmas" in address(page))
    reload(page)
    expect(page.locator(".legendtext")).to_contain_text(legend)
    page.get_by_text("Advanced").click()
    expect(page.get_by_role("switch", name="Metric ellipses")).to_be_checked()
    assert address(other) == {"sigma": "0.3"}
    expect_sigma(other, "0.3")


def test_impossible_values_are_named_as_text_and_fall_back(page):
    open_page(page, "sigma=<b>x</b>&count=1e9&a=1,nan&curves=many")
    expect(page.locator(".notice")).to_have_count(3)
    expect(page.locator("#notices")).to_contain_text("σ cannot be “<b>x</b>”")
    wait_until(lambda: address(page) == {"curves": "many", "metric": "local"})
    wait_for_rest(page)
    notices, stage = (page.locator(part).bounding_box() for part in ("#notices", "#page"))
    assert notices["y"] >= stage["y"] + stage["height"] - 1
    type_sigma(page, "0.2")
    expect(page.locator(".notice")).to_have_count(0)


def test_a_typo_stays_in_its_box_and_changes_nothing(page):
    settings = {"curves": "sigmas", "metric": "local", "sigma": "0.2", "sigmas": "0.05,0.5"}
    open_page(page, urlencode(settings))
    for name, text in {"sigmas": "0.05, 0.5, 0.7x", "sigma": "1e6"}.items():
        box = page.locator(f"[data-setting={name}] [type=text]")
        box.fill(text)
        box.press("Enter")
        expect(page.locator(f"[data-setting={name}] [role=alert]")).to_contain_text(f"“{text}”")
        expect(box).to_have_value(text)
        assert address(page) == settings
    page.fill("[data-setting=sigmas] input", "0.05, 0.5, 0.7")
    page.keyboard.press("Enter")
    expect(page.locator(".legend")).to_contain_text("σ = 0.7")
    expect(page.locator("[data-setting=sigmas] [role=alert]")).to_be_empty()

    # Past the slider's end the control is made anew, and keeps the focus.
    type_sigma(page, "40")
    expect(page.get_by_role("slider", name="Bandwidth σ")).to_have_value("200")
    expect(page.locator(SIGMA_BOX)).to_be_focused()
    expect_sigma(page, "40")


def test_a_hidden_entry_stays_the_hidden_one(page):
    hidden = "plot.data.filter(trace => trace.visible === 'legendonly').map(trace => trace.name)"
    open_page(page, "sigma=0.1")
    page.locator(".legend .traces", has_text="Straight line").locator(".legendtoggle").click()
    wait_for_plot(page, condition=f"{hidden}.length")
    page.get_by_text("Advanced").click()
    for layer, entry in {"Metric ellipses": "Equal steps", "Distance contours": "from A"}.items():
        page.get_by_role("switch", name=layer).click()
        expect(page.locator(".legend")).to_contain_text(entry)
        assert read_plot(page, hidden) == ["Straight line"]
    type_sigma(page, "0.2")
    expect_sigma(page, "0.2")
    wait_for_rest(page)
    assert read_plot(page, hidden) == ["Straight line"]
    page.locator(".legend .traces", has_text="Straight line").locator(".legendtoggle").click()
    wait_for_plot(page, condition=f"!{hidden}.length")
    page.get_by_role("switch", name="Metric ellipses").click()
    expect(page.locator(".legend")).not_to_contain_text("Equal steps")
    assert read_plot(page, hidden) == []


def test_above_two_dimensions_ends_move_by_keys_and_outlast_a_change_of_axis(page):
    open_page(page, "dataset=swiss_roll&size=60&dimensions=3&view=axes")
    ready = page.locator("[data-live=geodesics][data-status=ready]")
    place = "plot.layout.meta.handles[0].place"
    first = read_plot(page, place)
    for _ in range(20):
        page.locator("[data-handle=a]").press("ArrowRight")
        ready.wait_for(state="attached")
    wait_for_rest(page)
    moved, length = read_plot(page, place), page.locator(f"{CAPTION} strong").first.inner_text()
    assert moved[0] > first[0]

    old_range = read_plot(page, "plot.layout.yaxis.range")
    page.get_by_text("Advanced").click()
    page.locator("[data-setting=up] button").last.click()
    wait_for_plot(page, condition=f"plot.layout.yaxis.range[0] !== {old_range[0]}")
    wait_for_rest(page)
    assert read_plot(page, place)[0] == moved[0]
    expect(page.locator(f"{CAPTION} strong").first).to_have_text(length)
    new_range = read_plot(page, "plot.layout.yaxis.range")
    page.locator("#geodesics-plot [data-title='Zoom in']").click()
    wait_for_plot(page, condition=f"plot.layout.yaxis.range[0] > {new_range[0]}")
    page.locator("#geodesics-plot [data-title='Reset axes']").click()
    wait_for_plot(page, condition=f"Math.abs(plot.layout.yaxis.range[0] - {new_range[0]}) < 1e-6")


def test_a_tap_in_a_scene_brings_an_end_to_that_row(new_page):
    page = new_page(has_touch=True)
    open_page(page, "dataset=swiss_roll&size=60&dimensions=3&view=3d&a=point:1&b=point:2")
    place, name = extreme(page, "#geodesics-plot", "min", axis=1)
    page.touchscreen.tap(*place)
    wait_until(lambda: f"point:{name.removeprefix('row ')}" in address(page).values())


def test_a_missing_data_set_takes_its_sigma_with_it(page):
    open_page(page, "dataset=gone&sigma=0.7")
    expect(page.locator(".notice")).to_have_count(1)
    wait_until(lambda: address(page) == {})
    expect(page.locator("#data-title")).to_contain_text("Arc")
    expect(page.locator(CAPTION)).not_to_contain_text("σ = 0.7,")


def test_the_sweep_plays_and_copy_link_holds_where_it_stopped(new_page):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    open_page(page, "sigma=0.05")
    page.get_by_role("button", name="Sweep σ").click()
    wait_until(lambda: float(address(page)["sigma"]) > 0.07)
    page.get_by_role("button", name="Sweep σ").click()
    page.get_by_role("button", name="Copy link").click()
    expect(page.locator("#notices")).to_contain_text("Link copied")
    link = page.evaluate("navigator.clipboard.readText()")
    expect_sigma(page, dict(parse_qsl(urlsplit(link).query))["sigma"])


def test_images_show_in_strips_and_on_hover_under_a_path_prefix(new_page, tmp_path):
    with Server(tmp_path, "--prefix", "/class/a") as server:
        page = new_page(base_url=server.url)
        page.goto("/class/a/?dataset=mnist_1&dimensions=3&up=3")
        wait_for_plot(page)
        page.get_by_role("link", name="Geodesics", exact=True).click()
        expect(page.locator(CAPTION)).to_contain_text("all 3 dimensions")
        expect(page.locator("#geodesics-plot .ytitle")).to_contain_text("PC3")
        expect(page.locator("#geodesics-strips .imagelayer image")).to_have_count(18)
        page.mouse.move(*centre(page.locator("#geodesics-plot .point").nth(5)), steps=3)
        page.wait_for_function("document.querySelector('.hover-image')?.naturalWidth === 28")
        page.close()


def test_sigma_is_written_with_the_metric_that_it_belongs_to(page):
    open_page(page, "dataset=moons")
    type_sigma(page, "0.2")
    expect(page.locator(CAPTION)).to_contain_text("Density metric, σ = 0.2,")
    wait_until(lambda: address(page) == {"dataset": "moons", "metric": "density", "sigma": "0.2"})
    page.get_by_role("button", name="Local variance").click()
    expect(page.locator(SIGMA_BOX)).not_to_have_value("0.2")
    wait_until(lambda: address(page) == {"dataset": "moons", "metric": "local"})


def test_chosen_ends_outlast_a_change_of_dimensions_but_not_of_the_data(page):
    open_page(page, "dataset=mnist_1&a=point:3&b=point:9")
    page.evaluate("explorer.address.set({dimensions: '3'})")
    wait_until(lambda: address(page).get("dimensions") == "3")
    assert (address(page)["a"], address(page)["b"]) == ("point:3", "point:9")
    page.evaluate("explorer.address.set({dataset: 'moons'})")
    wait_until(lambda: address(page) == {"dataset": "moons"})


def test_a_trajectory_is_followed_from_a_file_to_its_tables(page, tmp_path):
    scores = CELLS.filter(like="PC").to_numpy()
    obs = CELLS.set_index("barcode")[["stage", "steady", "rising"]]
    obsm = {"X_pca": scores, "X_umap": CELLS.filter(like="UMAP").to_numpy()}
    # anndata cannot write pandas' own string arrays.
    with pd.option_context("future.infer_string", False):
        obs = obs.astype({"stage": object}).set_axis(obs.index.astype(object))
        anndata.AnnData(obs=obs, obsm=obsm).write_h5ad(tmp_path / "cells.h5ad")
    page.goto("/")
    wait_for_plot(page)
    page.set_input_files("#data-sources input[type=file]", tmp_path / "cells.h5ad")
    wait_until(lambda: "dataset" in address(page))
    wait_for_rest(page)
    open_page(page, f"dataset={address(page)['dataset']}&dimensions=4")
    expect(page.locator("#geodesics-plot .xtitle")).to_have_text("UMAP1")

    for end, text in {"a": "stem", "b": "ripe"}.items():
        wait_for_rest(page)
        page.fill(f"[data-setting={end}] input", text)
        expect(page.locator(f"#{end}-suggestions option")).to_have_count(1)
        page.keyboard.press("Enter")
    expect(page.locator(CAPTION)).to_contain_text("(the medoid of stage <b>ripe</b>)")
    along = page.locator("#geodesics-profile-caption")
    expect(along).to_contain_text("stem → young → <b>ripe</b>")
    expect(page.locator("#geodesics-profile .ytitle")).to_have_text("rising")
    svg = download(open_menu(page, "geodesics-profile"), "SVG")
    page.keyboard.press("Escape")
    assert len({round(panel["left"]) for panel in boxes(page, svg, ".xlines-above")}) == 2
    assert misplaced_labels(page, svg) == []

    page.get_by_role("switch", name="Colour by distance from A").click()
    expect(page.locator("#geodesics-plot .cbtitle")).to_have_text("Distance from A")
    page.mouse.click(*centre(page.locator("#geodesics-plot .point").nth(TIME.argmin())))
    expect(page.locator("[data-setting=a] input")).to_have_value(re.compile("cell-"))

    page.get_by_role("switch", name="Colour by distance from A").click()
    page.get_by_role("switch", name="Resample the rows").click()
    expect(page.locator(CAPTION)).to_contain_text("100 resamples all take one route")
    expect(along).to_contain_text("The band holds 90%")
