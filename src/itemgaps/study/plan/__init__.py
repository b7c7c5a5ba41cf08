"""A study as tasks, with their keys and random streams."""
