"""Tests against the released Paimon implementations."""
