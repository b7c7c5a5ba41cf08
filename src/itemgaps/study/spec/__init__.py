"""Study files: their keys, their factors and the functions that they name."""
