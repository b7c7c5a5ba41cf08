"""Study files, their conditions, and the jobs that run them."""
