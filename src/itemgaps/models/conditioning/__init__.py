"""The latent regression, with plausible values and draws of missing background values."""
