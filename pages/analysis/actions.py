"""What the Analysis page asks of the server; assets/pages/analysis.js makes the requests."""

import io
from pathlib import PurePath

import flask

from manifold_core.analysis import load_analysis
from manifold_core.analysis.files import SUFFIX
from manifold_core.backend.storage import saved_analyses, uploads

from ..common.address import read_query
from ..common.export.routes import file_name
from ..common.export.spreadsheet import to_csv
from ..common.settings import View
from ..common.visitor import visitor
from ..figures.analysis_report import analysis_report
from ..shared.data import DATASET, data_title
from ..shared.upload import Reply, replying, with_sent_file
from . import exports
from .settings import SCORING, ready

routes = flask.Blueprint("analysis", __name__)


def _view() -> View:
    return read_query(flask.request.query_string.decode())


def _download(content: bytes, name: str, media_type: str) -> flask.Response:
    response = flask.send_file(io.BytesIO(content), media_type, True, name)
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.post("/save")
@replying
def save() -> Reply:
    sent = flask.request.get_json(silent=True)
    title = sent.get("title") if isinstance(sent, dict) else None
    return {"key": saved_analyses.save(ready(_view()), str(title or ""), visitor())}


@routes.post("/open")
@replying
def open_file() -> Reply:
    def keep(content: bytes, name: str) -> Reply:
        key = saved_analyses.save(load_analysis(content), PurePath(name).stem, visitor())
        return {"changes": {DATASET.name: key}}

    return with_sent_file(keep)


@routes.post("/saved/<key>/delete")
@replying
def delete(key: str) -> Reply:
    uploads.delete(key, visitor())
    return {}


@routes.get("/file")
def download_file() -> flask.Response:
    view = _view()
    name = file_name(data_title(view), SUFFIX.lstrip("."))
    return _download(ready(view).to_bytes(), name, "application/octet-stream")


@routes.get("/report")
def download_report() -> flask.Response:
    view = _view()
    page = analysis_report(ready(view), SCORING.result(view), data_title(view))
    name = file_name(f"{data_title(view)} report", "html")
    return _download(page.encode(errors="replace"), name, "text/html")


@routes.get("/<any(rows, scored):which>")
def download_rows(which: str) -> flask.Response:
    view = _view()
    table = exports.rows_table(view) if which == "rows" else exports.new_rows_table(view)
    return _download(to_csv(table), file_name(f"{data_title(view)} {which}", "csv"), "text/csv")


@routes.errorhandler(ValueError)
def refuse(error: ValueError) -> flask.Response:
    return flask.Response(str(error), 422, mimetype="text/plain")
