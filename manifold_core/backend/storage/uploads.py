"""Data sets that visitors brought, drew or derived. They are kept until their owner deletes them.

An upload has an unguessable id. Each way of reading its file is a *revision*, named by the key
``<id>.<number>``. A revision never changes, so links and cached results stay true. Whoever has a
key may read that data set; only the owner may list, change or delete it.

Format 1 is a folder with `record.json`, `_original`, any `_labels-…` and, for each revision,
`table-<number>.parquet` and `.json`. A revision may also have `_settings-<number>.json`, and a
saved analysis has its file there too: see `saved_analyses`.
"""

import json
import math
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain, count
from typing import Any

from manifold_core import home
from manifold_core.backend import table_files
from manifold_core.backend.storage import blobs, memory
from manifold_core.backend.storage.reading import read_upload
from manifold_core.data.table import Table

FORMAT_VERSION = 1
RECORD = "record.json"
KEY = re.compile(r"([0-9a-f]{32})\.(0|[1-9][0-9]{0,3})")
MAX_TITLE_LENGTH = 120
MAX_UPLOADS = 200
MAX_REVISIONS = 100
MAX_SETTINGS_BYTES = 20_000

Options = dict[str, Any]

# Checking the quota and changing a record must not interleave with another request's.
_changing = threading.Lock()


class MissingDataError(ValueError):
    """There is no such data set, or it is not this visitor's to change."""

    def __init__(
        self, text: str = "That data set is not on this server: it may have been deleted."
    ):
        super().__init__(text)


@dataclass(frozen=True)
class Revision:
    """The options of `read_table` that the user set, and the file of labels that was joined."""

    options: Options
    rows: int
    columns: int
    labels: str | None = None
    labels_name: str | None = None


@dataclass(frozen=True)
class Upload:
    """A stored data set. `file_name` is None if it was not read from a file or a text."""

    id: str
    owner: str
    title: str
    file_name: str | None
    created: float
    size: int = 0
    revisions: tuple[Revision, ...] = ()
    current: int = 0

    @property
    def key(self) -> str:
        """The key of the revision that the owner prefers."""
        return f"{self.id}.{self.current}"


def store_file(content: bytes, name: str, owner: str) -> str:
    """Read a file, keep it, and return its key. A file that cannot be read is not kept."""
    name = _title(name)
    _check_quota(owner, len(content))
    table = read_upload(content, name=name)
    upload = Upload(secrets.token_hex(16), owner, name, name, time.time())
    return _add(upload, table, Revision({}, *table.frame.shape), {"_original": content})


def store_table(table: Table, title: str, owner: str, files: dict[str, bytes] | None = None) -> str:
    """Keep a table that was drawn or computed, with any other `files`, and return its key."""
    upload = Upload(secrets.token_hex(16), owner, _title(title), None, time.time())
    return _add(upload, table, Revision({}, *table.frame.shape), files or {})


def revise_table(key: str, owner: str, table: Table) -> str:
    """Keep an edited drawing as a new revision of the old one, and return its key."""
    upload, _ = _owned(key, owner)
    return _add(upload, table, Revision({}, *table.frame.shape), {})


def reread(
    key: str,
    owner: str,
    options: Options,
    labels: tuple[str, bytes] | None = None,
    *,
    keep_labels: bool = True,
) -> str:
    """Read an upload's file with other options, or with a named file of labels; return the key."""
    upload, revision = _owned(key, owner)
    revision, files = replace(revision, options=options), {}
    if labels:
        revision = replace(
            revision, labels=f"_labels-{secrets.token_hex(8)}", labels_name=_title(labels[0])
        )
        files[str(revision.labels)] = labels[1]
    elif not keep_labels:
        revision = replace(revision, labels=None, labels_name=None)
    content = blobs.read(upload.id, "_original")
    if content is None:
        raise ValueError("This data set was not read from a file.")
    for number, known in enumerate(upload.revisions):
        if (known.options, known.labels) == (options, revision.labels):
            return f"{upload.id}.{number}"
    joined = revision.labels and (labels[1] if labels else blobs.read(upload.id, revision.labels))
    if labels and not joined:
        raise ValueError("The file of labels is empty.")
    table = read_upload(content, name=upload.file_name, labels=joined or None, **options)
    rows, columns = table.frame.shape
    return _add(upload, table, replace(revision, rows=rows, columns=columns), files)


def rename(key: str, owner: str, title: str) -> None:
    """Give an upload another title."""
    with _changing:
        _write(_distinct(replace(_owned(key, owner)[0], title=_title(title))))
    memory.release(upload_id(key))


def save_settings(key: str, owner: str, settings: dict[str, str]) -> None:
    """Keep the settings that the owner left this revision with."""
    content = json.dumps(settings).encode()
    if len(content) > MAX_SETTINGS_BYTES:
        raise ValueError("These settings are too long to keep.")
    with _changing:
        blobs.write(_owned(key, owner)[0].id, f"_settings-{_number(key)}.json", content)


def load_settings(key: str) -> dict[str, str]:
    """What `save_settings` kept; nothing if it never did, or if that is damaged."""
    content = blobs.read(find(key)[0].id, f"_settings-{_number(key)}.json")
    with suppress(ValueError, AttributeError):
        return {name: str(text) for name, text in json.loads(content or "{}").items()}
    return {}


def prefer(key: str, owner: str) -> None:
    """Make this the revision that the owner's list opens."""
    _amend(key, owner, current=_number(key))


def hand_over(key: str, owner: str, new_owner: str) -> None:
    """Make an upload another visitor's."""
    _amend(key, owner, owner=new_owner)


