"""The files of translation tools, which hold a source with its translation, and get an annotated copy."""
