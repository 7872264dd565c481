"""The check of the kind `untranslated`."""
