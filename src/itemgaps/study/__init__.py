"""Simulation studies: `spec` reads one, `plan` divides it, and `run` executes its `stages`."""
