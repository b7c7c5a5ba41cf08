"""The reproduction: all that knows the two papers, their tables and their claims."""
