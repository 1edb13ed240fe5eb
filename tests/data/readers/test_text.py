import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manifold_core.data.readers import read_table, read_text
from tests.data.tables import CSV, FRAME, POINTS, lines, notes, saved

BODY = lines("{a},{b},{c}")
NUMBERED = pd.DataFrame(POINTS)

WITH_NAMES = {
    "pandas with its index": FRAME.to_csv(),
    "pandas saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "pandas printed": FRAME.to_string(),
    "R write.table": '"a" "b" "c"\n' + lines('"Fiat {i} x" {a} {b} {c}'),
    "R write.table with tabs": "a\tb\tc\n" + lines("{i}\t{a}\t{b}\t{c}"),
    "R write.csv2": FRAME.to_csv(sep=";", decimal=","),
    "savetxt": saved(np.savetxt, POINTS, header="seed 3\na b c", footer="the end").decode(),
    "savetxt with other delimiters": "# a b c\n" + BODY,
    "savetxt with commas in the header": "# a, b, c\n" + lines("{a} {b} {c}"),
    "PLINK 2": "#FID\tIID\ta\tb\tc\n" + lines("0\t{i}5\t{a}\t{b}\t{c}"),
    "Markdown": "| a | b | c |\n|---|---|---|\n" + lines("| {a} | {b} | {c} |"),
    "code fence": f"```csv\n{CSV}```\n",
    "titles": "Scores,,\nRows,40,\n,,\n" + CSV,
    "many comments": "# one, two\n" * 700 + CSV,
    "group names and units": "Size,,Mass\na,b,c\nmm,(cm),kg\n" + BODY,
    "rare units": "a,b,c\nfurlongs,counts,bpm\n" + BODY,
    "units beside row names": ",a,b,c\nunit,mg/dL,counts,bpm\n" + lines("s{i},{a},{b},{c}"),
    "QIIME 1": "n\ta\tb\tc\n" + lines("s{i}\t{a}\t{b}\t{c}") + "\n\neigvals\t3\t2\t1\n",
    "padded codes": "plot,a,b,c\n" + lines("0{i}7,{a},{b},{c}"),
    "no units": "a,b,c\n-,-,-\n" + BODY,
    "units of 1": "a,b,c\n1,1,m/s\n" + BODY,
    "units but for the id": "id a b c\n   Å kcal eV\n" + lines("s{i} {a} {b} {c}"),
    "units under R's header": "a\tb\tc\n\tlux\tNTU\tpsu\n" + lines("s{i}\t{a}\t{b}\t{c}"),
    "descriptions and units": "a,b,c\nLength,Width,Mass\ncm,mm,g\n" + BODY,
    "a title of three cells": "Survey,North,Final\n\n" + CSV,
    "a second table with no gap": "t,a,b,c\n" + lines("{i},{a},{b},{c}") + "t,d,e,f\n1,2,3,4\n",
    "a repeated header": FRAME[:20].to_csv(index=False) + FRAME[20:].to_csv(index=False),
    "a row commented out": CSV + "#1,2,3\n",
    "notes below": CSV + "\nSource: a survey, 2020\nn,40,\n",
    "summary below": FRAME.to_csv() + FRAME.describe().to_csv(header=False),
    "unnamed totals": CSV + ",".join(map(str, POINTS.sum(axis=0))),
    "a second table": CSV + "\nk,variance,share\n1,3.2,0.6\n2,2.1,0.4\n",
    "trailing delimiters": CSV.replace("\n", ",\n") + ",,,\n",
    "doubled line ends": CSV.replace("\n", "\r\r\n"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "quoted decimal commas": FRAME.to_csv(decimal=","),
    "spaces and decimal commas": FRAME.to_csv(sep=" ", decimal=",", index=False),
    "spaces after commas": "id, a, b, c\n" + lines('"Doe, {i}", {a}, {b}, {c}'),
    "line breaks in text": "id,a,b,c\n" + lines('"row\n{i}",{a},{b},{c}'),
    "a stray quotation mark": "id,a,b,c\n" + lines("s{i},{a},{b},{c}").replace("s7,", '"s7,'),
    "ids like comments": "id,a,b,c\n" + lines("#{i},{a},{b},{c}"),
    "typographic minus": CSV.replace("-", "−"),
}
WITHOUT_NAMES = {
    "bare": BODY,
    "column numbers": NUMBERED.to_csv(index=False),
    "column numbers and an index": NUMBERED.to_csv(),
    "column numbers and a label": NUMBERED.assign(label="x").to_csv(index=False),
    "years for names": "country,1990,1991,1992\n" + lines("c{i},{a},{b},{c}"),
    "wavelengths for names": "400.5,402.5,404.5\n" + BODY,
    "savetxt": saved(np.savetxt, POINTS).decode(),
    "savetxt on its side": saved(np.savetxt, POINTS.T).decode(),
    "MATLAB -ascii": lines("  {a: .7e}  {b: .7e}  {c: .7e}"),
    "PLINK 1": lines("10{i}7 10{i}7 {a} {b} {c}"),
    "smartpca": "  #eigvals: 3.1 2.2 1.1\n" + lines("   S{i}  {a} {b} {c}  Case"),
    "word2vec": "40 3\n" + lines("w{i} {a} {b} {c}"),
    "doubled tabs": lines("{a}\t{b}\t{c}").replace("\t", "\t\t", 5),
}


@pytest.mark.parametrize("form", WITH_NAMES)
def test_a_table_with_names_reads_the_same_however_it_was_saved(form):
    pd.testing.assert_frame_equal(read_table(WITH_NAMES[form].encode()).features, FRAME)


@pytest.mark.parametrize("form", WITHOUT_NAMES)
def test_a_table_without_names_loses_no_row_and_gains_none(form):
    np.testing.assert_array_equal(read_text(WITHOUT_NAMES[form]).features, POINTS)


def test_a_curve_that_starts_at_0_1_has_no_header():
    x = np.linspace(0, 3, 30)
    assert len(read_table(saved(np.savetxt, np.c_[x, np.cos(x)], fmt="%g")).features) == 30


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_text(encoding):
    names = ["µm", "°C", "Größe"]
    text = FRAME.set_axis(names, axis="columns").to_csv(sep=";", index=False)
    assert list(read_table(text.encode(encoding)).features) == names


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "950", "12,345,678"], [1234.5, 950, 12345678]),
        (["1.234,5", "0,25", "7"], [1234.5, 0.25, 7]),
        (["1\u00a0234,5", "2 000", "0,5"], [1234.5, 2000, 0.5]),
        (["1,234", "950", "3,750"], [1.234, 950, 3.75]),
        (["1.234", "950", "1.003.750"], [1234, 950, 1003750]),
        (["1.234", "9.501", "3.750"], [1.234, 9.501, 3.75]),
        (["(1.5)", "2.5-", "+1.0D+02"], [-1.5, -2.5, 100]),
        (["$1,200.50", "12%", "１２"], [1200.5, 12, 12]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    table = read_text("v;w\n" + "".join(f"{cell};8\n" for cell in cells))
    assert table.frame["v"].tolist() == values


@pytest.mark.parametrize(
    ("text", "is_doubtful"),
    [
        ("x,y\n36.028,139.827\n35,135\n", False),
        ('x,y,dose\n36.028,139.827,"a 1,5"\n35,135,b\n', False),
        ("x y\n36.028 139.827\n35 135\n", False),
        ("x;y\n36,028;139,827\n35;135\n", True),
        ("x;y\n36.028;139.827\n35;135\n", True),
        ("Version 1.5\nx\ty\n36,028\t139,827\n35\t135\n", True),
    ],
)
def test_three_decimals_beside_a_whole_number_are_no_thousands(text, is_doubtful):
    table = read_text(text)
    assert table.features.to_numpy().tolist() == [[36.028, 139.827], [35, 135]]
    assert ("028” can be read in two ways" in notes(table)) == is_doubtful


@pytest.mark.parametrize("rows", ["time,signal\nseconds,volts\n", "Run,Alpha\ntime,signal\n"])
def test_two_names_are_told_from_units_and_from_a_setting(rows):
    assert list(read_text(rows + lines("{a},{b}")).features) == ["time", "signal"]


def test_a_first_row_of_dashes_is_missing_values_if_it_has_an_id():
    assert len(read_text("id,a,b,c\ns0,-,-,-\n" + lines("s{i},{a},{b},{c}")).frame) == 41


def test_zero_padded_measurements_are_numbers():
    table = read_text("id,x,y\n007,124,317\n012,384,061\n020,020,006\n")
    assert table.features.to_numpy().tolist() == [[124, 317], [384, 61], [20, 6]]
    assert table.row_ids.tolist() == ["007", "012", "020"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "длина ширина масса кошка собака"),
        ("cp1250", "długość szerokość masa żółty średni"),
        ("cp932", "長さ 幅 重さ 東京 大阪"),
        ("gbk", "长度 宽度 重量 北京 上海"),
        ("cp1252", "longueur largeur température été hiver"),
    ],
)
def test_excel_s_code_pages_are_told_apart(encoding, words):
    *names, first, second = words.split()
    frame = FRAME.set_axis(names, axis="columns").assign(kind=[first, second] * 20)
    pd.testing.assert_frame_equal(
        read_table(frame.to_csv(index=False).encode(encoding)).frame, frame
    )


