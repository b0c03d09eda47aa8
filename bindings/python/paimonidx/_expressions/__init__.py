"""Translates the filters of other engines. Imported at its first use."""
