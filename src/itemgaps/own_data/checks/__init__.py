"""Which of a user's items need a look, and why."""
