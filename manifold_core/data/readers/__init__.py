"""Reads the files that people have into a `Table`."""

from manifold_core.data.readers.assembly import read_table, read_text
from manifold_core.data.readers.delimited import DELIMITERS
from manifold_core.data.readers.formats import FORMAT_NAMES, is_plain_text

__all__ = ["DELIMITERS", "FORMAT_NAMES", "is_plain_text", "read_table", "read_text"]
