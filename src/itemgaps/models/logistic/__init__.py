"""Ridge logistic regression, with draws from its normal approximation."""
