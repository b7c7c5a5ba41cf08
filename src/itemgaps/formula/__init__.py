"""R's formulas: their grammar, their expressions and their design matrix."""
