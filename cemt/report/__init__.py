"""Showing results: in the terminal, in pages, in TensorBoard and as JSON Lines."""
