"""The check of the kind `repetition`."""
