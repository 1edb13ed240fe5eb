"""Makes .venv and installs what is missing, then serves the app or runs the tests.

    python scripts/launch.py run [FILE] [--port N] …
    python scripts/launch.py test [pytest's arguments]
    python scripts/launch.py prepare      (only the tests' set-up)

This runs before anything is installed, so it uses the standard library alone.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)
# The headless shell opens a page in half the time, as it has no window to furnish.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def succeeds(*command: str | Path) -> bool:
    return subprocess.call(command, cwd=ROOT) == 0


def recent_python() -> str:
    if sys.version_info >= OLDEST_PYTHON:
        return sys.executable
    for minor in range(OLDEST_PYTHON[1], 20):
        if found := shutil.which(f"python3.{minor}"):
            return found
    sys.exit(f"Manifold Explorer needs Python 3.11 or later, and this is {sys.version.split()[0]}.")


def install(requirements: str) -> None:
    """Install into .venv, unless that was done since the requirements last changed."""
    lists = b"".join(path.read_bytes() for path in sorted(ROOT.glob("requirements*.txt")))
    digest = hashlib.sha256(lists).hexdigest()
    stamp = VENV / f"installed-{requirements}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing {requirements} into .venv. The first time takes a few minutes.", flush=True)
    has_pip = PYTHON.exists() and shutil.which("pip", path=PYTHON.parent)
    if not has_pip and not succeeds(recent_python(), "-m", "venv", VENV.resolve()):
        sys.exit("Could not make .venv. On Debian and Ubuntu, install python3-venv first.")
    pip = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    if not succeeds(PYTHON, *pip, "-r", requirements):
        sys.exit("The installation failed: see pip's message above.")
    stamp.write_text(digest)


def installed_browser() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def get_browser() -> None:
    # The system's package brings the libraries that it needs, which Playwright's build does not.
    if not installed_browser() and shutil.which("apt-get") and os.geteuid() == 0:
        succeeds("apt-get", "update", "-qq")
        succeeds("apt-get", "install", "-qq", "-y", "--no-install-recommends", BROWSERS[0])
    if not installed_browser() and not succeeds(PYTHON, "-m", "playwright", "install", "chromium"):
        sys.exit("Could not get a browser for the tests. Install Chromium and try again.")


def become(*arguments: str | Path) -> None:
    """Hand over to .venv's Python, so that signals and the exit status are its own."""
    command = [str(word) for word in (PYTHON, *arguments)]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


def main(action: str = "", *arguments: str) -> None:
    if action not in ("run", "test", "prepare"):
        sys.exit(__doc__)
    if action == "run":
        install("requirements.txt")
        become(ROOT / "app.py", *arguments)
    install("requirements-dev.txt")
    get_browser()
    if action == "test":
        # Otherwise each test process and server would compile them at the same time.
        print("Loading the numerical kernels, which the first time means compiling.", flush=True)
        succeeds(
            PYTHON, "-c", "from manifold_core.backend.kernels import load_kernels; load_kernels()"
        )
        for library in ("OMP", "OPENBLAS"):
            os.environ.setdefault(f"{library}_NUM_THREADS", "1")
        os.chdir(ROOT)
        become("-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
