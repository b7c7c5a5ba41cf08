"""Item response models: calibration, latent regression and plausible values."""
