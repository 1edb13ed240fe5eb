import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages.common.export.spreadsheet import to_csv


def cells(frame):
    return list(csv.reader(io.StringIO(to_csv(frame).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("label", ["=1+1", "+44", "-ve", "-1-2", "@SUM(A1)", " =A1", "\tx"])
def test_labels_and_column_names_that_look_like_formulas_stay_text(label, dtype):
    frame = pd.DataFrame({label: pd.Series([label, "plain"], dtype=dtype), "x": [-1.5, 2.0]})
    assert cells(frame) == [["'" + label, "x"], ["'" + label, "-1.5"], ["plain", "2.0"]]
    assert frame.iloc[0, 0] == label


def test_negative_numbers_stay_numbers_among_text_too():
    frame = pd.DataFrame({"cluster": [-1, "-2", "-1.5e-3", "-x"]})
    assert cells(frame)[1:] == [["-1"], ["-2"], ["-1.5e-3"], ["'-x"]]


def test_repeated_names_missing_values_and_the_index():
    frame = pd.DataFrame([["=a", 1.0], [None, np.nan]], columns=["x", "x"], index=[7, 9])
    assert cells(frame) == [["x", "x (2)"], ["'=a", "1.0"], ["", ""]]


@given(st.lists(st.sampled_from(["a", "a (2)", "a (3)", "b", "=a", "'=a"]), min_size=1))
def test_no_name_is_written_twice(names):
    [written] = cells(pd.DataFrame(columns=names))
    assert len(set(written)) == len(names)
    for name in {"a", "a (2)", "b"} & set(names):
        assert written[names.index(name)] == name


def test_excel_is_told_the_encoding():
    assert to_csv(pd.DataFrame({"σ": [1]})) == b"\xef\xbb\xbf" + '"σ"\r\n1\r\n'.encode()


@given(st.lists(st.tuples(st.text(), st.floats(allow_nan=False)), min_size=1))
def test_every_digit_and_letter_survives(rows):
    read = cells(pd.DataFrame(rows, columns=["label", "value"]))[1:]
    for (label, value), (label_cell, value_cell) in zip(rows, read, strict=True):
        assert float(value_cell) == value
        assert label_cell in (label, "'" + label)
        assert not label_cell.lstrip().startswith(("=", "+", "@"))
