"""Turns the caller's data into Arrow, for a call of the library."""