@pytest.mark.parametrize("name", ["µm", "m²", "°C", "Malmö"])
def test_a_lone_western_letter_is_not_taken_for_thai(name):
    assert name in read_table(CSV.replace("a,b,c", f"{name},b,c").encode("cp1252")).frame


def test_the_encoding_is_shown_and_can_be_set():
    data = CSV.replace("a,b,c", "µm,°C,Größe").encode("cp1252")
    assert read_table(data).reading.encoding in notes(read_table(data))
    table = read_table(data, encoding="Windows-1252")
    assert (list(table.frame), table.reading.encoding) == (["µm", "°C", "Größe"], "cp1252")


def test_a_no_break_space_makes_no_second_class():
    text = FRAME.assign(town=["St\u00a0Gallen", "St Gallen"] * 20).to_csv(index=False)
    assert set(read_text(text).frame["town"]) == {"St Gallen"}


def test_an_accent_apart_from_its_letter_makes_no_second_class():
    text = FRAME.assign(town=["Zu\u0308rich", "Z\u00fcrich"] * 20).to_csv(index=False)
    assert set(read_text(text).frame["town"]) == {"Z\u00fcrich"}


@pytest.mark.parametrize("delimiter", ", ")
def test_ragged_lines_are_counted_and_keep_the_ids_whole(delimiter):
    rows = ("id,a,b,c\n" + lines("s{i},{a},{b},{c}")).replace(",", delimiter).splitlines()
    for row in (1, 9, 40):
        rows[row] += f"{delimiter}7"
    table = read_text("\n".join(rows))
    assert "Left out 3 of 40 rows" in notes(table)
    assert table.row_ids.tolist() == [f"s{i}" for i in range(2, 40) if i != 9]


