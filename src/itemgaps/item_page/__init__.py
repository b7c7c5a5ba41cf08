"""The page of a calibration's item checks."""
