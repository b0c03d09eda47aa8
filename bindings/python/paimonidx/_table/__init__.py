"""The class Table, with one module for each group of its methods."""

from .base import Values
from .indexes import IndexKind
from .table import Table

__all__ = ["IndexKind", "Table", "Values"]
