"""Rutkowski: missing background variables."""
