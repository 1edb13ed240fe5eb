import base64
import io
import re
from urllib.parse import parse_qs

import pandas as pd
import pytest
from flask import Flask
from PIL import Image
from pypdf import PdfReader

from pages.common.export import offer, offers, sizes
from pages.common.export.routes import file_name, make_blueprint
from pages.common.export.scripts import header

SIZE = "width=85&height=42.5"


@pytest.fixture
def client(monkeypatch):
    def unfitted(state):
        raise ValueError("Fit <b>first</b>.")

    monkeypatch.setattr(offers, "_offers", {})
    offer("demo-plot", tables={"σ <curve>": pd.DataFrame, "Later": unfitted}, script=repr)
    server = Flask(__name__)
    server.register_blueprint(make_blueprint(parse_qs))
    return server.test_client()


def svg(inside):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {spaces} viewBox="0 0 200 100">{inside}</svg>'.encode()


def png(colour="red", size=(8, 4)):
    output = io.BytesIO()
    Image.new("RGBA", size, colour).save(output, "PNG")
    return output.getvalue()


def embedded(content):
    address = "data:image/png;base64," + base64.b64encode(content).decode()
    return f'<image width="50" height="50" xlink:href="{address}"/>'


def test_a_pdf_has_its_size_its_text_and_its_bitmap(client):
    drawing = svg('<text y="80" font-family="Liberation Sans">σρμ</text>' + embedded(png()))
    reply = client.post(f"/demo-plot/picture/pdf?{SIZE}", data=drawing)
    assert reply.headers["Content-Disposition"] == "attachment; filename=demo.pdf"
    (page,) = PdfReader(io.BytesIO(reply.data)).pages
    assert page.mediabox.width == pytest.approx(85 / 25.4 * 72, abs=0.01)
    assert page.mediabox.height == pytest.approx(42.5 / 25.4 * 72, abs=0.01)
    assert page.extract_text().strip() == "σρμ"
    assert [image.image.size for image in page.images] == [(8, 4)]


@pytest.mark.parametrize("form", ["pdf", "svg"])
@pytest.mark.parametrize(
    "inside",
    [
        '<image href="{path}"/>',
        '<image xlink:href="{path}"/>',
        '<image href="file://{path}"/>',
        '<image href="private.png"/>',
        '<image href="#/../private.png"/>',
        '<filter id="f"><feImage href="{path}"/></filter>',
        '<image href="data:image/svg+xml;base64,{nested}"/>',
        '<image href="data:image/png;base64,{nested}"/>',
        '<rect style="fill: URL( {path})"/>',
        "<style>@import '{path}';</style>",
        "<script>0</script>",
        "<g>" * 100 + "</g>" * 100,
        "<g>",
    ],
    ids=lambda inside: inside[:40],
)
def test_an_export_cannot_read_a_local_file(client, tmp_path, monkeypatch, inside, form):
    path = tmp_path / "private.png"
    path.write_bytes(png())
    monkeypatch.chdir(tmp_path)
    nested = base64.b64encode(svg(f'<image href="{path}"/>')).decode()
    drawing = svg(inside.format(path=path, nested=nested))
    assert client.post(f"/demo/picture/{form}?{SIZE}", data=drawing).status_code == 422


def test_entities_are_refused_and_handlers_dropped(client):
    drawing = b'<!DOCTYPE svg [<!ENTITY a "b">]>' + svg("<text>&a;</text>")
    assert client.post(f"/demo/picture/svg?{SIZE}", data=drawing).status_code == 422
    reply = client.post(f"/demo/picture/svg?{SIZE}", data=svg('<text onclick="0">&lt;b</text>'))
    assert "<text>&lt;b</text>" in reply.text


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("pdf?width=nan&height=50", svg(""), "Width must be from 40 to 1200 mm"),
        ("svg?width=85", svg(""), "Height must be"),
        ("png?dpi=1e9", png(), "resolution must be"),
        ("png?dpi=300", png(size=(300, 300))[:200], "not a whole PNG"),
        ("html", b"[]", "did not arrive whole"),
        ("gif", b"", "from 2 to 24 frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_are_told_why(client, path, body, message):
    reply = client.post(f"/demo/picture/{path}", data=body)
    assert reply.status_code == 422
    assert message in reply.text


def test_large_requests_and_frames_are_refused(client, monkeypatch):
    frames = [(io.BytesIO(png(size=(2000, 2000))), "frame") for _ in range(2)]
    assert "pixels" in client.post("/demo/picture/gif", data={"frame": frames}).text
    monkeypatch.setattr(sizes, "MAX_REQUEST_BYTES", 10)
    assert "larger than" in client.post("/demo/picture/png?dpi=300", data=png()).text


def test_a_gif_plays_forwards_and_back(client):
    frames = [(io.BytesIO(png(colour)), "frame") for colour in ("red", "lime", "blue")]
    gif = Image.open(io.BytesIO(client.post("/demo/picture/gif", data={"frame": frames}).data))
    colours = []
    for position in range(gif.n_frames):
        gif.seek(position)
        colours.append(gif.convert("RGB").getpixel((0, 0)))
    assert colours == [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 255, 0)]


def test_tables_and_scripts_follow_the_address(client):
    reply = client.get("/demo-plot/table/0?sigma=0.2")
    assert reply.data.decode("utf-8-sig") == '"sigma"\r\n"0.2"\r\n'
    assert reply.headers["Content-Disposition"] == "attachment; filename=sigma-curve.csv"
    assert client.get("/demo-plot/script?k=2").text == header("reproduce-demo.py") + "{'k': ['2']}"
    refusal = client.get("/demo-plot/table/1")
    assert (refusal.mimetype, refusal.text) == ("text/plain", "Fit <b>first</b>.")
    for path in ("/demo-plot/table/2", "/demo-plot/frame/0", "/other/script"):
        assert client.get(path).status_code == 404


def test_the_menu_lists_only_what_is_offered(client):
    menu = client.get("/demo-plot/menu").text
    assert "σ &lt;curve&gt;" in menu
    assert "Python script" in menu
    assert "GIF" not in menu
    assert "CSV" not in client.get("/other/menu").text


@pytest.mark.parametrize("title", ['../a"\r\nX: y', "", "中", ".hidden", "x" * 500])
def test_file_names_are_plain(title):
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}\.csv", file_name(title, "csv"))
