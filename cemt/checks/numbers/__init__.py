"""Reading numbers as each language writes them, and pairing those of a source and its translation."""
