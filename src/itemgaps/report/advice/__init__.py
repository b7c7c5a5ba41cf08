"""The pages of `itemgaps advise`."""