def test_a_number_that_reads_two_ways_is_named_and_can_be_settled():
    text = "a\tb\n1,234\t2,345\n3,456\t4,567\n"
    assert "“1,234” can be read in two ways" in notes(read_text(text))
    assert read_text(text, decimal=",").features["a"].tolist() == [1.234, 3.456]
    assert read_text(text, decimal=".").features["a"].tolist() == [1234, 3456]


@pytest.mark.parametrize("mark", ["", "NA", "NaN", "n/a", "?", "-", "#DIV/0!", "-9999"])
def test_a_missing_value_drops_its_row_with_a_note(mark):
    table = read_text(f"a,b,c\n{mark},1,2\n{BODY}")
    np.testing.assert_array_equal(table.features, POINTS)
    assert "Left out 1 of 41 rows for a missing value in “a”: data row 1." in table.notes


@pytest.mark.parametrize(
    "mark", ["#ERROR!", "#SPILL!", "#¡VALOR!", "#NOM?", "#N/A", "#NV", "#N/D", "Err:502", ".a"]
)
def test_any_spreadsheet_error_or_lettered_mark_is_a_missing_value(mark):
    np.testing.assert_array_equal(read_text(f"{CSV}1,{mark},2\n{BODY}").features[40:], POINTS)


def test_the_cell_that_stops_a_column_being_numeric_is_named():
    table = read_text("Title\n\na,b,c\nabout 3,1,2\n" + BODY)
    assert list(table.features) == ["b", "c"]
    assert "“about 3” in line 4 is not a number" in notes(table)
    assert list(read_text("a,b\nabout 3,1\n" + lines("{a},{b}")).frame) == ["a", "b"]


def test_a_stray_word_does_not_make_the_first_row_a_header():
    assert len(read_text("about 3,0.5\n" + lines("{a},{b}")).frame) == 41


@pytest.mark.parametrize("title", ["```csv\nx,y\n", "# Exported today\n", "Pixels\n\n"])
def test_pairs_of_whole_numbers_are_not_one_column_with_a_decimal_comma(title):
    assert read_text(title + "31,75\n42,18\n93,64\n").features.shape == (3, 2)
    assert read_text("x\n31,75\n42,18\n93,64\n").features["x"].tolist() == [31.75, 42.18, 93.64]


