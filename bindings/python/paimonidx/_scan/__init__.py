"""Rows on their way out: scans, splits, and the forms in which they are read."""

from .scan import Plan, Scan, Split

__all__ = ["Plan", "Scan", "Split"]
