"""Missingness mechanisms."""
