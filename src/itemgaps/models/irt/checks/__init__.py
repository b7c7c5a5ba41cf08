"""Statistics of how well calibrated items describe the answers."""
