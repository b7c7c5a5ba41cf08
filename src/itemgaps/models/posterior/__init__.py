"""Draws from the posterior of the logistic mixed model."""
