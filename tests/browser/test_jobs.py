"""The job strip, as a visitor sees it, on a server with room for one job."""

import sys

import pytest
from playwright.sync_api import expect

from tests.backend.tasks import let_through, needs_redis, runs, wait_for_run
from tests.browser.waiters import wait_for_job
from tests.servers import Redis, Server, Worker, wait_for_exit

PROGRAM = (sys.executable, "-m", "tests.browser.job_app")


def start(home, *arguments):
    return Server(home, *arguments, program=PROGRAM, settings={"JOBS": 1})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start(tmp_path_factory.mktemp("jobs")) as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name).click()


def change(page, **settings):
    page.evaluate("changes => explorer.address.set(changes)", settings)


def test_partial_then_whole_result_and_no_job_on_return(page, server):
    page.goto("/automatic?trial=1")
    expect(page.locator("#automatic-steps")).to_have_text("1 of 2")
    expect(page.locator(".job-text")).to_have_text("Fit: step 1 of 2")
    expect(page.locator(".job progress")).to_have_attribute("value", "0.5")
    change(page, unrelated="5")
    wait_for_job(page, "automatic", "running")
    let_through(server.home, "automatic1")
    expect(page.locator("#automatic-steps")).to_have_text("2 of 2")
    wait_for_job(page, "automatic")

    polls = []
    page.on("request", lambda sent: "cacheKey" in sent.url and polls.append(sent))
    page.reload()
    expect(page.locator("#automatic-steps")).to_have_text("2 of 2")
    wait_for_job(page, "automatic")
    assert polls == []
    assert len(runs(server.home, "automatic1")) == 1


def test_button_cancel_resume_and_no_old_result(page, server):
    page.goto("/manual?trial=2")
    wait_for_job(page, "manual", "idle")
    assert runs(server.home, "manual2") == []
    press(page, "Start the fit")
    expect(page.locator("#manual-steps")).to_have_text("1 of 2")
    press(page, "Cancel")
    wait_for_job(page, "manual", "cancelled")
    wait_for_exit(wait_for_run(server.home, "manual2"))

    let_through(server.home, "manual2")
    press(page, "Try again")
    expect(page.locator("#manual-steps")).to_have_text("2 of 2")
    change(page, trial="3")
    expect(page.locator("#manual-steps")).to_have_text("0 of 2")
    wait_for_job(page, "manual", "idle")


def test_a_cancelled_job_stays_cancelled_after_a_look_at_another_page(page, server):
    page.goto("/automatic?trial=9")
    expect(page.locator("#automatic-steps")).to_have_text("1 of 2")
    press(page, "Cancel")
    wait_for_job(page, "automatic", "cancelled")
    page.get_by_role("link", name="manual").click()
    wait_for_job(page, "manual", "idle")
    page.get_by_role("link", name="automatic").click()
    wait_for_job(page, "automatic", "cancelled")
    assert len(runs(server.home, "automatic9")) == 1
    let_through(server.home, "automatic9")
    press(page, "Try again")
    expect(page.locator("#automatic-steps")).to_have_text("2 of 2")


def test_place_in_the_queue_and_a_closed_tab(new_page, server):
    first, second = new_page(), new_page()
    first.goto("/automatic?trial=4")
    process = wait_for_run(server.home, "automatic4")
    second.goto("/automatic?trial=5")
    expect(second.locator(".job-text")).to_have_text("Fit: waiting, number 1 in the queue")
    first.close(run_before_unload=True)
    wait_for_exit(process)
    wait_for_run(server.home, "automatic5")

    change(second, trial="6")
    wait_for_run(server.home, "automatic6")
    wait_for_exit(wait_for_run(server.home, "automatic5"))
    let_through(server.home, "automatic6")
    wait_for_job(second, "automatic")


def test_a_job_survives_a_look_at_another_page(page, server):
    page.goto("/manual?trial=7")
    press(page, "Start the fit")
    wait_for_job(page, "manual", "running")
    page.get_by_role("link", name="automatic").click()
    wait_for_job(page, "automatic", "waiting")
    page.get_by_role("link", name="manual").click()
    wait_for_job(page, "manual", "running")
    let_through(server.home, "manual7")
    expect(page.locator("#manual-steps")).to_have_text("2 of 2")
    assert len(runs(server.home, "manual7")) == 1


def test_a_failure_is_shown_as_text_and_can_be_retried(page, server):
    (server.home / "automatic8.refuse").touch()
    let_through(server.home, "automatic8")
    page.goto("/automatic?trial=8")
    expect(page.locator(".job-text")).to_have_text("These <b>points</b> will not do.")
    (server.home / "automatic8.refuse").unlink()
    press(page, "Try again")
    expect(page.locator("#automatic-steps")).to_have_text("2 of 2")


def test_a_killed_server_under_a_prefix_leaves_no_process_and_a_page_that_recovers(
    new_page, problems, home
):
    with start(home, "--prefix", "/class/a") as server:
        page = new_page(base_url=server.url)
        page.goto("/class/a/automatic")
        expect(page.locator("#automatic-steps")).to_have_text("1 of 2")
        assert problems == []
        family = server.family()
        server.process.kill()
        for member in family:
            wait_for_exit(member.pid)
    let_through(home, "automatic0")
    with start(home, "--prefix", "/class/a", "--port", server.port):
        expect(page.locator(".job-text")).to_contain_text("Contact with the server was lost")
        problems.clear()
        press(page, "Try again")
        expect(page.locator("#automatic-steps")).to_have_text("2 of 2")


@needs_redis
def test_the_same_page_on_celery_says_what_is_missing(new_page, home):
    with Redis(home) as redis, start(home, "--redis", redis.url) as server:
        page = new_page(base_url=server.url)
        page.goto("/automatic")
        expect(page.locator(".job-text")).to_contain_text("No worker is running")
        with Worker(home / "worker", redis.url):
            press(page, "Try again")
            expect(page.locator("#automatic-steps")).to_have_text("1 of 2")
            let_through(home, "automatic0")
            expect(page.locator("#automatic-steps")).to_have_text("2 of 2")
        redis.stop()
        change(page, trial="1")
        expect(page.locator(".job-text")).to_contain_text("cannot reach Redis")
        page.close()
