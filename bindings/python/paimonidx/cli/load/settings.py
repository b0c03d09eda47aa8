"""How a file is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from .. import terminal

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
    partition_by: Sequence[str] = ()  # the table's
    defaulted: Sequence[str] = ()  # the columns that get a default, not NULL, from rows that lack them
    merge_sql: str | None = None  # all SQL of a merge, which may name columns that the table lacks
    leave_out_flag: str = "--ignore-extra-columns"  # for advice
    reopened: bool = False  # whether the notes on the file have been given

    def tell(self, level: str, text: str) -> None:
        if not self.reopened:
            terminal.tell(level, text)
