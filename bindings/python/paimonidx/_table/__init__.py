"""The class Table, with one module for each group of its methods."""

from .base import Values
from .blobs import BlobFile, blob_descriptor
from .catalog import Catalog, open_catalog
from .changes import Consumer
from .indexes import IndexKind
from .opening import create_table, list_tables, open_table
from .table import Table

__all__ = [
    "BlobFile",
    "Catalog",
    "Consumer",
    "IndexKind",
    "Table",
    "Values",
    "blob_descriptor",
    "create_table",
    "list_tables",
    "open_catalog",
    "open_table",
]
