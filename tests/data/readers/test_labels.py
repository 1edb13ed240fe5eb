import numpy as np
import pandas as pd
import pytest

from manifold_core.data.readers import read_text
from tests.data.tables import CLASSES, CSV, FRAME, POINTS, notes, saved, workbook

IDS = [f"S{i:03}" for i in range(len(POINTS))]
KINDS = np.array(["north", "south", "far east"])[CLASSES].tolist()
SCORES = FRAME.set_axis(IDS).rename_axis("sample").to_csv()
LABELS = pd.DataFrame({"sample": IDS, "kind": KINDS})[::-1]
PAIRS = LABELS.to_csv(index=False)


def labelled(labels, scores=SCORES):
    return read_text(scores, labels=labels if isinstance(labels, bytes) else labels.encode())


def kinds(table):
    return table.frame.iloc[:, -1].fillna("").tolist()


@pytest.mark.parametrize(
    "labels",
    [
        "\n".join(IDS).encode(),
        ("word\n" + "\r\n".join(IDS) + "\r\n\r\n").encode(),
        pd.DataFrame({"word": IDS, "n": CLASSES}).to_csv(sep="\t", index=False).encode(),
        saved(np.save, np.array(IDS)),
        workbook(Labels=[[word] for word in IDS]),
    ],
    ids=["bare", "header", "two columns", "npy", "xlsx"],
)
def test_without_ids_labels_are_matched_in_order(labels):
    table = labelled(labels, CSV)
    assert table.metadata.iloc[:, 0].tolist() == IDS
    assert list(table.features) == ["a", "b", "c"]


def test_blank_and_odd_labels_keep_their_place():
    words = ['"', "", ",", *IDS[3:]]
    assert kinds(labelled("\n".join(words), CSV)) == words


def test_too_few_labels_are_refused():
    with pytest.raises(ValueError, match="has 2 lines, but the table has 40 rows"):
        labelled("a\nb\n")


BY_ID = {
    "another order": PAIRS,
    "another name for the id": PAIRS.replace("sample", "IID"),
    "no header": LABELS.to_csv(index=False, header=False),
    "a title and empty rows": "Samples of 2024\n\n" + PAIRS.replace("S020", "\nS020") + ",\n",
    "a title with a comma": "Samples, final\n" + PAIRS.replace("S039", "T1,west\nS039"),
    "the id last": LABELS[["kind", "sample"]].to_csv(index=False, sep=";"),
    "row numbers first": LABELS.reset_index(drop=True).to_csv(),
    "spaces": LABELS.to_csv(index=False, sep=" "),
    "R's row names": PAIRS.replace("sample,", "").replace(",", "\t"),
    "a row twice": PAIRS + "S000,north\n",
    "more rows than the table": PAIRS + "".join(f"T{i},west\n" for i in range(500)),
    "xlsx": saved(LABELS.to_excel, index=False),
    "xlsx with no header": workbook(Labels=LABELS.to_numpy()),
    "Parquet": LABELS.to_parquet(index=False),
}


@pytest.mark.parametrize("form", BY_ID)
def test_labels_are_joined_by_id(form):
    table = labelled(BY_ID[form])
    assert kinds(table) == KINDS
    assert table.frame.columns[-1] == ("label" if "no header" in form else "kind")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("row", [0, 7, 39])
def test_a_mistyped_id_costs_one_label_and_is_named(row, header):
    table = labelled(LABELS.to_csv(index=False, header=header).replace(IDS[row], "s0x"))
    assert kinds(table) == [*KINDS[:row], "", *KINDS[row + 1 :]]
    assert table.frame.columns[-1] == ("kind" if header else "label")
    assert f"No label for 1 id of the table: “{IDS[row]}”." in table.notes
    assert "No row for 1 id in the file of labels: “s0x”." in table.notes


def test_a_missing_row_costs_one_label():
    assert kinds(labelled(LABELS.drop(5).to_csv(index=False))) == [*KINDS[:5], "", *KINDS[6:]]


def test_an_id_with_two_labels_gets_neither():
    table = labelled(PAIRS + "S000,south\n")
    assert kinds(table) == ["", *KINDS[1:]]
    assert "“S000”" in notes(table)


def test_numbers_match_as_ids_however_they_are_padded():
    scores = SCORES.replace("S0", "0")
    labels = LABELS.assign(sample=np.arange(40)[::-1]).rename(columns={"sample": "n"})
    assert kinds(labelled(labels[1:].to_csv(index=False), scores)) == [*KINDS[:39], ""]


def test_numbers_are_ids_in_any_column_under_any_name():
    labels = pd.DataFrame({"kind": KINDS, "subject": np.arange(100, 140)})[::-1]
    assert kinds(labelled(labels.to_csv(index=False), SCORES.replace("S0", "1"))) == KINDS


def test_repeated_measurements_share_their_subject_s_label():
    scores = SCORES + SCORES.partition("\n")[2]
    assert kinds(labelled(PAIRS, scores)) == 2 * KINDS


def test_a_second_column_of_names_does_not_displace_the_ids():
    table = labelled(LABELS.assign(name=[f"n{i}" for i in range(40)]).to_csv(index=False))
    assert table.row_ids.tolist() == IDS


def test_a_measurement_is_not_taken_for_the_row_numbers():
    labels = pd.DataFrame({"kind": KINDS, "age": np.arange(12, 52)[::-1]}).to_csv(index=False)
    assert labelled(labels, FRAME.to_csv()).frame["kind"].tolist() == KINDS


def test_a_class_in_both_files_is_not_an_id():
    scores = FRAME.assign(kind=KINDS).to_csv(index=False)
    labels = pd.DataFrame({"word": IDS, "kind": KINDS}).to_csv(index=False)
    assert labelled(labels, scores).frame["word"].tolist() == IDS


def test_ids_that_never_agree_are_refused():
    with pytest.raises(ValueError, match=r"No id .* “S039”.* “s000”"):
        labelled(PAIRS.lower())