def delete(key: str, owner: str) -> None:
    """Remove an upload with all its revisions and everything computed from them."""
    with _changing:
        upload, _ = _owned(key, owner)
        blobs.delete(upload.id)
    memory.release(upload.id)


def owned_by(owner: str) -> list[Upload]:
    """This visitor's uploads, newest first."""
    return sorted((u for u in _all() if u.owner == owner), key=lambda upload: -upload.created)


def upload_id(key: str) -> str | None:
    """The id within a key, or None if the text is no key."""
    match = KEY.fullmatch(key)
    return match[1] if match else None


def find(key: str) -> tuple[Upload, Revision]:
    """The upload and the revision that a key names."""
    match = KEY.fullmatch(key)
    content = blobs.read(match[1], RECORD) if match else None
    if match and content:
        upload = _parse(content)
        if int(match[2]) < len(upload.revisions):
            return upload, upload.revisions[int(match[2])]
    raise MissingDataError


def load(key: str) -> Table:
    """The table that a key names."""
    upload, _ = find(key)
    number = _number(key)
    cells = blobs.read(upload.id, f"table-{number}.parquet")
    description = blobs.read(upload.id, f"table-{number}.json")
    if cells is None or description is None:
        raise MissingDataError
    return table_files.unpack(cells, description, upload.file_name or upload.title, upload.title)


def _number(key: str) -> int:
    return int(key.rpartition(".")[2])


def _add(upload: Upload, table: Table, revision: Revision, files: dict[str, bytes]) -> str:
    """Write a new revision. The record goes last, so a failure leaves the upload as it was."""
    cells, description = table_files.pack(table)
    with _changing:
        if upload.revisions:
            upload, _ = find(upload.key)
        number = len(upload.revisions)
        if number >= MAX_REVISIONS:
            raise ValueError(f"This data set has {number} revisions, the limit. Start a new one.")
        files = files | {
            f"table-{number}.parquet": cells,
            f"table-{number}.json": description,
        }
        size = sum(map(len, files.values()))
        _check_quota(upload.owner, size, new=number == 0)
        upload = replace(upload, size=upload.size + size, revisions=(*upload.revisions, revision))
        if number == 0:
            blobs.create(upload.id, files | {RECORD: _record(_distinct(upload))})
        else:
            for name, content in files.items():
                blobs.write(upload.id, name, content)
            _write(upload)
    return f"{upload.id}.{number}"


def _amend(key: str, owner: str, /, **changes: Any) -> None:
    with _changing:
        _write(replace(_owned(key, owner)[0], **changes))


def _owned(key: str, owner: str) -> tuple[Upload, Revision]:
    upload, revision = find(key)
    if upload.owner != owner:
        raise MissingDataError("Only the person who brought this data set can change it.")
    return upload, revision


def _distinct(upload: Upload) -> Upload:
    """The upload, with a number after its title if its owner has another of that title."""
    taken = {other.title for other in owned_by(upload.owner) if other.id != upload.id}
    titles = chain([upload.title], (f"{upload.title} ({number})" for number in count(2)))
    return replace(upload, title=next(title for title in titles if title not in taken))


def _record(upload: Upload) -> bytes:
    return json.dumps({"version": FORMAT_VERSION, **asdict(upload)}).encode()


def _write(upload: Upload) -> None:
    blobs.write(upload.id, RECORD, _record(upload))


def _parse(content: bytes) -> Upload:
    try:
        record = json.loads(content)
        if record.pop("version") <= FORMAT_VERSION:
            revisions = tuple(Revision(**revision) for revision in record.pop("revisions"))
            return _checked(Upload(**record, revisions=revisions))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("The stored record of this data set is damaged.") from error
    raise ValueError("This data set was stored by a later release. Upgrade to open it.")


def _checked(upload: Upload) -> Upload:
    """Lists and quotas read every record, so a wrong type in one would break them for all."""
    revision = upload.revisions[upload.current]
    numbers = (upload.created, upload.size, revision.rows, revision.columns)
    texts = (upload.id, upload.owner, upload.title)
    if not all(map(math.isfinite, numbers)) or not all(isinstance(text, str) for text in texts):
        raise TypeError("A field has the wrong type.")
    return upload


def _all() -> Iterator[Upload]:
    for content in blobs.read_each(RECORD):
        # One unreadable record must not hide the others.
        with suppress(ValueError):
            yield _parse(content)


def _check_quota(owner: str, size: int, new: bool = True) -> None:
    if not home.is_shared():
        return
    stored = list(_all())
    own = [upload.size for upload in stored if upload.owner == owner]
    quota = home.number_setting("QUOTA_MB", 500)
    if sum(own) + size > quota * 1e6:
        raise ValueError(
            f"This needs {size / 1e6:,.1f} MB, and you have used {sum(own) / 1e6:,.1f} MB of your "
            f"quota of {quota:,g} MB. Delete a data set first."
        )
    if new and len(own) >= MAX_UPLOADS:
        raise ValueError(f"You may keep {MAX_UPLOADS} data sets. Delete one first.")
    # A new cookie is a new visitor, so each visitor's quota alone would not protect the disk.
    if sum(upload.size for upload in stored) + size > home.number_setting("STORE_MB", 2e4) * 1e6:
        raise ValueError("This server’s space for uploads is full. Tell the person who runs it.")


def _title(text: str) -> str:
    title = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if not title:
        raise ValueError("A data set needs a name.")
    # The middle is cut, since a file's extension is part of what tells it from others.
    half = MAX_TITLE_LENGTH // 2
    return title if len(title) <= MAX_TITLE_LENGTH else f"{title[: half - 1]}…{title[-half:]}"
