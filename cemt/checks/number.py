"""The check of the kind `number`."""
