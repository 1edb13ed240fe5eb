"""The reply to a live request, in which only what changed travels; assets/common/live.js reads it.

A figure is split into its traces and the entries of its layout. Each part is named by its digest,
and the browser lists the digests that it holds, so the server keeps nothing between frames.
"""

import json
from collections.abc import Iterable
from typing import Any

from dash import Output
from plotly.io.json import to_json_plotly

from manifold_core.backend.storage.digests import digest


class Frame:
    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = set(known)
        self._outputs: list[dict[str, Any]] = []
        self._parts: dict[str, str] = {}

    def add(self, output: Output, value: Any) -> None:
        entry: dict[str, Any] = {"id": output.component_id, "property": output.component_property}
        if output.component_property == "figure":
            entry["data"] = [self._part(trace) for trace in value["data"]]
            entry["layout"] = {key: self._part(part) for key, part in value["layout"].items()}
        else:
            entry["value"] = self._part(value)
        self._outputs.append(entry)

    def to_json(self, **others: Any) -> str:
        """`parts` maps each new digest to its JSON text, which the browser parses once."""
        return json.dumps({"outputs": self._outputs, "parts": self._parts, **others})

    def _part(self, value: Any) -> str:
        text = to_json_plotly(value)
        name = digest(text.encode())
        if name not in self._known:
            self._parts[name] = text
        return name
