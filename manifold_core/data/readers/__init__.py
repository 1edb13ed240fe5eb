"""Reads the files that people have into a `Table`."""

from manifold_core.data.readers.assembly import read_table, read_text
from manifold_core.data.readers.delimited import DELIMITERS

__all__ = ["DELIMITERS", "read_table", "read_text"]
