"""A study's steps, from method to pooled estimates, on one data set of the user's."""
