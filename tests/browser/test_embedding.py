import re

import pytest
from playwright.sync_api import expect

from manifold_core import load_example
from tests.browser.pointer import extreme, hurried_click, pixels_of
from tests.browser.waiters import read_plot, wait_for_job, wait_for_plot, wait_for_rest

DATA, LATENT = "#embedding-data", "#embedding-latent"
SMALL = "/embedding?dataset=s_curve&size=250&neighbours=7"


def open_fit(page, address=SMALL):
    page.goto(address)
    wait_for_job(page, "embedding")
    expect(page.locator("#embedding-bound-caption")).to_have_text(re.compile(r"^ELBO [−\d]"))
    wait_for_plot(page, LATENT, "plot.data.some(trace => trace.hovertext)")
    wait_for_rest(page)


def has_trace(name):
    return f"plot.data.some(trace => trace.name === '{name}')"


def test_the_two_plots_share_hover_and_selection(page):
    open_fit(page)
    wait_for_plot(page, DATA, has_trace("Tangent planes"))
    page.mouse.move(*extreme(page, LATENT, "max")[0])
    expect(page.locator(f"{DATA} .linked-points .hovered")).to_be_visible()

    first, *others = (pixels_of(page, at, LATENT) for at in ([-1, -1], [1, -1], [1, 1], [-1, 1]))
    page.mouse.move(*first)
    page.mouse.down()
    for corner in others:
        page.mouse.move(*corner, steps=2)
    page.mouse.up()
    wait_for_plot(page, DATA, has_trace("Selected"))
    chosen = read_plot(page, "plot._fullData.at(-1).selectedpoints.length", LATENT)
    assert read_plot(page, "plot.data.at(-1).x.length", DATA) == chosen > 0


def test_an_edge_between_two_clicked_points_lowers_the_elbo(page):
    open_fit(page, f"{SMALL}&part=edges&picture=2")
    for pick in ("min", "max"):
        page.mouse.click(*extreme(page, LATENT, pick)[0])
        if pick == "min":
            expect(page.locator(f"{LATENT} .picked")).to_be_visible()
    expect(page.locator("#embedding-bound-caption")).to_contain_text("Change −")
    wait_for_plot(page, LATENT, has_trace("Added"))
    wait_for_rest(page)

    added = page.locator("[data-setting=add_edges] [type=text]")
    edge = added.input_value()
    added.fill(f"{edge},3-x")
    added.press("Enter")
    expect(page.locator("[data-setting=add_edges] [role=alert]")).to_contain_text("pairs")
    k = page.locator("[data-setting=neighbours] [type=text]")
    k.fill("8")
    k.press("Enter")
    page.wait_for_url(re.compile("neighbours=8"))
    assert f"add_edges={edge}&" in f"{page.url}&"
    wait_for_rest(page)
    page.get_by_role("link", name="Undo all").click()
    expect(page.locator("#embedding-bound-caption")).to_have_text(re.compile(r"^ELBO [−\d]"))


def test_turning_the_scene_picks_no_point_but_a_click_or_a_tap_does(new_page):
    page = new_page(has_touch=True)
    open_fit(page, f"{SMALL}&part=edges")
    wait_for_plot(page, DATA, "explorer.plotly.scene(plot)")
    eye = "explorer.plotly.scene(plot).camera.eye.x"
    before = read_plot(page, eye, DATA)
    (x, y), _ = extreme(page, DATA, "min", axis=1)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y, steps=3)
    page.mouse.up()
    wait_for_plot(page, DATA, f"{eye} !== {before}")
    (top, first), (bottom, second) = (extreme(page, DATA, pick, axis=1) for pick in ("min", "max"))
    expect(page.locator(".linked-points .picked")).to_have_count(0)

    page.mouse.click(*top)
    expect(page.locator(f"{LATENT} .picked")).to_be_visible()
    assert "add_edges" not in page.url
    page.touchscreen.tap(*bottom)
    page.wait_for_url(re.compile("add_edges"))
    edge = page.evaluate("explorer.address.values().add_edges")
    assert set(edge.split("-")) == {first, second}


def test_new_rows_are_placed_and_the_embedding_becomes_the_data(page, tmp_path):
    open_fit(page, f"{SMALL}&picture=2")
    rows = load_example("s_curve", size=30, seed=5).features
    for name, frame, message in [
        ("wrong.csv", rows.add_prefix("other "), "no column"),
        ("new.csv", rows, "Placed 30 new rows"),
    ]:
        frame.to_csv(tmp_path / name, index=False)
        wait_for_rest(page)
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Place new rows").click()
        chooser.value.set_files(tmp_path / name)
        expect(page.locator(f"{LATENT}-caption")).to_contain_text(message)
    wait_for_plot(page, LATENT, has_trace("New rows"))

    page.get_by_role("button", name="Use as the data set").click()
    page.wait_for_url("**/geodesics?*")
    wait_for_plot(page, "main", "plot.layout.xaxis?.title?.text === 'LL-LVM 1'")


def test_a_click_in_the_latent_plane_shows_an_image(page):
    open_fit(page, "/embedding?dataset=mnist_0_to_4&latent=1")
    wait_for_plot(page, "#embedding-images", "plot.layout.images?.length === 8")
    hurried_click(page, *(pixels_of(page, [x, 2.5], LATENT) for x in (-1, 1)))
    wait_for_plot(page, "#embedding-images", "plot.layout.images?.length === 9")
    clicked = page.evaluate("explorer.address.values().clicked")
    assert float(clicked.split(",")[0]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("part", "job", "plot", "condition"),
    [
        ("bound", "sweep", "by-neighbours", "plot.data[1]?.y.length === 9"),
        ("methods", "comparison", "methods", "plot.layout.annotations.length === 8"),
    ],
)
def test_studies_fill_in(page, part, job, plot, condition):
    page.goto(f"/embedding?dataset=s_curve&size=60&part={part}")
    wait_for_job(page, f"embedding-{job}")
    wait_for_plot(page, f"#embedding-{plot}", condition)


def test_two_clicked_points_become_the_ends_of_the_paths(page):
    latent = "#embedding-path-latent"
    page.goto(f"{SMALL}&part=path&picture=2")
    wait_for_job(page, "embedding")
    wait_for_plot(page, latent, f"{has_trace('Geodesic')} && plot.layout.images.length === 1")
    (low, start), (high, end) = (extreme(page, latent, pick, axis=1) for pick in ("max", "min"))
    hurried_click(page, high, low)
    expect(page.locator(f"{latent} .picked")).to_be_visible()
    hurried_click(page, low, high)
    caption = page.locator("#embedding-path-data-caption")
    expect(caption).to_contain_text(f"A is row {start} and B is row {end}.")
    expect(page.locator("[data-setting=path_b] [type=text]")).to_have_value(end)
    wait_for_plot(page, "#embedding-path-decoded", "plot.data.length === 6")
