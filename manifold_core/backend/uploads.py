"""Data sets that visitors brought, drew or derived. They are kept until their owner deletes them.

An upload has an unguessable id. Each way of reading its file is a *revision*, named by the key
``<id>.<number>``. A revision never changes, so links and cached results stay true. Whoever has a
key may read that data set; only the owner may list, change or delete it.
"""

import json
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from manifold_core import home
from manifold_core.backend import blobs, memory, table_files
from manifold_core.data.readers import read_table
from manifold_core.data.table import Table

FORMAT_VERSION = 1
RECORD = "record.json"
KEY = re.compile(r"([0-9a-f]{32})\.(0|[1-9][0-9]{0,3})")
LONGEST_TITLE = 120
MOST_UPLOADS = 200
MOST_REVISIONS = 100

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
    table = read_table(content, name=name)
    upload = Upload(secrets.token_hex(16), owner, name, name, time.time())
    return _add(upload, table, Revision({}, *table.frame.shape), {"_original": content})


def store_table(table: Table, title: str, owner: str) -> str:
    """Keep a table that was drawn or computed, and return its key."""
    upload = Upload(secrets.token_hex(16), owner, _title(title), None, time.time())
    return _add(upload, table, Revision({}, *table.frame.shape), {})


def reread(key: str, owner: str, options: Options, labels: tuple[str, bytes] | None = None) -> str:
    """Read an upload's file with other options, or with a named file of labels; return the key."""
    upload, revision = _owned(key, owner)
    revision, files = replace(revision, options=options), {}
    if labels:
        revision = replace(
            revision, labels=f"_labels-{secrets.token_hex(8)}", labels_name=_title(labels[0])
        )
        files[str(revision.labels)] = labels[1]
    for number, known in enumerate(upload.revisions):
        if (known.options, known.labels) == (options, revision.labels):
            return f"{upload.id}.{number}"
    content = blobs.read(upload.id, "_original")
    if content is None:
        raise ValueError("This data set was not read from a file.")
    joined = revision.labels and (labels[1] if labels else blobs.read(upload.id, revision.labels))
    table = read_table(content, name=upload.file_name, labels=joined or None, **options)
    rows, columns = table.frame.shape
    return _add(upload, table, replace(revision, rows=rows, columns=columns), files)


def rename(key: str, owner: str, title: str) -> None:
    """Give an upload another title."""
    _amend(key, owner, title=_title(title))
    memory.release(upload_id(key))


def prefer(key: str, owner: str) -> None:
    """Make this the revision that the owner's list opens."""
    _amend(key, owner, current=int(key.rpartition(".")[2]))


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
    number = key.rpartition(".")[2]
    cells = blobs.read(upload.id, f"table-{number}.parquet")
    description = blobs.read(upload.id, f"table-{number}.json")
    if cells is None or description is None:
        raise MissingDataError
    return table_files.unpack(cells, description, upload.file_name or upload.title, upload.title)


def _add(upload: Upload, table: Table, revision: Revision, files: dict[str, bytes]) -> str:
    """Write a new revision. The record goes last, so a failure leaves the upload as it was."""
    cells, description = table_files.pack(table)
    with _changing:
        if upload.revisions:
            upload, _ = find(upload.key)
        number = len(upload.revisions)
        if number >= MOST_REVISIONS:
            raise ValueError(f"This file was read in {number} ways already. Upload it again.")
        files = files | {
            f"table-{number}.parquet": cells,
            f"table-{number}.json": description,
        }
        size = sum(map(len, files.values()))
        _check_quota(upload.owner, size, new=number == 0)
        upload = replace(upload, size=upload.size + size, revisions=(*upload.revisions, revision))
        try:
            for name, content in files.items():
                blobs.write(upload.id, name, content)
            _write(upload)
        except ValueError:
            if number == 0:
                with suppress(ValueError):
                    blobs.delete(upload.id)
            raise
    return f"{upload.id}.{number}"


def _amend(key: str, owner: str, /, **changes: Any) -> None:
    with _changing:
        _write(replace(_owned(key, owner)[0], **changes))


def _owned(key: str, owner: str) -> tuple[Upload, Revision]:
    upload, revision = find(key)
    if upload.owner != owner:
        raise MissingDataError("Only the person who brought this data set can change it.")
    return upload, revision


def _write(upload: Upload) -> None:
    record = {"version": FORMAT_VERSION, **asdict(upload)}
    blobs.write(upload.id, RECORD, json.dumps(record).encode())


def _parse(content: bytes) -> Upload:
    try:
        record = json.loads(content)
        if record.pop("version") <= FORMAT_VERSION:
            revisions = tuple(Revision(**revision) for revision in record.pop("revisions"))
            return Upload(**record, revisions=revisions)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError("The stored record of this data set is damaged.") from error
    raise ValueError("This data set was stored by a later release. Upgrade to open it.")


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
    if new and len(own) >= MOST_UPLOADS:
        raise ValueError(f"You may keep {MOST_UPLOADS} data sets. Delete one first.")
    # A new cookie is a new visitor, so each visitor's quota alone would not protect the disk.
    if sum(upload.size for upload in stored) + size > home.number_setting("STORE_MB", 2e4) * 1e6:
        raise ValueError("This server’s space for uploads is full. Tell the person who runs it.")


def _title(text: str) -> str:
    title = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if not title:
        raise ValueError("A data set needs a name.")
    # The middle is cut, since a file's extension is part of what tells it from others.
    half = LONGEST_TITLE // 2
    return title if len(title) <= LONGEST_TITLE else f"{title[: half - 1]}…{title[-half:]}"
