"""The check of the kind `language`."""
