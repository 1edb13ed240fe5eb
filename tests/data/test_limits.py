import gzip
import io
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse
import xlwt

from manifold_core.data import limits
from manifold_core.data.readers import read_table
from tests.data.tables import saved, workbook
from tests.servers import ROOT

MEGABYTE = bytes(10**6)
TOO_MANY_MEGABYTES = limits.MAX_UNPACKED_BYTES // 10**6 + 1

READ_UNDER_A_CAP = """
import pathlib, resource, sys
from manifold_core.data.limits import LimitError
from manifold_core.data.readers import read_table
read_table(b"1,2\\n3,4\\n")
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        read_table(path)
    except LimitError as error:
        print("out of memory" if error.__cause__ else pathlib.Path(path).name)
"""


def npy_that_declares(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def zip_bomb(file):
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("X.npy", "w") as member,
    ):
        for _ in range(TOO_MANY_MEGABYTES):
            member.write(MEGABYTE)


def mat_bomb():
    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(MEGABYTE) for _ in range(TOO_MANY_MEGABYTES)) + packer.flush()
    return saved(scipy.io.savemat, {}) + struct.pack("=II", 15, len(packed)) + packed


def xlsx_with_a_far_cell(file, address):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[address] = 1
    book.save(file)


def xls_with_far_cells(file):
    book = xlwt.Workbook()
    for sheet in map(book.add_sheet, "abcdefgh"):
        sheet.write(0, 0, 1)
        sheet.write(65535, 255, 1)
    book.save(file)


def workbook_with_one_text_everywhere(file):
    row = '<row r="{0}"><c r="A{0}" t="s"><v>0</v></c></row>'
    rows = "".join(row.format(number) for number in range(1, 30_000))
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    source = zipfile.ZipFile(io.BytesIO(workbook(Data=[["x"]])))
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listing = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    types = source.read("[Content_Types].xml").decode().replace("</Types>", listing)
    replaced = {
        "[Content_Types].xml": types,
        "xl/sharedStrings.xml": f"<sst {space}><si><t>{'x' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in (
            {name: source.read(name) for name in source.namelist()} | replaced
        ).items():
            archive.writestr(name, text)


def parquet(column):
    return saved(lambda file: pyarrow.parquet.write_table(pa.table({"a": column}), file))


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_input_past_a_limit_is_refused_and_far_cells_are_read_in_little_memory(tmp_path):
    files = {
        "rows.csv": b"1,2\n" * (limits.MAX_ROWS + 1),
        "columns.csv": b"1," * limits.MAX_COLUMNS + b"1\n",
        "line.csv": b"1," * 10**7,
        "cells.csv": (b"1," * 999 + b"1\n") * 500 + b"1,2\n" * 10**6,
        "shape.npy": npy_that_declares((10**6, 9_000)),
        "bomb.npz": saved(zip_bomb),
        "bomb.gz": gzip.compress(MEGABYTE) * TOO_MANY_MEGABYTES,
        "bomb.mat": mat_bomb(),
        "sparse.mat": saved(scipy.io.savemat, {"X": scipy.sparse.eye_array(10**6, 9_000)}),
        "text.xlsx": saved(workbook_with_one_text_everywhere),
        "rows.parquet": parquet(np.zeros(limits.MAX_ROWS + 1)),
        "text.parquet": parquet(pa.DictionaryArray.from_arrays([0] * 10**4, ["x" * 10**5])),
        "values.json": b"[" + b"[1,2]," * 4 * 10**6 + b"[1,2]]",
        "long.json.gz": gzip.compress(b'["') + gzip.compress(b"x" * 10**6) * 251,
        "keys.json": b"".join(b'{"k%d": 1}\n' % key for key in range(9_000)),
        "bytes.csv": b"",
    }
    readable = {
        "row.xlsx": saved(xlsx_with_a_far_cell, "J1048576"),
        "corner.xlsx": saved(xlsx_with_a_far_cell, "XFD1048576"),
        "corners.xls": saved(xls_with_far_cells),
    }
    for name, data in (files | readable).items():
        (tmp_path / name).write_bytes(data)
    with (tmp_path / "bytes.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *sorted(tmp_path.iterdir())]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (sorted(result.stdout.split()), result.returncode) == (sorted(files), 0), result.stderr


@pytest.mark.parametrize("shape", [(limits.MAX_ROWS, 2), (30, 5_000)])
def test_a_table_within_the_limits_is_read(shape):
    row = ",".join(["0.5"] * shape[1]) + "\n"
    assert read_table((row * shape[0]).encode()).features.shape == shape
