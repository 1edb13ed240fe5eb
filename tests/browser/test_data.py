import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from manifold_core.data import limits, load_example
from pages.figures.theme import CATEGORIES
from tests.browser.waiters import read_plot, reload, wait_for_plot, wait_for_rest

POINTS = "plot._fullData.reduce((count, trace) => count + (trace.x?.length ?? 0), 0)"
FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(size=(40, 3)) * [1, 2, 300], columns=["beak", "wing", "mass"]
).assign(kind=["<b>gull</b>", "tern"] * 20)
CSV = FRAME.to_csv(index=False).encode()


def wait_for_points(page, count):
    wait_for_plot(page, condition=f"{POINTS} === {count}")
    wait_for_rest(page)


def wait_for_axes(page, across, up):
    titles = "plot.layout.xaxis.title?.text + '|' + plot.layout.yaxis.title?.text"
    wait_for_plot(page, condition=f"/^{across}.*[|]{up}/.test({titles})")
    wait_for_rest(page)


def upload(page, name, content, within="#data-sources"):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    wait_for_rest(page)
    page.set_input_files(f"{within} input[type=file]", file)


@pytest.fixture
def page(page):
    page.goto("/")
    wait_for_points(page, 300)
    return page


def test_examples_open_from_the_gallery_and_back_returns(page):
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    page.fill("[data-setting=size] input", "120")
    page.keyboard.press("Enter")
    wait_for_points(page, 120)
    page.click(".card[data-key=mnist_1]")
    wait_for_points(page, 500)
    expect(page.locator("#data-plot-caption")).to_contain_text("LeCun")
    expect(page.locator("#data-form")).to_contain_text("of the variance of 784 columns")
    page.click(".preview summary")
    page.get_by_role("link", name="Last").click()
    wait_for_rest(page)
    page.locator("th", has_text="pixel 784").get_by_role("link", name="colour").click()
    expect(page.locator("[data-setting=colour] [aria-pressed=true]")).to_have_text("pixel 784")
    page.evaluate("history.go(-3)")
    wait_for_points(page, 120)


def test_an_upload_is_prepared_by_choices_that_a_reload_keeps(page):
    upload(page, "<i>birds.csv", CSV.replace(repr(float(FRAME.mass[6])).encode(), b"NA"))
    wait_for_points(page, 39)
    expect(page.locator(".plot h2")).to_have_text("<i>birds.csv")
    expect(page.locator(".legendtext")).to_have_text(["<b>gull</b>", "tern"])
    expect(page.locator("#data-notes")).to_contain_text("Left out 1 of 40 rows")
    expect(page.locator("[data-setting=scaling] [aria-pressed=true]")).to_have_text("Standardise")

    page.click("[data-setting=method] [value=columns]")
    wait_for_points(page, 40)
    uses = ["1 · used", "2 · used", "3 · left out", "4 · class"]
    expect(page.locator(".preview th small")).to_have_text(uses)
    page.get_by_label("x axis").select_option(label="wing")
    wait_for_axes(page, "wing", "beak")
    reload(page)
    wait_for_points(page, 40)
    assert np.allclose(read_plot(page, "[...plot._fullData[1].x]"), FRAME.wing[1::2])

    page.get_by_role("checkbox", name="beak").click()
    wait_for_axes(page, "wing", "mass")
    page.get_by_role("checkbox", name="mass").click()
    expect(page.locator("[data-live=data-picture] .live-failure")).to_contain_text(
        "Only one column"
    )
    wait_for_rest(page)
    page.get_by_role("checkbox", name="beak").click()
    wait_for_axes(page, "wing", "beak")

    upload(page, "sides.txt", b"left\nright\n" * 20, within=".reading")
    expect(page.locator(".legendtext")).to_have_text(["left", "right"])
    page.click(".card[data-key=moons]")
    wait_for_points(page, 400)
    page.click(".stored .card")
    wait_for_axes(page, "wing", "beak")
    page.get_by_role("button", name="Remove labels").click()
    expect(page.locator(".legendtext")).to_have_text(["<b>gull</b>", "tern"])
    wait_for_axes(page, "wing", "beak")
    expect(page.locator("#data-advice-text")).to_be_empty()


