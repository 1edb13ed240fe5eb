"""The Likelihood and Density pages. They share one small data set, and so its cached results."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from manifold_core.data import load_example, prepare
from manifold_core.land import LAND
from tests.browser.exports import download, open_menu
from tests.browser.pointer import pixels_of
from tests.browser.test_geodesics import SIGMA_BOX, address, type_sigma
from tests.browser.waiters import (
    read_plot,
    wait_for_job,
    wait_for_plot,
    wait_for_rest,
    wait_for_timers,
)

SIZE = 40
CURVE, BESIDE, DENSITY = "#likelihood-plot", "#likelihood-beside", "#density-plot"
FIELDS = "plot.layout.images"
PANELS = """plot.data.filter(trace => trace.yaxis).map(({name, y, yaxis}) => {
    const axis = plot.layout[yaxis.replace("y", "yaxis")];
    return [name, axis.title.text, y, axis.range];
})"""


def named(name):
    return f"plot.data.find(trace => trace.name === '{name}')"


def choose(page, setting, value):
    page.click(f"[data-setting={setting}] button[value={value}]")


def switch(page, setting):
    page.click(f"[data-setting={setting}] .switch")


def test_the_curve_fills_in_and_a_click_sets_metric_and_sigma_for_all_pages(page):
    page.goto(f"/likelihood?size={SIZE}")
    wait_for_plot(page, CURVE, named("Best so far"))
    wait_for_job(page, "sweep")
    wait_for_rest(page)
    wait_for_plot(page, CURVE, named("KDE"))
    expect(page.locator(f"{CURVE}-caption")).to_contain_text("numerical (whiskers)")
    expect(page.locator(CURVE)).to_contain_text("supported")

    # The arc opens under the paper's metric, so this is the other family's curve.
    sigma, score = (read_plot(page, f"{named('Density')}.{part}[11]", CURVE) for part in "xy")
    place = f"[{np.log10(sigma)}, {score}]"
    page.mouse.move(*pixels_of(page, place, CURVE))
    expect(page.locator(f"{BESIDE}-caption")).to_contain_text(f"Metric Densityσ {sigma:.4g}")
    page.mouse.dblclick(*pixels_of(page, place, CURVE))
    wait_for_timers(page, 800)
    assert "sigma" not in address(page)
    page.mouse.click(*pixels_of(page, place, CURVE))
    expect(page.locator(SIGMA_BOX)).to_have_value(f"{sigma:.4g}")
    assert address(page)["metric"] == "density"
    assert "means" in address(page)

    page.get_by_text("Diagnostics").click()
    for setting, name in {"bound": "Bound", "share": "Failed", "naive": "Naive"}.items():
        switch(page, setting)
        wait_for_plot(page, CURVE, named(name))
    wait_for_rest(page)
    panels = read_plot(page, PANELS, CURVE)
    assert {name for name, *_ in panels} == {"Wins", "Bound", "Failed", "Naive"}
    for name, title, values, (low, high) in panels:
        assert title == name
        assert low <= min(values) <= max(values) <= high
    expect(page.locator(f"{CURVE}-caption")).to_contain_text("misleads")
    choose(page, "beside", "normaliser")
    wait_for_plot(page, BESIDE, named("Grid"))
    expect(page.locator(f"{BESIDE}-caption")).to_contain_text("effective sample size")

    page.click(".bar nav >> text=Density")
    expect(page.locator(f"{DENSITY}-caption")).to_contain_text(f"σ {sigma:.4g}")
    wait_for_rest(page)
    type_sigma(page, "0.3")
    expect(page.locator(f"{DENSITY}-caption")).to_contain_text("σ 0.3")
    assert "means" not in address(page)

    polls = []
    page.on("request", lambda sent: "job-ended" in (sent.post_data or "") and polls.append(sent))
    page.click(".bar nav >> text=Likelihood")
    wait_for_job(page, "sweep")
    assert not [sent for sent in polls if "sweep-job-ended" in sent.post_data]


def test_every_view_of_the_density_shows_the_librarys_model(page):
    page.goto(f"/density?size={SIZE}&sigma=0.2&rho=0.001")
    wait_for_job(page, "density")
    X = prepare(load_example("arc", size=SIZE)).points
    scores = LAND(1, 0.2, 0.001).fit(X).score_samples(X)
    summary = page.locator("#density-summary")
    expect(summary).to_contain_text("Background")
    wait_for_job(page, "clusters")
    expect(summary).to_contain_text("Stability")
    wait_for_rest(page)
    failed = summary.get_by_text(f"Failed Log maps: 0 of {SIZE}")
    expect(failed).to_be_hidden()
    summary.get_by_text("Diagnostics").click()
    expect(failed).to_be_visible()
    stage, panel = (page.locator(part).bounding_box() for part in (".stage", ".panel.plot"))
    assert panel["y"] - stage["y"] < 20, "the finished job still has its bar"

    # The curves' click handler hears every plot, and must pass over a data point.
    page.locator(f"{DENSITY} .point").nth(5).click(force=True)

    page.select_option("[data-setting=points] select", "likelihood")
    choose(page, "scale", "log")
    choose(page, "lines", "geodesic")
    switch(page, "samples")
    layers = ("Least likely", "Log density", "1 and 2 standard deviations", "Samples")
    wait_for_plot(page, DENSITY, " && ".join(map(named, layers)))
    expect(summary.locator("td").first).to_have_text(str(scores.argmin() + 1))

    page.select_option("[data-setting=show] select", "tangent")
    expect(page.locator(DENSITY)).to_contain_text("Normal coordinate along x")
    for rival, heading in (("gaussian_mixture", "Gaussian mixture"), ("least_squares", "Least sq")):
        page.select_option("[data-setting=show] select", rival)
        expect(page.locator(f"{DENSITY} .annotation", has_text=heading)).to_contain_text("held-out")
        wait_for_rest(page)
        assert read_plot(page, f"{FIELDS}.map(field => field.xref)", DENSITY) == ["x", "x2"]

    saved = download(open_menu(page), "Points")
    assert pd.read_csv(io.BytesIO(saved))["log_density"].tolist() == pytest.approx(scores)


def test_a_preview_follows_a_drag_and_one_job_follows_the_release(page):
    page.goto(f"/density?size={SIZE}&sigma=0.2&rho=0.001")
    wait_for_job(page, "density")
    wait_for_rest(page)
    tickets, pictures = set(), {read_plot(page, f"{FIELDS}[0].source", DENSITY)}

    def note_ticket(sent):
        if "density-job-ended" in (sent.post_data or ""):
            tickets.update(re.findall(r'"ticket":"(\w+)"', sent.post_data))

    page.on("request", note_ticket)
    caption = page.locator(f"{DENSITY}-caption")
    box = page.get_by_role("slider", name="Bandwidth σ").bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in (0.35, 0.45, 0.65):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        wait_for_timers(page, 500)  # a pause, long enough to start a job if any would
        expect(caption).to_contain_text(f"σ {page.locator(SIGMA_BOX).input_value()}ρ")
        expect(caption).to_contain_text("A preview")
        wait_for_plot(page, DENSITY, f"!{list(pictures)}.includes({FIELDS}[0].source)")
        pictures.add(read_plot(page, f"{FIELDS}[0].source", DENSITY))
    assert not tickets
    page.mouse.up()
    wait_for_plot(page, DENSITY, named("Contours"))
    expect(caption).not_to_contain_text("A preview")
    assert len(tickets) == 1


def test_one_button_chooses_the_model_and_later_changes_stand(page):
    page.goto(f"/density?size={SIZE}")
    wait_for_plot(page, DENSITY, FIELDS)
    page.get_by_role("button", name="Choose the metric for me").click()
    expect(page.locator(".chooser .outcome")).to_contain_text("Best of")
    page.wait_for_url("**means=*")
    chosen = address(page)
    expect(page.locator(".chooser .outcome")).to_contain_text(f"the {chosen['metric']}")
    expect(page.locator(f"{DENSITY}-caption")).to_contain_text(f"ρ {float(chosen['rho']):g}")
    wait_for_job(page, "density")
    wait_for_plot(page, DENSITY, named("Contours"))
    wait_for_rest(page)
    mean = read_plot(page, "[plot._fullData.at(-1).x[0], plot._fullData.at(-1).y[0]]", DENSITY)
    assert mean == pytest.approx([float(x) for x in chosen["means"].split(",")], abs=0.05)

    type_sigma(page, "0.3")
    wait_for_job(page, "choice")
    wait_for_rest(page)
    expect(page.locator(f"{DENSITY}-caption")).to_contain_text("σ 0.3")
    assert address(page)["sigma"] == "0.3"
