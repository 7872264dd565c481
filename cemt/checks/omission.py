"""The check of the kind `omission`."""
