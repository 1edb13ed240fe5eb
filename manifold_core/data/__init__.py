"""Reading tables, preparing them, and the example data sets."""

from manifold_core.data.dimensions import suggest_dimensions
from manifold_core.data.examples import EXAMPLES, load_example
from manifold_core.data.frames import as_table
from manifold_core.data.preparation import prepare
from manifold_core.data.prepared import Prepared
from manifold_core.data.readers import read_table, read_text
from manifold_core.data.table import Table

__all__ = [
    "EXAMPLES",
    "Prepared",
    "Table",
    "as_table",
    "load_example",
    "prepare",
    "read_table",
    "read_text",
    "suggest_dimensions",
]
