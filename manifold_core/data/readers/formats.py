"""Tells a file's format from its first bytes, whatever its name, and calls that reader."""

import codecs
import gzip
import io
import re
import sys
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, TextIO

import chardet

from manifold_core.data import limits
from manifold_core.data.readers import arrays, h5ad, matlab, records, spreadsheet, structured
from manifold_core.data.readers.contents import Contents
from manifold_core.data.readers.delimited import read_delimited
from manifold_core.data.table import Reading, TableError, listed

# Each format's name, a pattern for its start, and its reader. One with no reader is refused by
# name. The start of a zip file is taken to be "PK" and the names of its members.
Formats = list[tuple[str, str, Callable[[Any, Reading], Contents] | None]]
_BINARY: Formats = [
    ("Excel", r"\xd0\xcf\x11\xe0|PK\x03\x04.*workbook\.xml", spreadsheet.read_workbook),
    ("NumPy", r"\x93NUMPY|PK\x03\x04.*\.npy\n", arrays.read_numpy),
    ("MATLAB", r"MATLAB 7\.3|.{124}(\x00\x01IM|\x01\x00MI)", matlab.read_mat),
    ("AnnData", r"\x89HDF", h5ad.read_h5ad),
    ("Parquet", r"PAR1.*\x00", records.read_parquet),
    ("a zip file of several files", r"PK\x03\x04", None),
    ("a Python pickle (never loaded, as it can run code)", r"\x80[\x02-\x05]", None),
    ("a picture", r"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}", None),
    ("a PDF document", r"%PDF-", None),
    ("an R data file", r"RD[XA][23]\n|X\n\0\0\0", None),
    ("a flow cytometry (FCS) file", r"FCS\d\.\d {4}", None),
]
_COMMENTS = r"(?:[ \t]*(?:[#%].*)?\n)*+"
_NUMBER = r"[-+]?\.?\d[-+.\de*^`]*+"
_LIST = rf"(?:\w+ *= *)?(?:array)?(?:[\[{{(]\s*)++{_NUMBER}(?:[,;\s]++{_NUMBER})++"
_TEXT: Formats = [
    ("JSON", r'\s*(\{\s*["}]|\[\s*([{\]"]|(\[\s*)*(["\]]|null|NaN|[-+.\deE]+\s*[,\]])))',
     records.read_json),
    ("ARFF", rf"(?i){_COMMENTS}\s*@relation\b", structured.read_arff),
    ("QIIME 2", r"\s*Eigvals\t\d", structured.read_ordination),
    ("PLUMED", rf"{_COMMENTS[:-1]}?#! FIELDS", structured.read_plumed),
    ("GROMACS", rf"(?i){_COMMENTS}@( +\w|(type|with|version) )", structured.read_xvg),
    ("a web page or XML", r"(?i)\s*<(!doctype|html|\?xml|svg|table)", None),
    ("a libsvm (svmlight) file",
     rf"(?i){_COMMENTS}([-+\d]+ *\n)*+\S+([ \t]+(qid|\d+):{_NUMBER})+ *(#.*)?\n", None),
    ("a list as Mathematica, Python or MATLAB prints it",
     rf"(?i)(?:\(\*.*\*\)\s*)?{_COMMENTS}\s*{_LIST}[ .,;]*([\]}})]+[,; ]*(\n|$|[\[{{(])|\n|$)",
     None),
    ("a Matrix Market file", r"(?i)%%?MatrixMarket", None),
    ("a LAMMPS dump", r"ITEM: TIMESTEP", None),
]  # fmt: skip

# chardet takes a lone µ, ° or ö among numbers for Thai more often than for what it is.
_NEVER_GUESSED = ("cp874", "tis-620")
_READABLE = ["CSV or other text", *(name for name, _, reader in _BINARY + _TEXT if reader)]
FORMAT_NAMES = " or ".join(listed(_READABLE, limit=len(_READABLE)).rsplit(" and ", 1))


def is_plain_text(content: bytes) -> bool:
    """Whether the file is neither packed nor binary, so that its size bounds what it takes."""
    start = content[:1024].decode("latin-1")
    return not any(re.match(p, start, re.DOTALL) for p in ["\x1f\x8b", *(f[1] for f in _BINARY)])


def read_contents(file: BinaryIO, options: Reading) -> Contents:
    """Read any supported format, packed in a gzip or zip file or not."""
    found = read_binary_or_decode(file, options)
    if isinstance(found, Contents):
        return found
    with found:
        start = found.read(1 << 18)
        found.seek(0)
        contents = _read_as(_TEXT, start, found, options) or read_delimited(found, options)
    contents.reading = replace(contents.reading, encoding=found.encoding)
    if not found.encoding.startswith("utf"):
        contents.remarks.append(f"Read as {found.encoding}. Garbled letters? Set the encoding.")
    return contents


def read_binary_or_decode(file: BinaryIO, options: Reading) -> Contents | TextIO:
    """The contents of a binary file, or else a stream of its text."""
    file, start = _unpack(file)
    # AnnData alone is read in part, so that its size does not matter.
    if not start.startswith("\x89HDF") and not isinstance(file, io.BytesIO):
        limits.check_bytes(file.seek(0, io.SEEK_END))
    file.seek(0)
    if contents := _read_as(_BINARY, start, file, options):
        return contents
    # The first letter that is not ASCII may come late in a table of numbers.
    detect = partial(chardet.detect, max_bytes=sys.maxsize, exclude_encodings=_NEVER_GUESSED)
    guess = options.encoding or detect(file.read())["encoding"]
    if guess is None:
        raise TableError(f"This is a binary file of an unknown kind. Use {FORMAT_NAMES}.")
    file.seek(0)
    # This codec reads UTF-8 with a byte-order mark or without, and ASCII.
    encoding = re.sub(r"^(ascii|utf-8)$", "utf-8-sig", codecs.lookup(guess).name)
    return io.TextIOWrapper(file, encoding, errors="replace")


def _read_as(formats: Formats, start: str, file: Any, options: Reading) -> Contents | None:
    for name, pattern, reader in formats:
        if re.match(pattern, start, re.DOTALL if formats is _BINARY else 0):
            if reader is None:
                raise TableError(f"This is {name}, which is not read. Save the table as CSV.")
            contents = reader(file, options)
            contents.reading = replace(contents.reading, format=name)
            return contents
    return None


def _unpack(file: BinaryIO, is_inner: bool = False) -> tuple[BinaryIO, str]:
    """The one table inside a gzip or zip file, or else the file itself; and its start."""
    start = file.read(1024).decode("latin-1")
    file.seek(0)
    if start.startswith("\x1f\x8b") and not is_inner:
        # Gzip's own record of the size cannot be trusted, so measure first and keep nothing.
        with gzip.open(file) as stream:
            limits.check_unpacked(size := stream.seek(limits.MAX_UNPACKED_BYTES + 1))
            stream.seek(0)
            return _unpack(io.BytesIO(stream.read(size)), is_inner=True)
    if start.startswith("PK\x03\x04"):
        archive = zipfile.ZipFile(file)
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
        files = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        # QIIME 2 packs an ordination with its provenance, as a .qza file.
        files = [m for m in files if m.filename.endswith("/data/ordination.txt")] or files
        if len(files) == 1 and not files[0].filename.endswith(".npy") and not is_inner:
            return _unpack(io.BytesIO(archive.open(files[0]).read(files[0].file_size)), True)
        start = start[:4] + "".join(f"{member.filename}\n" for member in files)
    return file, start
