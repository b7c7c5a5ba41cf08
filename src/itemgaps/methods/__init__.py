"""Ways of handling missing data."""
