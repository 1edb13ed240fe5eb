"""Text with a header of its own kind: ARFF, QIIME 2 ordinations, PLUMED and GROMACS."""

import io
import re
from typing import TextIO

import numpy as np

from manifold_core.data.readers.cells import type_cells
from manifold_core.data.readers.contents import Contents, unique_names
from manifold_core.data.readers.delimited import split_text
from manifold_core.data.table import Column, Reading, TableError

_ARFF_STRING = r"""(?<![^\s,])(?:'((?:[^'\\\n]|\\.)*+)'?|"((?:[^"\\\n]|\\.)*+)"?)"""
_ARFF_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+(?:{_ARFF_STRING}|([^\s{{]+))\s*(\S)")
_ARFF_WEIGHT_OR_COMMENT = r",[ \t]*\{[^{}\n]*\}|%.*"
_NOT_A_VARIABLE = re.compile(r"(?i)time\b.*|sigma_.*|height|biasf|.*\.(r?bias|rct|work|force2)")


def read_arff(text: TextIO, _options: Reading) -> Contents:
    """SciPy's reader takes no strings and liac-arff's no dates, and neither takes row weights."""
    header, *body = re.split(r"(?im)^[ \t]*@data\b.*", text.read(), maxsplit=1)
    declared = _ARFF_ATTRIBUTE.findall(header)
    if not declared or not body:
        raise TableError("The ARFF file declares no attributes or no data.")
    if re.search(r"(?m)^[ \t]*\{", body[0]):
        raise TableError("This is a sparse ARFF file. Save it in the dense form.")

    def as_csv(match: re.Match[str]) -> str:
        string = match[1] or match[2]
        return '"' + _unescaped(string).replace('"', '""') + '"' if string else ""

    rows = re.sub(f"{_ARFF_STRING}|{_ARFF_WEIGHT_OR_COMMENT}", as_csv, body[0])
    names = unique_names(_unescaped("".join(spellings)) for *spellings, _ in declared)
    contents = _read_rows(rows, header.count("\n"), names, "," if "," in rows else " ")
    for name, (*_, kind) in zip(names, declared, strict=True):
        if kind == "{":
            numeric = contents.frame[name].dtype == np.float64
            contents.known[name] = Column(name, "label", "declared as classes", numeric)
    if re.search(r"(?m)\}[ \t]*$", body[0]):
        contents.remarks.append("The weights of the rows are not used.")
    return contents


def read_ordination(text: TextIO, _options: Reading) -> Contents:
    """The samples' scores in scikit-bio's format, without the taxa and the biplot's arrows."""
    whole = text.read()
    site = re.search(r"(?m)^Site\t\d+\t\d+.*((?:\n\S.*)+)", whole)
    if site is None:
        raise TableError("This QIIME 2 ordination has no samples under “Site”.")
    names = ["sample", *(f"PC{axis}" for axis in range(1, site[1].split("\n")[1].count("\t") + 1))]
    contents = _read_rows(site[1], whole.count("\n", 0, site.start()), names, "\t")
    numeric = contents.frame["sample"].dtype == np.float64
    contents.known["sample"] = Column("sample", "id", "the samples’ names", numeric)
    contents.remarks.append("Read the samples’ scores, under “Site”, from a QIIME 2 ordination.")
    return contents


def read_plumed(text: TextIO, _options: Reading) -> Contents:
    """A restarted run repeats its header."""
    whole = text.read()
    first, *others = (fields.split() for fields in re.findall(r"(?m)^#! FIELDS(.*)", whole))
    if any(fields != first for fields in others):
        raise TableError("This PLUMED file changes its FIELDS part of the way. Save one run.")
    return _read_rows(re.sub(r"(?m)^#.*", "", whole), 0, first, " ", simulation=True)


def read_xvg(text: TextIO, _options: Reading) -> Contents:
    """Grace's format, which GROMACS writes. The axes' labels and the legend name the columns."""
    whole = text.read()
    rows, *others = re.sub(r"(?m)^[ \t]*[#@].*", "", whole).split("&")
    if any(map(str.strip, others)):
        raise TableError(
            "This GROMACS (xvg) file holds several series, one after another. Save them as "
            "the columns of one table, as gmx anaeig does with -2d."
        )
    titles = dict(re.findall(r'(?m)^@\s*([xy]axis|s\d+)\s+(?:label|legend)\s+"(.*)"', whole))
    width = len(rows.lstrip().partition("\n")[0].split())
    series = [titles.get(f"s{j}", "" if j else titles.get("yaxis", "")) for j in range(width - 1)]
    names = [titles.get("xaxis", ""), *series]
    return _read_rows(rows, 0, names, " ", simulation=True)


def _unescaped(string: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], string)


def _read_rows(
    rows: str, lines_above: int, names: list[str], delimiter: str, simulation: bool = False
) -> Contents:
    """Read rows whose columns are declared. Empty lines stand for whatever was taken out."""
    skipped = len(rows) - len(rows.lstrip("\n"))
    text = io.TextIOWrapper(io.BytesIO(rows.encode()), "utf-8")
    numeric = list(range(len(names))) if simulation else []
    grid, remarks = split_text(text, skipped, len(names), delimiter, ".", numeric)
    grid.lines += lines_above
    contents = type_cells(grid, unique_names(names), ".", guessed=False)
    contents.remarks += remarks
    aside = list(filter(_NOT_A_VARIABLE.fullmatch, contents.frame.columns))
    if simulation and len(names) - len(aside) > 1:
        contents.known |= {name: Column(name, "other", "time or bias") for name in aside}
    return contents