def test_lines_of_another_width_are_reported():
    table = read_text(CSV + "6,7,8,9\n4,5\n1,2,3\n")
    assert len(table.features) == 41
    assert "2 lines that did not have 3 cells (lines 42 and 43): “6,7,8,9”." in notes(table)
    assert "Left out 2 of 43 rows" in notes(table)
    assert table.row_ids.iloc[-1] == 43


def test_text_stays_as_typed():
    text = "id,big,land,a,b\n" + lines("00{i},9007199254740993{i},DK,{a},{b}").replace(
        "DK", "NA", 1
    )
    assert read_text(text).metadata.iloc[0].tolist() == ["001", "90071992547409931", "NA"]


def test_oddities_far_beyond_the_first_rows_are_found():
    many = lines("s{i},{a},{b},{c}") * 1500
    text = f"id,a,b,c\n{many}\nx,NA,NA,NA\n{many}y,1,oops,2\n{many}Total,1,2,3\n"
    table = read_text(text)
    assert len(table.frame) == 180_002
    assert "“oops” in line 120004 is not a number" in notes(table)
    assert table.frame["b"][0] == str(POINTS[0, 1])
    np.testing.assert_array_equal(table.features[-40:], POINTS[:, [0, 2]])


def test_each_guess_is_reported_and_can_be_changed():
    text = "Title\n" + FRAME.to_csv(sep=";", decimal=",", index=False)
    reading = read_text(text).reading
    assert (reading.delimiter, reading.decimal, reading.skip_rows) == (";", ",", 1)
    assert (reading.header, reading.transpose) == (True, False)
    assert len(read_text(BODY, header=True).frame) == 39
    assert len(read_text(NUMBERED.to_csv(index=False), header=False).frame) == 41
    np.testing.assert_array_equal(read_text(BODY, skip_rows=5).features, POINTS[5:])
    assert read_text("1,5\n2,25\n", delimiter=";").frame.iloc[:, 0].tolist() == [1.5, 2.25]


def test_transposing_swaps_the_header_and_the_row_names():
    table = read_text(FRAME.rename(index="s{}".format).T.to_csv(), transpose=True)
    pd.testing.assert_frame_equal(table.features, FRAME)
    assert table.row_ids[:2].tolist() == ["s0", "s1"]


@pytest.mark.parametrize(
    "option",
    [
        {"delimiter": "x"},
        {"decimal": ";"},
        {"skip_rows": -1},
        {"header": "yes"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        read_table(CSV.encode(), **option)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.tuples(st.integers(12, 40), st.integers(2, 6)),
    scale=st.sampled_from([1e-9, 1.0, 1e4, 1e12]),
    sep=st.sampled_from(",;\t |"),
    decimal=st.sampled_from(".,"),
    header=st.booleans(),
    index=st.booleans(),
    label=st.none() | st.text('ab é,;"', min_size=1).map("k{}k".format),
    title=st.sampled_from(["", "Results\n\n", "# made today\n"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_round_trip(
    seed, shape, scale, sep, decimal, header, index, label, title, ending, encoding
):
    random = np.random.default_rng(seed)
    values = scale * random.normal(size=shape)
    values[random.integers(shape[0]), random.integers(shape[1])] = np.nan
    frame = pd.DataFrame(values).add_prefix("PC")
    if label is not None:
        frame.insert(int(random.integers(shape[1] + 1)), "group", label)
    text = frame.to_csv(
        sep=sep, decimal=decimal, header=header, index=index, na_rep="NA", lineterminator=ending
    )
    table = read_table((title + text).encode(encoding))
    np.testing.assert_array_equal(table.features, values[~np.isnan(values).any(axis=1)])
    if label is not None:
        assert set(table.metadata.iloc[:, -1]) == {label}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("shift", range(-2, 2))
def test_a_first_accent_after_a_megabyte_is_read_even_across_a_block(encoding, shift, tmp_path):
    rows = "x,y,town\n" + "".join(f"{n}.5,{n % 7}.25,Bern\n" for n in range(50_000))
    last = "1.5,2.5,"
    padding = "Z" * (2**20 + shift - len(rows) - len(last))
    (tmp_path / "towns.csv").write_bytes(f"{rows}{last}{padding}ürich\n".encode(encoding))
    assert read_table(tmp_path / "towns.csv").frame["town"].iloc[-1] == f"{padding}ürich"
