"""Pieces of the Python scripts that reproduce a result, in which users' text stays text."""

import math
import os
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from string import Template

import numpy as np

import manifold_core
from manifold_core.home import is_shared


def literal(value: object) -> str:
    """Return Python source that evaluates to the value; arrays become lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str):
        # The method of str itself, since an enumeration's repr is no literal.
        source = str.__repr__(value)
        return source if '"' in value else f'"{source[1:-1]}"'
    if value is None or type(value) in (bool, int, float):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    raise TypeError(f"A script cannot hold a {type(value).__name__}.")


def python(template: str, /, **values: object) -> str:
    """Dedent the template and put a literal in place of each `$name`.

    A placeholder stands where an expression may stand, never inside quotes.
    """
    source = Template(textwrap.dedent(template).strip("\n").rstrip())
    return source.substitute({name: literal(value) for name, value in values.items()}) + "\n"


def comment(text: str, width: int = 96) -> str:
    """Return the text as comment lines that nothing in it can break out of."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    # In a script's first two lines, Python takes "coding:" for the encoding of the whole file.
    printable = printable.replace("coding:", "coding :").replace("coding=", "coding =")
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable, width))


def header(file_name: str) -> str:
    """Return the first lines of a script: how to run it, and what lets it run in any folder."""
    if is_shared():
        # The server's folders are of no use to a visitor, and none of their business.
        return (
            comment("Install Manifold Explorer with `pip install .` in a clone of it. Then run:")
            + f"#     python {file_name}\n\n"
        )
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = comment(quote([sys.executable, file_name]), width=sys.maxsize)
    lines = (
        comment("Run this with the Python that runs Manifold Explorer:")
        + command.replace("# ", "#     ", 1)
        + comment("With any other Python, first run `pip install .` in a clone of the project.")
    )
    clone = Path(manifold_core.__file__).parents[1]
    if (clone / "app.py").is_file():
        # A clone runs without being installed, so no Python knows where it is.
        lines += python("import sys\n\nsys.path.append($clone)", clone=str(clone))
    return lines + "\n"
