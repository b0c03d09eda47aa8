"""The names under which version 0.1.0 pickled a table, and the functions that give one."""

from ._table import create_table, list_tables, open_table

__all__ = ["create_table", "list_tables", "open_table"]