def test_a_bad_file_names_its_cause_and_the_data_stays(page, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(limits.MAX_BYTES + 10**6)
    page.set_input_files("#data-sources input", tmp_path / "huge.csv")
    expect(page.locator("#data-sources")).to_contain_text("the limit is 250 MB")
    dropped = page.evaluate_handle(
        """() => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([], "nothing.csv"));
            transfer.items.add(new File(["1,2"], "second.csv"));
            return transfer;
        }"""
    )
    page.dispatch_event(".sidebar", "drop", {"dataTransfer": dropped})
    expect(page.locator("#data-sources")).to_contain_text(re.compile("nothing.csv.*empty"))
    expect(page.locator("#notices")).to_contain_text("Not read: second.csv")
    page.set_viewport_size({"width": 420, "height": 700})
    upload(page, "same.csv", b"x,y\n" + b"1.5,2.5\n" * 9)
    expect(page.locator(".refusal")).to_be_in_viewport()
    expect(page.locator(".refusal")).to_contain_text("identical")
    wait_for_rest(page)
    page.get_by_role("button", name="Use the ticked columns").click()
    expect(page.locator("#data-cells .error")).to_contain_text("identical")
    wait_for_points(page, 300)
    assert "dataset" not in page.url


def test_the_sheet_the_header_and_the_labels_can_be_changed(page):
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        FRAME.to_excel(writer, sheet_name="birds", index=False)
        arc = load_example("arc", size=25).features
        arc.to_excel(writer, sheet_name="arc", index=False, header=False)
    upload(page, "book.xlsx", book.getvalue())
    wait_for_points(page, 40)
    page.get_by_label("Sheet or array").select_option(index=1)
    wait_for_points(page, 25)
    page.get_by_label("First row").select_option(label="header")
    wait_for_points(page, 24)
    upload(page, "short.txt", b"left\nright\n", within=".reading")
    expect(page.locator(".preview .error")).to_contain_text("short.txt was not used")
    upload(page, "sides.txt", b"left\nright\n" * 12, within=".reading")
    expect(page.locator(".legendtext")).to_have_text(["left", "right"])
    wait_for_rest(page)
    page.get_by_label("Sheet or array").select_option(index=0)
    wait_for_points(page, 40)
    expect(page.locator("#notices")).to_contain_text("sides.txt does not fit these rows")
    expect(page.locator("#data-advice-text")).to_contain_text("A 2-D picture loses")
    page.get_by_role("link", name="Use 3 dimensions").click()
    wait_for_plot(page, condition="plot.data[0].type === 'scatter3d'")


def test_the_encoding_can_be_changed_and_unmatched_ids_are_shown(page):
    birds = FRAME.rename(columns={"beak": "клюв"}).set_axis([f"s{n}" for n in range(40)])
    upload(page, "birds.csv", birds.iloc[:, :2].to_csv(index_label="id").encode("cp1251"))
    wait_for_points(page, 40)
    page.get_by_label("Encoding").select_option('"cp1252"')
    wait_for_axes(page, "êëþâ", "wing")
    page.get_by_label("Encoding").select_option('"cp1251"')
    wait_for_axes(page, "клюв", "wing")
    labels = birds[["kind"]].rename(index={"s7": "s77"})[::-1].to_csv(index_label="id")
    upload(page, "kinds.csv", labels.encode(), within=".reading")
    expect(page.locator(".preview .warning")).to_contain_text(re.compile(r"s7\b.*s77"))
    expect(page.locator(".legendtext")).to_have_text(["missing", "<b>gull</b>", "tern"])


def test_pasted_data_is_shared_by_link_but_only_its_owner_changes_it(page, new_page):
    page.get_by_role("button", name="Paste").click()
    page.get_by_label("Pasted table").fill("größe\tσ\n1,5\t2,5\n3,25\t0,5\n2,0\t4,5\n0,5\t1,25")
    page.get_by_role("button", name="Use this data").click()
    wait_for_axes(page, "größe", "σ")
    page.once("dialog", lambda dialog: dialog.accept("Four points"))
    page.get_by_role("button", name="Rename").click()
    expect(page.locator(".plot h2")).to_have_text("Four points")

    address, guest = page.url, new_page()
    guest.goto(address)
    wait_for_points(guest, 4)
    expect(guest.locator(".stored")).to_have_count(0)
    expect(guest.get_by_label("Separator")).to_be_disabled()
    refusal = guest.request.post(f"/data/stored/{address.partition('=')[2]}/delete").json()
    assert "Only the person" in refusal["error"]

    wait_for_rest(page)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    wait_for_points(page, 300)
    guest.reload()
    expect(guest.locator("#notices")).to_contain_text("may have been deleted")
    wait_for_points(guest, 300)


def test_a_drawing_by_mouse_and_finger_becomes_the_data(new_page):
    page = new_page(has_touch=True)
    page.goto("/")
    wait_for_rest(page)
    page.get_by_role("button", name="Draw", exact=True).click()
    box = page.locator("#sheet").bounding_box()
    touch = page.context.new_cdp_session(page)

    def place(across, down):
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def drag(down, end):
        page.mouse.move(**place(0.2, down))
        page.mouse.down()
        page.mouse.move(**place(end, down), steps=3)
        page.mouse.up()
        return int(page.inner_text("#drawn-count").split()[0])

    sprayed = drag(0.25, 0.8)
    page.get_by_role("button", name="Erase").click()
    across = "JSON.parse(sessionStorage.getItem('drawing:')).map(([x]) => x / sheet.width)"
    before = np.array(page.evaluate(across))
    # A pause sprays more in one place, so the count alone would depend on the machine's speed.
    assert drag(0.25, 0.5) < sprayed
    after = np.array(page.evaluate(across))
    assert (after < 0.5).sum() < 0.4 * (before < 0.5).sum()
    assert (after > 0.65).sum() == (before > 0.65).sum() > 0
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#drawn-count")).to_have_text(f"{sprayed} points")
    reload(page)
    page.get_by_role("button", name="Draw", exact=True).click()
    expect(page.locator("#drawn-count")).to_have_text(f"{sprayed} points")
    page.click("[data-pen='1']")
    for kind, places in [("Start", [place(0.2, 0.75)]), ("Move", [place(0.8, 0.75)]), ("End", [])]:
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": places})
    page.get_by_role("button", name="Use this data").dblclick()

    wait_for_plot(page, condition="plot.data.length === 2")
    wait_for_rest(page)
    upper, lower = read_plot(page, "plot._fullData.map(trace => [...trace.y])")
    assert (len(upper), len(lower) > 50) == (sprayed, True)
    assert [np.mean(upper), np.mean(lower)] == pytest.approx([0.5, -0.5], abs=0.05)

    page.get_by_role("button", name="Edit drawing").click()
    expect(page.locator("#drawn-count")).to_have_text(f"{len(upper) + len(lower)} points")
    page.click("[data-pen='4']")
    count = drag(0.5, 0.8)
    page.get_by_role("button", name="Use this data").click()
    wait_for_points(page, count)
    assert read_plot(page, "plot.data[2].marker.color") == CATEGORIES[4]
    expect(page.locator(".stored strong")).to_have_text(["Drawing 1"])


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("reading", {"option": "labels", "value": "app.py"}),
        ("reading", {"option": ["header"], "value": True}),
        ("reading", {"option": "skip_rows", "value": -1}),
        ("reading", {"option": "part", "value": 7}),
        ("reading", []),
        ("columns", {"columns": "1-99"}),
        ("rename", {"title": " "}),
    ],
)
def test_the_server_checks_what_is_sent(new_page, route, body):
    requests = new_page().request
    key = requests.post("/upload?name=birds.csv", data=CSV).json()["key"]
    reply = requests.post(f"/data/stored/{key}/{route}", data=body).json()
    assert list(reply) == ["error"]
    assert "went wrong" not in reply["error"]
