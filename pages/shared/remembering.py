"""The settings that an upload was left with, so that it opens as it was left; see remember.js."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from manifold_core.backend.datasets import DataSpec, positions_of, table_of
from manifold_core.backend.storage import uploads

from ..common.settings import SETTINGS, Setting, View
from .data import COLOUR, COLUMNS, DATASET, TRIM, current_data, source_table

Address = dict[str, str]

# These place the preview, and say nothing of the data.
TRANSIENT = ("review", "first_column")


def remember(key: str, owner: str, address: Mapping[str, object]) -> None:
    """Keep the settings that belong to a data set: those that follow it, and what they follow."""
    names = set()
    for setting in SETTINGS.values():
        if DATASET in (leaders := _all_leaders(setting)) and setting.name not in TRANSIENT:
            names |= {setting.name, *(leader.name for leader in leaders)}
    names -= {DATASET.name, *TRANSIENT}
    uploads.save_settings(key, owner, {n: str(text) for n, text in address.items() if n in names})


def opening_settings(key: str, earlier: str | None = None) -> Address | None:
    """The settings to open an upload with, or None if it gives no points as it stands.

    `earlier` is the revision that this one replaces on the screen.
    """
    # One wild cell can make all the other rows look collinear.
    candidates = [uploads.load_settings(key), {}, {TRIM.name: "1"}]
    if earlier:
        with suppress(ValueError):
            candidates.insert(0, _carried_over(earlier, key))
    for settings in candidates:
        with suppress(ValueError):
            view = View(settings | {DATASET.name: key})
            current_data(view)
            return view.address
    return None


def _carried_over(earlier: str, key: str) -> Address:
    """The settings of one revision, if they give the same points in another, as new labels do."""
    before = View(uploads.load_settings(earlier) | {DATASET.name: earlier})
    old, new = source_table(before), table_of(DataSpec(key))
    settings = before.address | {DATASET.name: key}
    if COLUMNS.name in settings:
        moved = positions_of(old.frame.columns[list(before[COLUMNS])], new)
        # Another encoding spells the names differently, and leaves the columns where they were.
        settings[COLUMNS.name] = COLUMNS.format(before[COLUMNS] if -1 in moved else moved)
    if not np.array_equal(current_data(View(settings)).points, current_data(before).points):
        raise ValueError("The points have changed.")
    if settings.get(COLOUR.name, "") not in ("", *new.frame.columns):
        del settings[COLOUR.name]
    added = [name for name in new.names("label") if name not in old.frame.columns]
    return settings | ({COLOUR.name: added[0]} if added else {})


def _all_leaders(setting: Setting) -> list[Setting]:
    found = setting.leaders()
    for leader in found:
        found.extend(other for other in leader.leaders() if other not in found)
    return found
