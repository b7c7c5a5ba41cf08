"""Draws from the posterior of a fitted mixed model, for multilevel imputation."""
