"""The data types, and the sums over them that every layer needs."""
