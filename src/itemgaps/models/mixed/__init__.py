"""The logistic mixed model with random intercepts, by Laplace maximum likelihood."""
