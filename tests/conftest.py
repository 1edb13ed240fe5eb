import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.servers import ROOT

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of real data sets and reference numbers beside the project, if it is there."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the folder of reference data is absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _isolated_run(tmp_path_factory):
    """Keep the developer's settings and uploads away from fixtures of every scope."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MANIFOLD_EXPLORER_")]:
            patch.delenv(name)
        patch.setenv("MANIFOLD_EXPLORER_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch) -> Path:
    """An empty home of this test's own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MANIFOLD_EXPLORER_HOME", str(folder))
    return folder
