"""One training run, from a config to a folder of results."""
