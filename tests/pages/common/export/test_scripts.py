import ast
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pages.common.export import comment, python
from pages.common.export.scripts import header, literal
from tests.exported import assert_script_gives, run_script
from tests.servers import ROOT

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e300, 1e300),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(VALUES)
@example("it's \\")
@example('\'"""\nraise SystemExit #')
def test_a_literal_evaluates_to_its_value(value):
    assert ast.literal_eval(literal(value)) == value


@given(st.text())
@example("a\rraise SystemExit\x0c\0")
@example("coding: utf-7")
def test_a_comment_holds_no_code(text):
    source = comment(text) + "name = '+AGE-'"
    assert ast.unparse(ast.parse(source.encode())) == "name = '+AGE-'"


def test_a_value_is_not_searched_for_placeholders(tmp_path):
    source = python("names = $first, $second", first="$second", second=np.str_("{x} σ"))
    assert run_script(source, tmp_path)["names"] == ("$second", "{x} σ")


def test_a_script_gives_the_same_numbers_and_a_wrong_one_is_noticed(tmp_path):
    points = np.array([[0.1 + 0.2, -np.inf], [np.nan, 1e-300]])
    source = python(
        """
        import numpy as np

        points = np.array($points) * np.loadtxt($name)
        """,
        points=points,
        name="it's.txt",
    )
    files = {"it's.txt": b"2"}
    assert_script_gives(source, tmp_path, {"points": 2 * points}, files, rtol=0)
    with pytest.raises(AssertionError):
        assert_script_gives(source, tmp_path, {"points": 2.001 * points}, files)


def test_an_object_with_no_literal_is_refused():
    with pytest.raises(TypeError, match="cannot hold"):
        literal([object()])


def test_the_command_in_the_header_works_in_another_folder(tmp_path):
    source = header("reproduce.py") + "import manifold_core\nprint(manifold_core.__file__)"
    (tmp_path / "reproduce.py").write_text(source, encoding="utf-8")
    command = shlex.split(source.splitlines()[1].removeprefix("#"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == str(ROOT / "manifold_core" / "__init__.py")


def test_a_shared_server_keeps_its_folders_out_of_scripts(monkeypatch):
    monkeypatch.setenv("MANIFOLD_EXPLORER_SHARED", "1")
    source = header("reproduce.py")
    assert "pip install ." in source
    assert str(ROOT) not in source
    assert sys.prefix not in source
