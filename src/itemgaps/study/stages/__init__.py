"""What the workflow's rules compute, each in the file of its name, and what they share."""
