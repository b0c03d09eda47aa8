"""Turns the caller's data into Arrow, and lends it to the library."""
