"""Manifold Explorer: builds the Dash app and serves it from the command line."""

import argparse
import ipaddress
import os
import socket
import sys
import webbrowser
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from types import ModuleType

import dash
import waitress
from threadpoolctl import threadpool_limits

from manifold_core.backend import kernels
from manifold_core.backend.home import PREFIX

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
THREADS = 8


def _own(module: str) -> ModuleType:
    """Import from beside this file: in a wheel that is a package, in a checkout it is not."""
    return import_module(f"{__package__}.{module}" if __package__ else module)


def create_app(prefix: str = "/", hosts: Collection[str] = LOOPBACK_NAMES) -> dash.Dash:
    """The app, served under the path `prefix` to the host names `hosts`. One per process."""
    app = dash.Dash(
        __name__,
        assets_folder=str(Path(__file__).parent / "assets"),
        url_base_pathname=prefix,
        title="Manifold Explorer",
        update_title=None,  # type: ignore[arg-type]
        suppress_callback_exceptions=True,
    )
    _own("pages.common.safety").install(app.server, hosts)
    _own("pages.common.visitor").install(app.server, prefix)
    _own("pages").install(app)
    return app


def main() -> None:
    parser = argparse.ArgumentParser(prog="manifold-explorer")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a table to open")
    parser.add_argument("--port", type=int, default=8050, help="default: 8050")
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    options = parser.parse_args()
    try:
        listener = socket.create_server((options.host, options.port))
    except OSError as error:
        sys.exit(f"Cannot serve on port {options.port}: {error.strerror}.")
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        os.environ[PREFIX + "SHARED"] = "1"
    app = create_app(hosts=[*LOOPBACK_NAMES, options.host])
    kernels.load_kernels(lambda: print("Compiling the numerical kernels…", flush=True))
    threadpool_limits(1)
    address = f"http://{options.host}:{listener.getsockname()[1]}/"
    print(f"Manifold Explorer is at {address}", flush=True)
    if not options.no_browser:
        webbrowser.open(address)
    waitress.serve(app.server, sockets=[listener], threads=THREADS)


if __name__ == "__main__":
    main()
