"""Analyses that visitors saved or opened from a file.

Each is stored as a data set of its own rows, with the analysis's file beside them. So it has an
upload's owner, key and quota, the other pages can open it, and it outlasts its source.
"""

from manifold_core.analysis import Analysis, load_analysis
from manifold_core.backend.storage import blobs, memory, uploads

FILE = "saved.analysis"


def save(analysis: Analysis, title: str, owner: str) -> str:
    """Keep an analysis under a name, and return its key."""
    if not title.strip():
        raise ValueError("Give the analysis a name.")
    content = analysis.to_bytes()
    # The file's own table has no facts about columns that the analysis left behind.
    return uploads.store_table(load_analysis(content).table, title, owner, {FILE: content})


def is_analysis(upload: uploads.Upload) -> bool:
    """Whether a stored data set is a saved analysis."""
    return blobs.has(upload.id, FILE)


def owned_by(owner: str) -> list[uploads.Upload]:
    """This visitor's saved analyses, newest first."""
    return list(filter(is_analysis, uploads.owned_by(owner)))


def load(key: str) -> Analysis | None:
    """The analysis that a data set's key names, or None for any other data set."""
    upload_id = uploads.upload_id(key)
    if upload_id is None:
        return None

    def read() -> Analysis | None:
        content = blobs.read(upload_id, FILE)
        return None if content is None else load_analysis(content)

    return memory.remember(upload_id, FILE, read, size_of)


def size_of(analysis: Analysis | None) -> int:
    """About how many bytes it takes in memory."""
    return 0 if analysis is None else 3 * 8 * analysis.table.frame.size
