"""Identifying the language of one text, and that of a whole input."""
