import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pytest
import xlwt

from manifold_core.data.readers import read_table
from tests.data.tables import POINTS, notes, saved

ROWS = [["site", "day", "a", "b", "c"]]
ROWS += [[None, datetime.date(2024, 5, 1), *point] for point in POINTS.tolist()]
SITES = {1: "north", 21: "south"}


def xlsx(file, stray, iso_dates=False):
    book = openpyxl.Workbook(iso_dates=iso_dates)
    for row in [[], *ROWS]:
        book.active.append([None, *row])
    for top, site in SITES.items():
        book.active.cell(top + 2, 2, site)
        book.active.merge_cells(f"B{top + 2}:B{top + 21}")
    if stray:
        book.active["XFD1048576"] = stray
    book.save(file)


def strict_xlsx(file, stray):
    """Strict Open XML has other namespaces, says so in the workbook, and writes dates as text."""
    changes = {
        b"schemas.openxmlformats.org/spreadsheetml/2006": b"purl.oclc.org/ooxml/spreadsheetml",
        b"schemas.openxmlformats.org/officeDocument/2006": b"purl.oclc.org/ooxml/officeDocument",
        b"<workbook ": b'<workbook conformance="strict" ',
        b"<workbookPr />": b'<workbookPr dateCompatibility="0"/>',
    }
    usual = zipfile.ZipFile(io.BytesIO(saved(xlsx, stray, True)))
    with zipfile.ZipFile(file, "w") as strict:
        for name in usual.namelist():
            content = usual.read(name)
            for old, new in changes.items():
                content = content.replace(old, new)
            strict.writestr(name, content)


def xls(file, stray):
    book = xlwt.Workbook()
    sheet, date = book.add_sheet("Data"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for i, row in enumerate(ROWS):
        for j, cell in list(enumerate(row))[i > 0 :]:
            sheet.write(i, j, cell, *[date] * (j == 1))
    for top, site in SITES.items():
        sheet.write_merge(top, top + 19, 0, 0, site)
    if stray:
        sheet.write(65535, 255, stray)
    book.save(file)


@pytest.mark.parametrize("write", [xlsx, strict_xlsx, xls])
@pytest.mark.parametrize("stray", [None, "oops", 7])
def test_merged_labels_fill_their_rows_and_a_far_cell_changes_nothing(write, stray):
    table = read_table(saved(write, stray))
    np.testing.assert_array_equal(table.features, POINTS)
    assert table.metadata.to_dict("list") == {
        "site": ["north"] * 20 + ["south"] * 20,
        "day": ["2024-05-01"] * 40,
    }
    assert ("Left out 1 row" in notes(table)) == bool(stray)
