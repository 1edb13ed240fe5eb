"""A table as two files: its cells in Parquet, and what is known of them in JSON.

Stored tables are never read from their original file again, so a later release with other
guesses still opens the same data.
"""

import io
import json
from dataclasses import asdict

import pandas as pd

from manifold_core.data.table import Column, Facts, Part, Reading, Table


def pack(table: Table) -> tuple[bytes, bytes]:
    """The cells and the description."""
    description = {
        "columns": [asdict(column) for column in table.columns],
        "reading": asdict(table.reading),
        "remarks": table.remarks,
        "facts": asdict(table.facts),
    }
    cells = table.frame.to_parquet(index=False, use_dictionary=False, write_page_checksum=True)
    return cells, json.dumps(description).encode()


def unpack(cells: bytes, description: bytes, name: str, title: str) -> Table:
    """The table that `pack` was given, under the name and the title that it has now."""
    try:
        frame = pd.read_parquet(io.BytesIO(cells), page_checksum_verification=True)
        fields = json.loads(description)
        reading, facts = fields["reading"], fields["facts"]
        reading["parts"] = tuple(Part(**part) for part in reading["parts"])
        facts.update({key: tuple(value) for key, value in facts.items() if type(value) is list})
        facts["title"] = title
        columns = tuple(Column(**column) for column in fields["columns"])
        remarks = tuple(fields["remarks"])
        return Table(frame, columns, name, Reading(**reading), remarks, Facts(**facts))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"The stored copy of “{title}” is damaged. Upload it again.") from error
