"""Reading and changing the address from callbacks and links; see also assets/common/address.js."""

import json
import logging
from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import parse_qsl, urlencode

from dash import Input, clientside_callback, dcc, get_relative_path, html, set_props

from .settings import SETTINGS, Setting, View

# The id of a store whose data is the query string: pass it to `View`.
ADDRESS = "address"
Changes = Mapping[Setting[Any], Any]

logger = logging.getLogger(__name__)


def read_query(query: str) -> View:
    """The view that a query string describes, or ValueError if any of its values is impossible."""
    view = View(dict(parse_qsl(query, keep_blank_values=True)))
    view.check_all()
    if view.problems:
        raise ValueError("Some of these settings no longer hold. Reload the page to see which.")
    return view


def change_settings(changes: Changes, path: str | None = None) -> None:
    """From inside a callback, set settings (None for the default) and perhaps go to a page."""
    target = None if path is None else get_relative_path(path)
    set_props("address-changes", {"data": {"changes": _as_text(changes), "path": target}})


def notify(*messages: str, kind: Literal["info", "warning", "error"] = "info") -> None:
    """From inside a callback, show messages that the user can dismiss."""
    set_props("new-notices", {"data": {"messages": messages, "kind": kind}})


def rejections(view: View) -> dict[str, list[str]]:
    """The impossible values met so far, by name, each with its message."""
    return {name: [view.address[name], text] for name, text in view.problems.items()}


def report_problems(view: View) -> None:
    """From inside a callback, tell the user of those values and take them out of the address."""
    if view.problems:
        set_props("address-rejected", {"data": rejections(view)})


def explain(error: Exception) -> str:
    """A message for the user. A ValueError names its cause; anything else goes to the log."""
    if isinstance(error, ValueError):
        return str(error)
    logger.error("A page could not be drawn", exc_info=error)
    return "Something went wrong on the server. Try other settings, or reload the page."


def link(
    children: Any,
    path: str | None = None,
    changes: Changes | None = None,
    *,
    fresh: bool = False,
    **attributes: Any,
) -> html.A:
    """A link to a page (None: this one) that keeps the current settings, unless it is `fresh`."""
    texts = _as_text(changes or {})
    target = "" if path is None else get_relative_path(path)
    query = urlencode({name: text for name, text in texts.items() if text is not None})
    attributes["data-link"] = json.dumps({"path": target, "changes": texts, "fresh": fresh})
    return html.A(children, href=f"{target}?{query}", **attributes)


def stores() -> list[dcc.Store]:
    """The channels between the server and the browser's copy of the address."""
    rules = {
        name: {
            "follows": [other.name for other in setting.leaders()],
            "implies": setting.implies,
            "rebuilds": setting.rebuilds,
        }
        for name, setting in SETTINGS.items()
    }
    channels = (ADDRESS, "route", "address-changes", "address-rejected", "new-notices")
    return [dcc.Store(id="address-rules", data=rules), *(dcc.Store(id=name) for name in channels)]


def _as_text(changes: Changes) -> dict[str, str | None]:
    return {s.name: None if value is None else s.format(value) for s, value in changes.items()}


clientside_callback("rules => { explorer.address.start(rules); }", Input("address-rules", "data"))
for _store, _handler in {
    "address-changes": "explorer.address.set(data.changes, {path: data.path})",
    "address-rejected": "explorer.address.reject(data)",
    "new-notices": "data.messages.forEach(text => explorer.notify(text, data.kind))",
}.items():
    clientside_callback(
        f"data => {{ if (data) {_handler}; }}", Input(_store, "data"), prevent_initial_call=True
    )
