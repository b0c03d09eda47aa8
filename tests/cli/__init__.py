"""Tests of the paimonidx command."""
