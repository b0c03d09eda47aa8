"""Loads CSV, TSV, JSON Lines and Parquet files as people save them.

`paths` finds the files and the columns in their folders' names. `source` gives a file's bytes, as UTF-8 if they are
text. `delimited`, `json_lines` and `parquet` cut them into blocks of cells. `values` converts cells to a column's type,
`infer` finds the types for a new table, and `rows` types a whole file. `files` makes one stream of them all.
"""

from .files import Files
from .infer import infer_schema
from .rows import typed_values
from .settings import Settings

__all__ = ["Files", "Settings", "infer_schema", "typed_values"]
