"""Measuring a model on labelled translations: a run's test data, or new ones."""
