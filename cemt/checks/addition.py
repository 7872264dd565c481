"""The check of the kind `addition`."""
