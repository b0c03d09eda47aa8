"""Gives other engines' projections, filters and limits to a scan. Imported at its first use."""
