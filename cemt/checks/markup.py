"""The check of the kind `markup`."""
