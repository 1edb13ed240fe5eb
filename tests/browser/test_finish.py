"""Every registered page, in both themes and at three sizes of window."""

import json
from itertools import pairwise

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.waiters import read_plot, wait_for_job, wait_for_plot, wait_for_rest

WINDOWS = [(1366, 768), (1920, 1080), (820, 1180)]
OVERFLOWING = """() => ["html", "#page", ".sidebar", ".stage"].filter(selector => {
    const element = document.querySelector(selector);
    return element && element.scrollWidth > element.clientWidth + 1;
})"""


def visit_each_page(page):
    wait_for_plot(page)
    links = page.locator(".bar nav a").all()
    assert len(links) >= 2
    for link in links:
        if link.get_attribute("aria-current") is None:
            old = page.query_selector(".page")
            link.press("Enter")
            old.wait_for_element_state("hidden")
        expect(link).to_have_attribute("aria-current", "page")
        wait_for_plot(page)
        wait_for_rest(page)
        expect(page.locator(".live[data-status=failed]")).to_have_count(0)
        yield link.inner_text()


def test_every_page_fits_its_window_and_axe_finds_nothing_serious(page):
    page.goto("/?size=30")
    faults = []
    for title in visit_each_page(page):
        page.evaluate("document.querySelectorAll('details').forEach(part => (part.open = true))")
        for _ in ("light", "dark"):
            wait_for_rest(page)
            theme = page.get_attribute("html", "data-theme")
            faults += [
                (title, theme, found["id"], [node["html"][:150] for node in found["nodes"]])
                for found in Axe().run(page).response["violations"]
                if found["impact"] in ("serious", "critical")
            ]
            page.locator("#switch-theme").press("Enter")
            expect(page.locator("html")).not_to_have_attribute("data-theme", theme)
        for width, height in reversed(WINDOWS):
            page.set_viewport_size({"width": width, "height": height})
            page.wait_for_function(f"({OVERFLOWING})().length === 0")
    assert not faults, json.dumps(faults, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    ("address", "job", "last_heading"),
    [
        ("/density?dataset=moons&size=150&show=gaussian_mixture", "density", "held-out"),
        ("/embedding?dataset=s_curve&size=80&part=methods", "embedding-comparison", "GP-LVM"),
    ],
)
def test_headings_and_tables_fit_a_tablet(new_page, address, job, last_heading):
    page = new_page(viewport={"width": 820, "height": 1180})
    page.goto(address)
    wait_for_job(page, job)
    expect(page.locator(".annotation-text").last).to_contain_text(last_heading)
    wait_for_rest(page)
    headings = "[...plot.querySelectorAll('.annotation-text')]"
    places = read_plot(page, f"{headings}.map(text => text.getBoundingClientRect().toJSON())")
    for first, second in pairwise(places):
        assert first["right"] < second["left"] or first["bottom"] < second["top"]
    for panel in page.locator(".panel:has(table)").all():
        assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")


def test_a_choice_that_lays_the_page_out_anew_keeps_the_focus(page):
    page.goto("/embedding?dataset=s_curve&size=80")
    old = page.wait_for_selector(".page")
    page.get_by_role("button", name="Edges", exact=True).press("Enter")
    old.wait_for_element_state("hidden")
    expect(page.get_by_role("button", name="Edges", exact=True)).to_be_focused()


def test_under_touch_the_toolbar_lies_above_the_plot_and_no_number_is_cut_off(new_page):
    page = new_page(viewport={"width": 1024, "height": 768}, has_touch=True, is_mobile=True)
    page.goto("/geodesics?curves=many")
    wait_for_plot(page)
    wait_for_rest(page)
    tools, plot = (page.locator(part).first.bounding_box() for part in (".modebar", ".main-svg"))
    assert tools["y"] + tools["height"] <= plot["y"] + 2
    page.set_viewport_size({"width": 360, "height": 768})
    wait_for_rest(page)
    assert page.locator("#geodesics-plot-caption").evaluate(
        "text => text.scrollWidth <= text.clientWidth"
    )


def test_an_unknown_address_offers_a_way_on(page):
    page.goto("/nowhere?dataset=moons")
    page.get_by_role("link", name="Choose the data").click()
    wait_for_plot(page)
    assert page.url.endswith("/?dataset=moons")
