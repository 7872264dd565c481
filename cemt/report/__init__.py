"""Showing results: in the terminal, in TensorBoard and as JSON Lines."""
