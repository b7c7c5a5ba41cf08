"""The examples' files, and the modules that simulate the others."""
