"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message says where, why and what to do."""

    @classmethod
    def at(cls, file: object, line: int, message: str) -> "InputError":
        """An error on a line of a file, counting from 1."""
        return cls(f"{file}, line {line}: {message}")
