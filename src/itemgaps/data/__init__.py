"""The data types, and the readers and writers of users' files."""
