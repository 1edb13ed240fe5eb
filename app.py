"""Manifold Explorer: builds the Dash app and serves it from the command line.

Every job process imports this file, so the heavy imports wait inside the functions.
"""

import argparse
import errno
import logging
import os
import re
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Collection
from contextlib import closing, suppress
from importlib import import_module
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dash import Dash

HERE = Path(__file__).resolve().parent
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
THREADS = 8
# A browser keeps up to six open, so waitress's default of 100 would stall a class.
CONNECTIONS = 500
# Enough for a figure on its way to a PDF. Larger requests wait in the temporary folder.
MAX_REQUEST_BYTES_IN_MEMORY = 4_000_000


def _own(module: str) -> ModuleType:
    """Import from beside this file: in a wheel that is a package, in a checkout it is not."""
    return import_module(f"{__package__}.{module}" if __package__ else module)


def create_app(prefix: str = "/", hosts: Collection[str] = LOOPBACK_NAMES) -> "Dash":
    """The app, served under the path `prefix` to the host names `hosts`. One per process."""
    from dash import Dash

    app = Dash(
        __name__,
        assets_folder=str(HERE / "assets"),
        url_base_pathname=prefix,
        title="Manifold Explorer",
        update_title=None,  # type: ignore[arg-type]
        suppress_callback_exceptions=True,
    )
    _own("pages.common.safety").install(app.server, hosts)
    _own("pages.common.visitor").install(app.server, prefix)
    _own("pages.common.jobs").install(app.server, prefix)
    _own("pages").install(app)
    return app


def _path_prefix(text: str) -> str:
    parts = [part for part in text.split("/") if part]
    if not all(re.fullmatch(r"[\w~-][\w.~-]*", part, re.ASCII) for part in parts):
        raise argparse.ArgumentTypeError("use letters, digits and dashes, as in /explorer")
    return "/".join(["", *parts, ""])


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="manifold-explorer", description="Explore the shape of a point cloud in a browser."
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a table to open")
    add("--port", type=int, default=8050, metavar="N", help="8050 by default; 0 takes a free one")
    add("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 lets other machines connect")
    add("--no-browser", action="store_true", help="do not open a browser")
    add("--stop-at-eof", action="store_true", help=argparse.SUPPRESS)
    add = parser.add_argument_group("serving a class").add_argument
    add("--allow-host", action="append", default=[], metavar="NAME", help="a name visitors use")
    add("--prefix", type=_path_prefix, default="/", metavar="PATH", help="serve under this path")
    add(
        "--redis",
        default=os.environ.get("MANIFOLD_EXPLORER_REDIS", ""),
        metavar="URL",
        help="keep results in this Redis and leave jobs to workers",
    )
    add("--worker", action="store_true", help="do jobs from Redis instead of serving pages")
    options = parser.parse_args(arguments)
    if not 0 <= options.port <= 65535:
        parser.error("--port must be from 0 to 65535")
    if options.worker and not options.redis:
        parser.error("--worker needs --redis")
    if options.redis and not options.redis.startswith(("redis://", "rediss://")):
        parser.error("--redis must look like redis://127.0.0.1:6379/0")
    if options.redis and not (find_spec("celery") and find_spec("redis")):
        parser.error("--redis needs Celery and Redis: pip install -r requirements-celery.txt")
    return options


def _prepare_environment(options: argparse.Namespace) -> None:
    """Set what this process and its jobs must know before they import anything heavy."""
    os.environ["MANIFOLD_EXPLORER_REDIS"] = options.redis
    # The fork server would otherwise import from the working folder, and not from here.
    os.environ["PYTHONSAFEPATH"] = "1"
    if not __package__:
        paths = filter(None, [str(HERE), os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)


def _stop_at_eof() -> None:
    """End when the program that started this one closes our input, as it does even if killed."""
    pipe = os.dup(0)
    # On Windows, a pending read of the standard input would hold up the loading of libraries.
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait() -> None:
        os.read(pipe, 1)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            sys.exit(
                f"Port {port} is already in use, perhaps by another Manifold Explorer. "
                f"Stop that one, or choose another port, such as --port {port + 1}."
            )
        sys.exit(f"Cannot serve on {host}, port {port}: {error.strerror}.")


def _load_kernels() -> None:
    from manifold_core.backend.kernels import load_kernels

    notice = "Compiling the numerical kernels. This happens once, and may take a minute or two."
    load_kernels(on_compile=lambda: print(notice, flush=True))


def _serve(options: argparse.Namespace) -> None:
    listener = _listen(options.host, options.port)
    print("Starting Manifold Explorer.", flush=True)
    bound, port = listener.getsockname()[:2]
    interface = ip_address(bound)
    hosts = [*LOOPBACK_NAMES, options.host, bound, *options.allow_host]
    if not interface.is_loopback:
        hosts += [socket.gethostname(), f"{socket.gethostname()}.local"]
    if not interface.is_loopback or options.allow_host or options.prefix != "/":
        os.environ["MANIFOLD_EXPLORER_SHARED"] = "1"

    import waitress

    from manifold_core.backend.jobs import job_queue
    from manifold_core.backend.storage import blobs
    from manifold_core.home import folder
    from manifold_core.threads import limit_libraries

    folder("datasets")  # a home that cannot be written should stop the start, not an upload
    blobs.tidy()
    app = create_app(options.prefix, hosts)
    opening = options.prefix
    if options.file:
        opening = _own("pages.shared.opening").open_file(app.server, options.prefix, options.file)
    _load_kernels()
    # Requests already run side by side, and the other cores are for jobs.
    app.server.before_request(limit_libraries)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app.server,
        sockets=[listener],
        threads=THREADS,
        connection_limit=CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=app.server.config["MAX_CONTENT_LENGTH"],
        # A reply is in memory already. By way of a full temporary folder it would be cut off.
        outbuf_overflow=sys.maxsize,
        inbuf_overflow=MAX_REQUEST_BYTES_IN_MEMORY,
        # Only the cookie's Secure flag and the check of Origin depend on them.
        clear_untrusted_proxy_headers=False,
    )
    name = "127.0.0.1" if interface.version == 4 and interface.is_unspecified else options.host
    address = f"http://{f'[{name}]' if ':' in name else name}:{port}{opening}"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with closing(job_queue()):
        print(f"Manifold Explorer is at {address}  (Ctrl+C stops it)", flush=True)
        if interface.is_unspecified:
            print(
                f"Others can use http://{socket.gethostname()}:{port}{options.prefix}", flush=True
            )
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.run()


def main(arguments: list[str] | None = None) -> None:
    """The ``manifold-explorer`` command."""
    options = _parse(arguments)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        with suppress(KeyboardInterrupt):
            _prepare_environment(options)
            if options.stop_at_eof:
                _stop_at_eof()
            if options.worker:
                _load_kernels()
                import_module("manifold_core.backend.jobs.remote").run_worker()
            else:
                _serve(options)
    except (OSError, ValueError) as error:
        sys.exit(f"Manifold Explorer cannot start: {error}")


if __name__ == "__main__":
    main()
