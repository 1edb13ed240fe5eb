"""The kernels' exponential, and that kernels kept on disk do not outlive their source."""

import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifold_core.compiled import decay
from tests.servers import ROOT

KERNEL = "from manifold_core.compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
# Root may write anywhere, so a read-only folder is one that `access` says is so.
READ_ONLY = "import os; os.access = lambda *_, **__: False"


@pytest.mark.parametrize(("kind", "error"), [(np.float32, 1e-5), (np.float64, 2e-11)])
def test_the_compiled_decay_is_the_exponential(kind, error):
    exponents = np.linspace(0, 80, 10_001, dtype=kind)
    found = numba.njit(lambda values: np.array([decay(value) for value in values]))(exponents)
    assert found.dtype == kind
    assert_allclose(found, np.exp(-exponents.astype(float)), rtol=error)


def test_a_read_only_install_sees_an_upgrade_of_a_kernel_deep_in_the_package(tmp_path, home):
    package = tmp_path / "manifold_core"
    inner = package / "solvers" / "plane" / "inner.py"
    inner.parent.mkdir(parents=True)
    (package / "__init__.py").touch()
    for name in ("compiled.py", "home.py"):
        shutil.copy(ROOT / "manifold_core" / name, package)
    imports = "from manifold_core.solvers.plane.inner import inner"
    (package / "outer.py").write_text(KERNEL.format(imports, "outer", "inner()"))
    program = f"{READ_ONLY}; from manifold_core.outer import outer; print(outer())"
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}

    for version in (1, 2):
        inner.write_text(KERNEL.format("", "inner", version))
        command = [sys.executable, "-B", "-c", program]
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == version
    assert list((home / "kernels").rglob("outer*.nbi"))
    assert not list(package.rglob("*.nbi"))
