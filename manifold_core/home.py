"""Where the app keeps things, and the settings that all of its processes must agree on.

Settings live in the environment, because job processes inherit it under every start method.
"""

import os
from pathlib import Path

import platformdirs

PREFIX = "MANIFOLD_EXPLORER_"


def setting(name: str, default: str = "") -> str:
    """The environment variable ``MANIFOLD_EXPLORER_<name>``."""
    return os.environ.get(PREFIX + name) or default


def number_setting(name: str, default: float) -> float:
    """A setting that must be a positive number."""
    text = setting(name, str(default))
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"{PREFIX}{name} must be a positive number, not {text!r}.")


def home() -> Path:
    """The folder that holds everything the app stores."""
    default = platformdirs.user_data_dir("manifold-explorer", appauthor=False)
    return Path(setting("HOME", default)).expanduser().absolute()


def folder(name: str) -> Path:
    """A folder under `home` that only this user can enter, made if it is missing."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home() / name
    path.mkdir(mode=0o700, exist_ok=True)
    # The cache unpickles what it finds, so a folder that was already there is closed too.
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def is_shared() -> bool:
    """Whether people other than the one who started the server may be using it."""
    return bool(setting("SHARED") or setting("REDIS"))
