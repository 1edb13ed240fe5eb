from urllib.parse import parse_qs, urlsplit

import pandas as pd
from playwright.sync_api import expect

from manifold_core.analysis import load_analysis
from tests.analysis.samples import HOSTILE, birds
from tests.browser.waiters import wait_for_rest


def send(page, holder, name, text):
    wait_for_rest(page)
    content = text if isinstance(text, bytes) else text.encode()
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator(f"{holder} input[type=file]").set_input_files(file)


def download(page, name, folder):
    wait_for_rest(page)
    with page.expect_download() as started:
        page.locator(".workspace").get_by_role("link", name=name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_table_is_analysed_scored_saved_and_handed_on(page, tmp_path):
    findings, saved = page.locator("#analysis-findings"), page.locator("#analysis-list")
    page.goto("/")
    send(page, "#data-sources", "birds.csv", birds().to_csv())
    expect(page.locator("#data-title")).to_have_text("birds.csv")
    page.click(".bar nav >> text=Analysis")
    expect(findings).to_contain_text("now open on these choices")
    expect(findings).to_contain_text("2 clusters, of 60 and 30 rows")
    expect(page.locator("#analysis-clusters")).to_contain_text(HOSTILE)
    assert {"dimensions", "metric", "sigma", "k"} <= parse_qs(urlsplit(page.url).query).keys()

    scoring = "[data-store=scored-rows-uploaded]"
    send(page, scoring, "lacking.csv", "mass,wing\n1,2\n3,4\n")
    expect(page.locator("#scoring-job")).to_contain_text("no column “tail”")
    send(page, scoring, "new.csv", "Tail,wing,mass\n95,190,3700\n95,190,37000\n")
    expect(page.locator("#analysis-new")).to_contain_text("mass 37,000 (expected 3,")
    assert pd.read_csv(download(page, "their scores", tmp_path))["outlier"].tolist() == [
        False,
        True,
    ]
    page.get_by_role("button", name="10%").click()
    expect(findings).to_contain_text("9 of the 90 rows are flagged")
    report, file = download(page, "Report", tmp_path), download(page, "Analysis", tmp_path)
    assert load_analysis(file).rows["outlier"].sum() == 9

    page.get_by_label("Name").fill("<i>mine</i>")
    page.get_by_label("Name").press("Enter")
    saved.get_by_role("link", name="<i>mine</i>").click()
    expect(saved.locator("[aria-current=true]")).to_have_text("<i>mine</i>")
    expect(findings).to_contain_text("now open on these choices")
    expect(findings).to_contain_text("9 of the 90 rows are flagged")

    opener = "[data-upload='analysis/open']"
    send(page, opener, "cut.analysis", file.read_bytes()[:900])
    expect(page.locator(".sidebar .note.error")).to_contain_text("damaged")
    send(page, opener, "copy.analysis", file.read_bytes())
    expect(saved.locator("[aria-current=true]")).to_have_text("copy")
    wait_for_rest(page)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete <i>mine</i>").click()
    expect(saved.get_by_role("link")).to_have_text(["copy"])

    wait_for_rest(page)
    page.goto(report.as_uri())
    expect(page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(3)
    expect(page.locator("main")).to_contain_text(HOSTILE)
    expect(page.locator("main")).to_contain_text("New rows from new.csv")
