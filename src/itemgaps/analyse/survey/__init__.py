"""Statistics of a sample, with the variance and the degrees of freedom of its design."""
