"""Holds today's code to what the release stored and to the programs written against it. Run `make test-release`."""
