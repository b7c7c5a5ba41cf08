"""The figures that any study gets, and the style that all figures share."""
