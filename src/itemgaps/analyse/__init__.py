"""Analyses of one data set."""
