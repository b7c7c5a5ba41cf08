"""From estimates to pooled results, tests and measures of performance."""
