"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message says where, why and what to do."""

    @classmethod
    def at(cls, file: object, line: int, message: str) -> "InputError":
        """Return an error that names a file and a line, counted from 1."""
        return cls(f"{file}, line {line}: {message}")

    @classmethod
    def not_unicode(cls, error: UnicodeEncodeError) -> "InputError":
        """Return the error for a Python string that cannot be encoded, because it has a lone surrogate."""
        return cls(f"{error.object[:80]!r} is not valid Unicode. Decode it with its own encoding.")
