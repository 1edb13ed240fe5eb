"""The lessons and the gallery, as a lecturer would go through them."""

import io
import re
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.exports import download, open_menu
from tests.browser.waiters import read_plot, wait_for_job, wait_for_plot, wait_for_rest

FULL_PAGES = [*["Geodesics"] * 2, *["Density"] * 2, *["Likelihood"] * 2, *["Embedding"] * 2]
FULL_PAGES += ["Likelihood", "Embedding", "Geodesics"]


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def number(locator):
    return float(locator.inner_text().replace("−", "-").split()[0])


def test_the_keys_turn_the_lessons_each_with_a_picture_a_formula_and_a_link(page):
    page.goto("/lessons")
    for place, title in enumerate(FULL_PAGES, 1):
        expect(page.locator('.lesson-steps [aria-current="step"]')).to_have_text(str(place))
        wait_for_plot(page, ".stage")
        expect(page.locator(".formula mjx-container svg")).to_be_visible()
        expect(page.locator('.formula [data-mml-node="merror"]')).to_have_count(0)
        expect(page.get_by_role("link", name=f"Open this on the {title} page")).to_be_visible()
        expect(page.locator(".live:not([data-status=ready])")).to_have_count(0)
        page.keyboard.press("PageDown")
    expect(page.get_by_role("link", name=re.compile("^Rebuild: The"))).to_have_count(2)
    expect(page.locator(".lesson-cards > section")).to_have_count(7)


def test_a_lesson_leaves_the_visitors_settings_and_opens_its_own_on_the_full_page(page):
    page.goto("/lessons?dataset=moons&sigma=0.2&lesson=bending")
    wait_for_plot(page)
    page.locator("[data-setting=bend_sigma] [type=text]").fill("0.37")
    page.keyboard.press("Enter")
    expect(page.locator("#lesson-paths-caption")).to_contain_text("σ = 0.37")
    length = page.locator("#lesson-paths-caption strong").first.inner_text()
    assert query(page).items() >= {"dataset": "moons", "sigma": "0.2"}.items()
    distances = pd.read_csv(io.BytesIO(download(open_menu(page), "Path lengths")))
    assert 0.37 in set(distances["sigma"])
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Open this on the Geodesics page").click()
    expect(page.locator("#geodesics-plot-caption strong").first).to_have_text(length)
    expect(page.locator("#data-title")).to_have_text("Arc")


def test_page_down_turns_the_lesson_from_a_slider_and_arrows_stay_with_a_control(page):
    page.goto("/lessons?lesson=bending")
    wait_for_plot(page)
    page.get_by_role("button", name="This σ").press("ArrowRight")
    page.get_by_role("slider").click()
    page.keyboard.press("ArrowRight")
    assert page.evaluate("explorer.address.values().lesson") == "bending"
    page.keyboard.press("PageUp")
    expect(page.locator('.lesson-steps [aria-current="step"]')).to_have_text("1")


@pytest.mark.parametrize(("sigma", "is_off"), [(0.08, False), (0.3, True)])
def test_the_least_squares_mean_and_the_papers_leave_the_arc_as_the_lesson_says(
    page, sigma, is_off
):
    page.goto(f"/lessons?lesson=mean&mean_sigma={sigma}&mean_estimator=riemannian")
    gaps = page.locator("#lesson-means-caption strong")
    expect(gaps).to_have_count(2)
    wait_for_rest(page)
    # The arc's noise has a standard deviation of 0.1.
    assert [number(gap) > 0.1 for gap in gaps.all()] == [is_off, is_off]


def test_the_gallery_keeps_what_a_rebuilt_experiment_measured(page):
    page.goto("/lessons?lesson=gallery")
    expect(page.locator("#measured-mnist_1")).to_contain_text("Not yet")
    page.get_by_role("link", name="Rebuild: The short circuit").click()
    wait_for_job(page, "lesson")
    expect(page.locator("#lesson-measured")).to_contain_text("The claim reproduces")
    wait_for_plot(page, "#lesson-bound", "plot.data.length === 2")
    wait_for_rest(page)
    ends = read_plot(page, "plot._fullData.map(trace => trace.y.at(-1))", "#lesson-bound")
    change = number(page.locator("#lesson-bound-caption strong"))
    assert -change == pytest.approx(max(ends) - min(ends), abs=0.1)
    page.get_by_role("link", name="Gallery").click()
    expect(page.locator("#measured-short_circuit")).to_contain_text(f"−{-change:.1f} nats")
