"""The check of the kind `empty`."""
