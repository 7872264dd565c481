"""Which language a text is in, and a whole input."""
