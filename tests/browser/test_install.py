"""The package as users get it: built, installed somewhere read-only, and run from elsewhere."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from numba.core.caching import _CacheLocator
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from playwright.sync_api import expect

from manifold_core.compiled import _CACHE_FOLDER
from manifold_core.data import load_example
from tests.browser.waiters import wait_for_job, wait_for_plot, wait_for_rest
from tests.servers import ROOT, Server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's paths and tools")

SOURCES = ("app.py", "assets", "manifold_*", "pages", "pyproject.toml", "requirements*.txt")
# Root may write anywhere, unless it gives that right up.
OBEY_PERMISSIONS = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
IN_A_NOTEBOOK = """
from manifold_core import learn_metric, read_table
from manifold_explorer.notebook import open_dashboard, plot_metric

rows = read_table("points.csv").features
assert plot_metric(learn_metric(rows), rows).layout.xaxis.title.text == "length"
with open_dashboard(rows, browser=False) as dashboard:
    assert "dataset=" in dashboard.url
"""


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, **options)


def install(requirement, folder):
    """Install into a new environment that borrows this one's libraries; return site-packages."""
    venv.create(folder, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin" / "python")
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(*pip, "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", requirement)
    return site


def lend_kernels(site, home):
    """Put the checkout's compiled kernels where an install looks, all but LL-LVM's.

    Compiling the others again would take minutes.
    """
    compiled = Path(_CACHE_FOLDER)
    for source in ROOT.glob("manifold_core/**/__init__.py"):
        paths = (source, site / source.relative_to(ROOT))
        ours, theirs = (_CacheLocator.get_suitable_cache_subpath(path) for path in paths)
        if (compiled / ours).is_dir() and source.parent.name != "lllvm":
            shutil.copytree(compiled / ours, home / "kernels" / compiled.name / theirs)


def contents(site):
    paths = [path for path in site.glob("manifold_*/**/*") if path.is_file()]
    return {
        path.relative_to(site): path.read_bytes()
        for path in paths
        if path.suffix != ".pyc" and ".dist-info" not in str(path)
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository that holds the working tree's source."""
    folder = tmp_path_factory.mktemp("source")
    for path in [path for name in (*SOURCES, ".gitignore") for path in ROOT.glob(name)]:
        (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
    return folder


@pytest.fixture(scope="module")
def site(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source)
    (wheel,) = folder.glob("*.whl")
    return install(wheel, folder / "venv")


def test_the_wheel_adds_only_its_own_two_packages(site):
    added = {path.name for path in site.iterdir() if path.suffix not in (".dist-info", ".pth")}
    assert added == {"manifold_core", "manifold_explorer"}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_installs_the_same_files_as_the_wheel(source, site, tmp_path):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Source"]):
        run(*git, *step)
    assert contents(install(f"git+{source.as_uri()}", tmp_path)) == contents(site)
    run(tmp_path / "bin" / "manifold-explorer", "--help")


def test_every_library_that_is_imported_is_required():
    lines = [
        line
        for name in ("requirements.txt", "requirements-celery.txt")
        for line in (ROOT / name).read_text().splitlines()
        if not line.startswith("#")
    ]
    required = {canonicalize_name(Requirement(line).name) for line in lines}
    own = {"manifold_core", "pages"}
    modules = grimp.build_graph(*own, include_external_packages=True, cache_dir=None).modules
    imported = {name.partition(".")[0] for name in modules} - own - sys.stdlib_module_names
    providers = packages_distributions()
    missing = [
        name for name in imported if required.isdisjoint(map(canonicalize_name, providers[name]))
    ]
    assert missing == []


def test_a_read_only_install_does_the_main_job_from_any_folder(site, tmp_path, home, new_page):
    environment = site.parents[2]
    load_example("arc", size=120).features.set_axis(["length", "width"], axis=1).to_csv(
        tmp_path / "points.csv"
    )
    # A user's own script must not be imported in place of a library.
    (tmp_path / "numpy.py").write_text("raise SystemExit('imported from the working folder')")
    program = [
        *(OBEY_PERMISSIONS if os.geteuid() == 0 else ()),
        environment / "bin/manifold-explorer",
    ]
    arguments = ("points.csv", "--prefix", "/class")
    lend_kernels(site, home)
    run("chmod", "-R", "a-w", site)
    before = set(site.rglob("*"))
    try:
        with Server(home, *arguments, program=program, cwd=tmp_path) as server:
            assert "Compiling" in server.output()
            page = new_page(base_url=server.url)
            page.goto(server.opening)
            navigation = page.get_by_role("navigation")
            wait_for_plot(page)
            navigation.get_by_role("link", name="Geodesics").click()
            expect(page.locator("#geodesics-plot .xtitle")).to_contain_text("length")
            navigation.get_by_role("link", name="Density").click()
            wait_for_job(page, "density")
            wait_for_plot(page, "#density-plot", "plot.data.some(trace => trace.z)")
            wait_for_rest(page)
            page.goto("/class/geodesics?dataset=mnist_1")
            expect(page.locator("#geodesics-plot .xtitle")).to_contain_text("PC")
            page.close()
        with Server(home, *arguments, program=program, cwd=tmp_path) as again:
            assert "Compiling" not in again.output()
            assert again.opening.endswith(server.opening.removeprefix(server.url))
        run(*program[:-1], environment / "bin/python", "-P", "-c", IN_A_NOTEBOOK, cwd=tmp_path)
        assert set(site.rglob("*")) == before
    finally:
        run("chmod", "-R", "u+w", site)
