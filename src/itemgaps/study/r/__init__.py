"""A study's functions written in R."""
