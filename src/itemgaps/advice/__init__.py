"""Which way of handling the gaps is safe for a user's file."""
