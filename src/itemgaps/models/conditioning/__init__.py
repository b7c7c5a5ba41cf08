"""The latent regression on named variables, and plausible values from it."""
