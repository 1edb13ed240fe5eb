"""The offer of more dimensions: an upload opens in two, however many it needs."""

from typing import Any

from manifold_core.backend.datasets import dimension_suggestion

from ..common.address import link
from ..common.settings import View
from .data import DIMENSIONS, current_data, data_spec


def more_dimensions(view: View, subject: str) -> list[Any]:
    """A caption's last sentence, which starts with `subject`, or nothing if two are enough."""
    spec = data_spec(view)
    if spec.dataset_id is None or not spec.n_dimensions == 2 < len(current_data(view).columns):
        return []
    if (count := dimension_suggestion(spec).n_dimensions) == 2:
        return []
    offer = link(f"use the {count} that the data needs", changes={DIMENSIONS: count})
    return [f" {subject} in 2 dimensions: ", offer, "."]
