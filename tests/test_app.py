"""The command line, and what the server it starts will and will not answer."""

import os
import socket
import sys

import flask
import psutil
import pytest
import requests
from plotly.offline import get_plotlyjs

import app
from manifold_core.backend.storage import uploads
from manifold_core.backend.storage.digests import digest
from pages.common import safety, visitor
from pages.shared.opening import open_file
from tests.servers import Server, wait_for_exit, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    (home / "points.csv").write_text("x,y\n0,0\n1,2\n2,1\n4,5\n")
    program = (sys.executable, "-m", "tests.awkward_machine")
    with Server(home, home / "points.csv", program=program) as running:
        yield running


@pytest.fixture
def refusal(monkeypatch, capsys):
    """What the command says as it exits."""
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            app.main(list(arguments))
        assert ended.value.code
        return f"{ended.value.code} {capsys.readouterr().err}"

    return run


def small_server(*hosts):
    small = flask.Flask(__name__)
    safety.install(small, hosts)
    visitor.install(small, "/")
    small.route("/", methods=["GET", "POST"])(visitor.visitor)
    return small


def test_it_listens_on_loopback_alone(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == "LISTEN"] == ["127.0.0.1"]
    assert requests.get(server.url).status_code == 200
    assert requests.get(server.url, headers={"Host": "elsewhere.invalid"}).status_code == 400


@pytest.mark.parametrize(
    ("served", "header", "status"),
    [
        ("localhost", "LocalHost:8050", 200),
        ("::1", "[::1]:8050", 200),
        ("localhost", "localhost.elsewhere.invalid", 400),
        ("localhost", "127.0.0.2", 400),
        ("0.0.0.0", "127.0.0.2:8050", 200),
        ("0.0.0.0", "elsewhere.invalid", 400),
    ],
)
def test_host_names(served, header, status):
    reply = small_server(served).test_client().get("/", headers={"Host": header})
    assert reply.status_code == status


def test_another_site_may_link_but_not_post():
    client, headers = small_server("localhost").test_client(), {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/", headers=headers).status_code == 200
    assert client.post("/", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("host", "origin", "proxy", "status"),
    [
        ("class.test:8050", "http://class.test:8050", {}, 200),
        ("class.test:80", "http://class.test", {}, 200),
        ("class.test:8050", "http://other.test:8050", {}, 403),
        ("class.test:8050", "http://class.test:9000", {}, 403),
        ("class.test", "http://class.test:9000", {}, 403),
        ("class.test:8050", "null", {}, 403),
        ("class.test", "http://class.test:8080", {"X-Forwarded-Proto": "http"}, 200),
        ("class.test", "http://other.test", {"X-Forwarded-Proto": "http"}, 403),
        ("localhost:8050", "http://class.test", {"X-Forwarded-Host": "class.test"}, 200),
    ],
)
def test_over_plain_http_a_post_is_judged_by_its_origin(host, origin, proxy, status):
    client = small_server("class.test", "localhost").test_client()
    assert client.post("/", headers={"Host": host, "Origin": origin, **proxy}).status_code == status


def test_scripts_arrive_whole_and_as_scripts_on_an_awkward_machine(server):
    requests.get(server.url)
    library = requests.get(f"{server.url}/_dash-component-suites/plotly/package_data/plotly.min.js")
    assert library.content.decode() == get_plotlyjs()
    for reply in (library, requests.get(f"{server.url}/assets/plotly-adapter.js")):
        assert reply.headers["Content-Type"].startswith("text/javascript")


def test_a_figure_is_exported_without_the_temporary_folder(server):
    dots = '<circle cx="5" cy="5" r="1"/>' * 40_000
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg">{dots}</svg>'
    reply = requests.post(f"{server.url}/export/any/picture/svg?width=85&height=60", data=drawing)
    assert reply.text.count("<circle") == 40_000


def test_requests_and_their_pools_start_no_threads_of_blas_or_openmp(server):
    assert requests.get(f"{server.url}/native-threads").json() == [1]


def test_each_browser_is_one_visitor_whose_name_is_not_its_cookie():
    small = small_server("localhost")
    first, second = small.test_client(), small.test_client()
    name = first.get("/").text
    assert first.get("/").text == name != second.get("/").text
    assert first.get_cookie(visitor.COOKIE).http_only
    second.set_cookie(visitor.COOKIE, name)
    assert second.get("/").text != name


@pytest.mark.parametrize("value", [None, 5, "text", [[]], {"address": 5, "ticket": {}, "path": []}])
def test_no_callback_answers_a_wrong_value_with_a_traceback(server, value):
    def split(text):
        return dict(zip(("id", "property"), text.rsplit(".", 1), strict=True))

    answered = 0
    for spec in requests.get(f"{server.url}/_dash-dependencies").json():
        if spec["clientside_function"] or "." not in spec["output"]:
            continue
        outputs = [split(each) for each in spec["output"].strip(".").split("...")]
        body = {
            "output": spec["output"],
            "outputs": outputs if spec["output"].startswith("..") else outputs[0],
            "changedPropIds": [],
            **{
                part: [{**each, "value": value} for each in spec[part]]
                for part in ("inputs", "state")
            },
        }
        reply = requests.post(f"{server.url}/_dash-update-component", json=body)
        assert "Traceback" not in reply.text
        assert str(app.HERE) not in reply.text
        answered += reply.ok
    assert answered
    for route in ("live/geodesics", "settings/check"):
        assert requests.post(f"{server.url}/{route}", json=value).status_code < 500


def test_the_named_file_opens_for_the_first_browser_alone(server, monkeypatch):
    monkeypatch.setenv("MANIFOLD_EXPLORER_HOME", str(server.home))
    first, second = (requests.get(server.url, headers={"Accept": "text/html"}) for _ in range(2))
    assert (first.url, second.url) == (server.opening, f"{server.url}/")
    (upload,) = uploads.owned_by(digest(first.cookies[visitor.COOKIE]))
    assert server.opening.endswith(upload.key)
    assert uploads.load(upload.key).features.shape == (4, 2)


@pytest.mark.parametrize(("content", "message"), [(None, "No such file"), ("", "empty")])
def test_a_bad_file_is_explained(tmp_path, content, message):
    if content is not None:
        (tmp_path / "points.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        open_file(small_server(), "/", tmp_path / "points.csv")


def test_a_busy_port_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal("--port", str(port))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--port", "70000"], "from 0 to 65535"),
        (["--worker"], "needs --redis"),
        (["--redis", "127.0.0.1"], "must look like"),
        (["--prefix", "/a/../b"], "use letters"),
    ],
)
def test_bad_options_are_explained(refusal, arguments, message):
    assert message in refusal(*arguments)


def test_stopping_leaves_no_process(home):
    with Server(home) as server:
        wait_until(lambda: len(server.family()) > 1)
        family = server.family()
        server.process.terminate()
        for member in family:
            wait_for_exit(member.pid)
        assert "Traceback" not in server.output()
