"""The dashboard. For figures in a notebook, see `manifold_explorer.notebook`.

A wheel puts app.py, pages/ and assets/ in this folder. In a clone they lie beside it, and are
given the same names here.
"""

from pathlib import Path

_HERE = Path(__file__).resolve().parent
if not (_HERE / "app.py").is_file():
    __path__.append(str(_HERE.parent))
