"""The dashboard's pages. A module or package here that calls `register_page` is a page.

Notebooks import `figures` and `notebook` without Dash, so its imports wait inside `install`.
"""

import importlib
import pkgutil
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dash import Dash


def install(app: "Dash") -> None:
    """Give `app` the shell, every page and their callbacks, and any module's `install_routes`."""
    from . import common, shared
    from .common import address, export, shell

    for package in (common, shared, sys.modules[__name__]):
        for module in pkgutil.iter_modules(package.__path__):
            imported = importlib.import_module(f"{package.__name__}.{module.name}")
            if hasattr(imported, "install_routes"):
                imported.install_routes(app)
    app.index_string = shell.DOCUMENT.replace("LOGO", app.get_asset_url("logo.svg"))
    app.layout = shell.layout()
    export.install(app, address.read_query)
