"""The dashboard's pages. A module or package here that calls `register_page` is a page.

Notebooks import `figures` and `notebook` without Dash, so its imports wait inside `install`.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dash import Dash


def install(app: "Dash") -> None:
    """Give `app` the shell, every page and their callbacks, and any module's `install_routes`."""
    from . import common
    from .common import address, export, shell

    for package, folders in ((common.__name__, common.__path__), (__name__, __path__)):
        for module in pkgutil.iter_modules(folders):
            imported = importlib.import_module(f"{package}.{module.name}")
            if hasattr(imported, "install_routes"):
                imported.install_routes(app)
    app.index_string = shell.DOCUMENT.replace("LOGO", app.get_asset_url("logo.svg"))
    app.layout = shell.layout()
    export.install(app, address.read_query)
