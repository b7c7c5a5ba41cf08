"""An item response model with several factors, which need not be named."""
