import threading
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from manifold_core.backend import datasets
from manifold_core.data import EXAMPLES, load_example, prepare
from manifold_core.data.examples import PUBLISHED, SHAPES, download
from manifold_core.data.examples.download import DownloadError, RemoteFile
from tests.servers import ROOT

CONTENT = np.random.default_rng(0).bytes(200_000)
FILE = RemoteFile("owner/repository/commit/faces.mat", len(CONTENT), sha256(CONTENT).hexdigest())


@pytest.fixture(autouse=True)
def host(monkeypatch):
    """A loopback server in place of the real host. `reply` is what it sends, `asked` its log."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(server.reply)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.reply = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def supplied(shared, monkeypatch):
    monkeypatch.setenv("MANIFOLD_EXPLORER_EXAMPLES", str(shared / "data" / "examples"))


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_follows_its_size_noise_and_seed(name):
    def points(**options):
        return load_example(name, size=2001, **options).features.to_numpy()

    assert len(points()) == 2001
    assert np.array_equal(points(seed=3), points(seed=3))
    assert not np.array_equal(points(seed=3), points(seed=4))
    assert (points(noise=0.2) - points(noise=0)).std() == pytest.approx(0.2, rel=0.05)
    assert prepare(load_example(name)).points.shape == (SHAPES[name].size, 2)


def test_the_arc_is_the_upper_half_of_the_unit_circle():
    x, y = load_example("arc", noise=0).features.to_numpy().T
    assert np.allclose(np.hypot(x, y), 1)
    assert y.min() >= 0
    assert np.ptp(x) > 1.99


@pytest.mark.parametrize("name", ["swiss_roll", "s_curve"])
def test_true_coordinates_measure_length_along_a_sheet(name):
    data = prepare(load_example(name, size=5000))
    length, height = data.true_coordinates.to_numpy().T
    profile = data.points[np.argsort(length)]
    walked = np.linalg.norm(np.diff(profile, axis=0), axis=1).cumsum()
    assert np.allclose(walked, np.sort(length)[1:] - length.min(), atol=1e-3)
    assert np.array_equal(height, data.column("y"))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("ark", {}, "no example named 'ark'"),
        ("arc", {"size": 10**9}, "size must be"),
        ("arc", {"size": 30.5}, "whole number"),
        ("arc", {"noise": float("nan")}, "noise must be"),
        ("arc", {"seed": -1}, "seed must be"),
        ("mnist_1", {"size": 30}, "real data"),
    ],
)
def test_impossible_requests_are_refused(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        load_example(name, **options)


def test_mnist_ships_with_the_package(host):
    ones, digits = prepare(load_example("mnist_1")), prepare(load_example("mnist_0_to_4"))
    assert ones.images.shape == (500, 28, 28)
    assert digits.labels.value_counts().to_dict() == dict.fromkeys(range(5), 80)
    # An upright one is inked down its middle rather than across it.
    mean = ones.images.mean(axis=0)
    assert mean[:, 14].sum() > 2 * mean[14].sum()
    assert host.asked == []


@pytest.mark.parametrize(
    ("name", "shape", "k"),
    [
        ("frey_faces", (1965, 560), 2),
        ("usps", (400, 256), 5),
        ("us_precipitation", (609, 12), 1),
        ("sleep_eeg", (841, 5), 3),
    ],
)
@pytest.mark.usefixtures("supplied")
def test_published_sets_open_offline_as_in_the_papers(host, name, shape, k):
    data = prepare(load_example(name))
    assert (data.all_columns.shape, data.n_components, data.method) == (shape, k, "pca")
    assert data.points.var(axis=0).mean() == pytest.approx(1)
    assert PUBLISHED[name].file.local().stat().st_size == PUBLISHED[name].file.size
    assert host.asked == []


@pytest.mark.usefixtures("supplied")
def test_stations_lie_in_the_united_states_and_sleep_has_three_stages():
    places = prepare(load_example("us_precipitation")).true_coordinates
    assert places.longitude.between(-125, -66).all()
    assert places.latitude.between(24, 50).all()
    stages = load_example("sleep_eeg").metadata.stage.value_counts().to_dict()
    assert stages == {"awake": 188, "non-REM": 528, "REM": 125}


def test_every_example_has_a_thumbnail_and_real_ones_a_credit():
    assert {path.stem for path in (ROOT / "assets" / "thumbnails").iterdir()} == set(EXAMPLES)
    assert all(example.facts.credit for example in PUBLISHED.values())


def test_a_download_reports_progress_and_happens_once(host, home):
    fractions = []
    assert FILE.fetch(fractions.append).read_bytes() == CONTENT
    assert 0 < fractions[0] < fractions[-1] == 1
    assert fractions == sorted(fractions)
    assert FILE.fetch().is_relative_to(home)
    assert host.asked == ["/owner/repository/commit/faces.mat"]


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (200, CONTENT[:50_000], "broke off"),
        (200, CONTENT[::-1], "wrong checksum"),
        (404, CONTENT, "out of reach"),
    ],
    ids=["cut off", "corrupt", "absent"],
)
def test_a_failed_download_keeps_nothing_and_says_what_to_fetch(host, home, status, reply, cause):
    host.status, host.reply = status, reply
    advice = f"{cause}.*{download.HOST}/{FILE.path}.*MANIFOLD_EXPLORER_EXAMPLES"
    with pytest.raises(DownloadError, match=advice):
        FILE.fetch()
    assert not [path for path in home.rglob("*") if path.is_file()]
    host.status, host.reply = 200, CONTENT
    assert FILE.fetch().read_bytes() == CONTENT


def test_a_damaged_copy_is_replaced_and_a_supplied_one_left_alone(tmp_path, monkeypatch):
    FILE.fetch().write_bytes(b"damaged")
    (tmp_path / FILE.name).write_bytes(b"another file")
    monkeypatch.setenv("MANIFOLD_EXPLORER_EXAMPLES", str(tmp_path))
    assert FILE.fetch().read_bytes() == CONTENT
    assert (tmp_path / FILE.name).read_bytes() == b"another file"


def test_pages_do_not_wait_again_for_a_host_that_has_just_failed(host, monkeypatch):
    monkeypatch.setitem(EXAMPLES, "lost", replace(PUBLISHED["usps"], file=FILE))
    monkeypatch.setattr(datasets, "_failed_downloads", {})
    host.status = 503
    for _ in range(3):
        with pytest.raises(DownloadError):
            datasets.prepared(datasets.DataSpec("lost"))
    assert len(host.asked) == 1
    with pytest.raises(DownloadError):
        datasets.download("lost")
    assert len(host.asked) == 2
