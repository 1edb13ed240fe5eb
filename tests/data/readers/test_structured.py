import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from manifold_core.data.readers import read_table, read_text
from tests.data.tables import POINTS, lines, notes, saved

ORDINATION = (
    "Eigvals\t3\n3\t2\t1\n\nProportion explained\t3\n0.5\t0.3\t0.2\n\n"
    + ("Species\t80\t3\n" + 2 * lines("taxon{i}\t{c}\t{b}\t{a}"))
    + ("\nSite\t40\t3\n" + lines("S{i}\t{a}\t{b}\t{c}"))
    + "\nBiplot\t1\t3\npH\t1\t2\t3\n\nSite constraints\t0\t0\n"
)
COLVAR = "#! FIELDS time phi psi d metad.bias\n#! SET min_phi -pi\n" + lines(
    " {i}.5 {a} {b} {c} {a}"
)
XVG = '# gmx\n@    title "Rg"\n@    xaxis  label "Time (ps)"\n@TYPE xy\n'
LEGEND = '@ s0 legend "phi"\n@ s1 legend "psi"\n@ s2 legend "d"\n'


def qza(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("0c1/metadata.yaml", "type: PCoAResults")
        archive.writestr("0c1/data/ordination.txt", ORDINATION)


@pytest.mark.parametrize("data", [ORDINATION.replace("\n", "\r\n").encode(), saved(qza)], ids=len)
def test_an_ordination_gives_its_samples(data):
    table = read_table(data)
    np.testing.assert_array_equal(table.features, POINTS)
    assert (list(table.features), table.row_ids[0]) == (["PC1", "PC2", "PC3"], "S1")


@pytest.mark.parametrize(
    "text",
    [COLVAR, "# run 2\n" + COLVAR * 2, XVG + LEGEND + lines("  {i}.5  {a}  {b}  {c}") + "&\n"],
    ids=["PLUMED", "restarted", "GROMACS"],
)
def test_a_simulation_s_variables_are_named_and_its_time_is_no_coordinate(text):
    table = read_text(text)
    assert list(table.features) == ["phi", "psi", "d"]
    np.testing.assert_array_equal(table.features[-40:], POINTS)
    assert table.metadata.iloc[0, 0] == 1.5


def test_a_projection_is_named_by_its_axes():
    text = '@ xaxis label "one"\n@ yaxis label "two"\n@TYPE xy\n' + lines(" {a} {b}")
    assert read_text(text).features.iloc[0].to_dict() == {"one": POINTS[0, 0], "two": POINTS[0, 1]}


def test_arff_with_escapes_weights_and_comments():
    text = (
        "@relation r\n@attribute 'it\\'s' {'a\\'s',\"b, 5%\"}\n@attribute x real\n"
        "@attribute y real\n@data\n'a\\'s',1.5,2,{3}\n\"b, 5%\", 2.5, 4 % odd\n?,3.5,?, {0.5}\n"
    )
    table = read_text(text)
    assert table.metadata["it's"].tolist() == ["a's", "b, 5%"]
    assert table.features.to_numpy().tolist() == [[1.5, 2], [2.5, 4]]
    assert "weights" in notes(table)


SERIES = lines("{i}.5 {a}"), lines("{i}.5 {b}")
REFUSED = [
    (XVG + "&\n".join(SERIES), "several series"),
    ("\n\n".join(SERIES), "several series"),
    ("# one\n" + "# two\n".join(SERIES), "several series"),
    (COLVAR + COLVAR.replace("psi", "chi"), "PLUMED"),
    (lines("+1 1:{a} 2:{b} 7:{c}"), "libsvm"),
    ("# dumped\n" + lines("2 qid:1 0:{a} 1:{b} # note"), "libsvm"),
    ("{" + lines("{{{a}, {b}, {c}}},") + "}", "Mathematica"),
    ("data = {{1.5*^-3, 2.}, {3., 4.}}", "Mathematica"),
    (lines("{{{a}, {b}, {c}}}"), "Mathematica"),
    (lines("({a}, {b}, {c})"), "Python"),
    (str(POINTS), "Python"),
    (repr(POINTS), "Python"),
    (saved(scipy.io.mmwrite, scipy.sparse.coo_array(POINTS)).decode(), "Matrix Market"),
    ("FCS3.1         256    1024" + lines("{a} {b}"), "FCS"),
]


@pytest.mark.parametrize(("text", "name"), REFUSED, ids=[name for _, name in REFUSED])
def test_text_that_is_not_one_table_is_refused_by_name(text, name):
    with pytest.raises(ValueError, match=name):
        read_text(text)


@pytest.mark.parametrize("start", ["(1.5),2.5,3.5", "(0, 5] 1.5 2.5", "a 12:30 1.5 2.5"])
def test_brackets_and_colons_in_a_table_are_no_other_format(start):
    assert len(read_text(f"{start}\n" * 20).frame) == 20
