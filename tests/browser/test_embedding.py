import re

import pytest
from playwright.sync_api import expect

from manifold_core import load_example
from tests.browser.waiters import read_plot, wait_for_job, wait_for_plot

DATA, LATENT = "#embedding-data", "#embedding-latent"
SMALL = "/embedding?dataset=s_curve&size=250&neighbours=7"


def open_fit(page, address=SMALL):
    page.goto(address)
    wait_for_job(page, "embedding")
    expect(page.locator("#embedding-bound-caption")).to_have_text(re.compile(r"^ELBO [−\d]"))
    wait_for_plot(page, LATENT, "plot.data.some(trace => trace.hovertext)")


def has_trace(name):
    return f"plot.data.some(trace => trace.name === '{name}')"


def pixels(page, x, y):
    """Where JavaScript expressions for latent coordinates lie in the window."""
    box, axes = "plot.getBoundingClientRect()", "plot._fullLayout"
    return read_plot(
        page,
        f"""[{box}.left + {axes}._size.l + {axes}.xaxis.l2p({x}),
             {box}.top + {axes}._size.t + {axes}.yaxis.l2p({y})]""",
        LATENT,
    )


def pixels_of_extreme(page, pick):
    points = "plot._fullData.find(trace => trace.customdata)"
    x = f"Math.{pick}(...{points}.x)"
    return pixels(page, x, f"{points}.y[{points}.x.indexOf({x})]")


def test_the_two_plots_share_hover_and_selection(page):
    open_fit(page)
    wait_for_plot(page, DATA, has_trace("Tangent planes"))
    page.mouse.move(*pixels_of_extreme(page, "max"), steps=2)
    expect(page.locator(f"{DATA} .linked-points .hovered")).to_be_visible()

    page.mouse.move(*pixels(page, -1, -1))
    page.mouse.down()
    for corner in [(1, -1), (1, 1), (-1, 1)]:
        page.mouse.move(*pixels(page, *corner), steps=2)
    page.mouse.up()
    wait_for_plot(page, DATA, has_trace("Selected"))
    chosen = read_plot(page, "plot._fullData.at(-1).selectedpoints.length", LATENT)
    assert read_plot(page, "plot.data.at(-1).x.length", DATA) == chosen > 0


def test_an_edge_between_two_clicked_points_lowers_the_elbo(page):
    open_fit(page, f"{SMALL}&part=edges&picture=2")
    for pick in ("min", "max"):
        page.mouse.move(*pixels_of_extreme(page, pick), steps=2)
        expect(page.locator(f"{LATENT} .hovered")).to_be_visible()
        page.mouse.down()
        page.mouse.up()
        if pick == "min":
            expect(page.locator(f"{LATENT} .picked")).to_be_visible()
    expect(page.locator("#embedding-bound-caption")).to_contain_text("Change −")
    wait_for_plot(page, LATENT, has_trace("Added"))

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
    page.get_by_role("link", name="Undo all").click()
    expect(page.locator("#embedding-bound-caption")).to_have_text(re.compile(r"^ELBO [−\d]"))


def test_turning_the_scene_picks_no_point_but_a_click_does(page):
    open_fit(page, f"{SMALL}&part=edges")
    wait_for_plot(page, DATA, "explorer.plotly.scene(plot)")

    def press_on_a_point():
        place = "(({x, y, z}) => [x[0], y[0], z[0]])(plot._fullData.at(-1))"
        x, y = read_plot(page, f"explorer.plotly.pixelsOf(plot, {place})", DATA)
        box = page.locator(f"{DATA} .js-plotly-plot").bounding_box()
        page.mouse.move(box["x"] + x, box["y"] + y, steps=3)
        expect(page.locator(f"{LATENT} .hovered")).to_be_visible()
        page.mouse.down()
        return box["x"] + x, box["y"] + y

    eye = "explorer.plotly.scene(plot).camera.eye.x"
    before = read_plot(page, eye, DATA)
    x, y = press_on_a_point()
    page.mouse.move(x + 40, y, steps=3)
    page.mouse.up()
    wait_for_plot(page, DATA, f"{eye} !== {before}")
    expect(page.locator(".linked-points .picked")).to_have_count(0)
    press_on_a_point()
    page.mouse.up()
    expect(page.locator(f"{LATENT} .picked")).to_be_visible()
    assert "add_edges" not in page.url


def test_new_rows_are_placed_and_the_embedding_becomes_the_data(page, tmp_path):
    open_fit(page, f"{SMALL}&picture=2")
    rows = load_example("s_curve", size=30, seed=5).features
    for name, frame, message in [
        ("wrong.csv", rows.add_prefix("other "), "no column"),
        ("new.csv", rows, "Placed 30 new rows"),
    ]:
        frame.to_csv(tmp_path / name, index=False)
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
    page.mouse.move(*pixels(page, 0, 2.5), steps=2)
    page.mouse.down()
    page.mouse.up()
    wait_for_plot(page, "#embedding-images", "plot.layout.images?.length === 9")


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
    box, ids = page.locator(f"{latent} .js-plotly-plot").bounding_box(), []
    for pick in ("min", "max"):
        x, y, row_id = read_plot(
            page,
            f"""{{
                const {{x, y, hovertext}} = plot._fullData.find(trace => trace.customdata);
                const i = y.indexOf(Math.{pick}(...y));
                return [...explorer.plotly.pixelsOf(plot, [x[i], y[i]]), hovertext[i]];
            }}""",
            latent,
        )
        ids.append(row_id)
        page.mouse.move(box["x"] + x, box["y"] + y, steps=2)
        expect(page.locator(f"{latent} .hovered")).to_be_visible()
        page.mouse.down()
        page.mouse.up()
        if pick == "min":
            expect(page.locator(f"{latent} .picked")).to_be_visible()
    caption = page.locator("#embedding-path-data-caption")
    expect(caption).to_contain_text("A is row {} and B is row {}.".format(*ids))
    expect(page.locator("[data-setting=path_b] [type=text]")).to_have_value(ids[1])
    wait_for_plot(page, "#embedding-path-decoded", "plot.data.length === 6")
