"""Measuring models: their figures on test or new data, comparisons between runs, and recalibration."""
