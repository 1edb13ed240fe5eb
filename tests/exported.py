"""Run an exported script as its user would, and compare what it computes."""

import contextlib
import runpy

import numpy as np


def run_script(source, folder, files=None):
    """Run the script in a folder that holds only `files`, and return its variables."""
    for name, content in (files or {}).items():
        (folder / name).write_bytes(content)
    path = folder / "reproduce.py"
    path.write_text(source, encoding="utf-8")
    with contextlib.chdir(folder):
        return runpy.run_path(str(path), run_name="__main__")


def assert_script_gives(source, folder, expected, files=None, rtol=1e-9):
    """Check that each expression in `expected` has that value once the script has run."""
    assert expected
    variables = run_script(source, folder, files)
    for expression, value in expected.items():
        computed = eval(expression, variables)
        assert np.shape(computed) == np.shape(value), expression
        np.testing.assert_allclose(computed, value, rtol=rtol, err_msg=expression)
