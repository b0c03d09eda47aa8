"""How a file is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Settings:
    """The command's flags for reading a file. None leaves the choice to the file's contents."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    skip: int | None = None
    header: bool = True
    trim: bool = False
    null: Sequence[str] = ()
    decimal: str | None = None
    date_order: str | None = None
    ignore_extra_columns: bool = False
    schema_mode: str | None = None
    missing_as_null: bool = True
    primary_key: Sequence[str] = ()  # the table's; only a table that has one takes changes
