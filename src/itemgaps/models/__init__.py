"""The statistical models: arrays in, numbers out."""
