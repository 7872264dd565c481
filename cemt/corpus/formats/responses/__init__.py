"""Saved responses of language models and translation services.

A vendor's module knows only its layout. It has a `PATTERN` that recognises a file, `matches(body)` for one
response, and `translations(body)`, which returns the response's choices for each source that it answers.
`reader` and the other modules do the rest for all vendors.
"""
