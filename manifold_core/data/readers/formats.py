"""Tells a file's format from its first bytes, whatever its name, and calls that reader."""

import gzip
import io
import re
import zipfile
from functools import partial
from typing import BinaryIO, TextIO

import chardet
import numpy as np

from manifold_core.data import limits
from manifold_core.data.readers import arrays, delimited, records, spreadsheet
from manifold_core.data.readers.contents import Contents, Options
from manifold_core.data.table import TableError

_SAVE_AS = "Save the table as CSV, xlsx, npy, npz, mat, Parquet, JSON or ARFF."
_REFUSED = [
    (rb"\x80[\x02-\x05]", "a Python pickle (never loaded, as it can run code)"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\0\0\0\0", "a picture"),
    (rb"%PDF-", "a PDF document"),
    (rb"\x89HDF", "an HDF5 file"),
    (rb"RD[XA][23]\n|X\n\0\0\0", "an R data file"),
    (rb"(?i)\s*<(!doctype|html|\?xml|svg|table)", "a web page or XML"),
]
# A table of numbers has too few letters to tell one old code page from another.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_BLOCK_BYTES = 1 << 20
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{\]"]|-?[\d.]+\s*,\s*-?\d))')
_ARFF = re.compile(r"(\s*%.*\n)*\s*@relation\b", re.IGNORECASE)


def read_contents(file: BinaryIO, options: Options) -> Contents:
    """Read any supported format, packed in a gzip or zip file or not."""
    file = _unpack(file)
    return read_binary(file, options) or read_characters(open_text(file), options)


def read_binary(file: BinaryIO, options: Options) -> Contents | None:
    """Read a format that is not text, or return None if this is none of them."""
    head = _head(file)
    if head.startswith(b"PK\x03\x04"):
        archive = _open_archive(file)
        if any(name.endswith("workbook.xml") for name in archive.namelist()):
            file.seek(0)
            return spreadsheet.read_workbook(file.read(), options)
        if any(name.endswith(".npy") for name in archive.namelist()):
            return arrays.read_npz(archive, options)
        raise TableError(f"This zip file is not an xlsx, an npz or one packed table. {_SAVE_AS}")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return spreadsheet.read_workbook(file.read(), options)
    if head.startswith(b"\x93NUMPY"):
        return arrays.read_npy(file.read(), options)
    if head.startswith(b"MATLAB 7.3") or head[124:128] in (b"\x00\x01IM", b"\x01\x00MI"):
        return arrays.read_mat(file.read(), options)
    if head.startswith(b"PAR1") and b"\0" in head:
        return records.read_parquet(file.read())
    for signature, kind in _REFUSED:
        if re.match(signature, head[:256], re.DOTALL):
            raise TableError(f"This is {kind}, not a table. {_SAVE_AS}")
    return None


def open_text(file: BinaryIO) -> TextIO:
    """The text, as a stream: a large file is never in memory beside its numbers."""
    # Encodings differ only where a byte is not ASCII, and the first such may come late.
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    telling = next((block for block in blocks if np.frombuffer(block, np.int8).min() < 0), b"")
    sample = telling + file.read(_BLOCK_BYTES) or _head(file)
    file.seek(0)
    guess = chardet.detect(sample, max_bytes=len(sample) or 1, include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise TableError(
            f"This is a binary file, not text or a table in a known format. {_SAVE_AS}"
        )
    return io.TextIOWrapper(file, guess["encoding"], errors="replace")


def read_characters(text: TextIO, options: Options) -> Contents:
    """Read JSON, ARFF or delimited text."""
    opening = text.read(1 << 16)
    text.seek(0)
    if _JSON.match(opening):
        return records.read_json(text.read())
    if _ARFF.match(opening):
        return records.read_arff(text)
    return delimited.read_delimited(text, options)


def _head(file: BinaryIO) -> bytes:
    """The first bytes; the file is left at its start."""
    file.seek(0)
    head = file.read(1024)
    file.seek(0)
    return head


def _open_archive(file: BinaryIO) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive


def _unpack(file: BinaryIO) -> BinaryIO:
    """The one file inside a gzip or zip file, or else the file as it is."""
    if _head(file).startswith(b"\x1f\x8b"):
        # Gzip's own record of the size cannot be trusted, so measure first and keep nothing.
        with gzip.open(file) as stream:
            limits.check_unpacked(stream.seek(limits.MAX_UNPACKED_BYTES + 1))
            stream.seek(0)
            return io.BytesIO(stream.read())
    if _head(file).startswith(b"PK\x03\x04"):
        archive = _open_archive(file)
        files = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        if len(files) == 1 and not files[0].filename.endswith(".npy"):
            return io.BytesIO(archive.open(files[0]).read(files[0].file_size))
    return file
