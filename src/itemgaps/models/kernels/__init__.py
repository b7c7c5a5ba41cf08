"""What the numba kernels of all models build on."""
