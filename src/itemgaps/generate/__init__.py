"""Populations: complete data sets with their generating values."""
