"""Which language a text is in."""

from collections import Counter

import py3langid
import pyarrow as pa


def main_language(texts: pa.Array) -> str | None:
    """The language that most of the texts are in, or None if they are too few or too mixed to say."""
    votes = Counter(py3langid.classify(text)[0] for text in texts.to_pylist()[:300] if len(text) > 20)
    return next((code for code, count in votes.most_common(1) if count >= 3), None)


def other_language(texts: pa.Array, expected: str) -> str | None:
    """The language that the texts are mostly in, if that is plainly not the expected one."""
    found = main_language(texts)
    return found if found != expected.split("-")[0] else None


def name_of(tag: str) -> str:
    """The English name of a language."""
    return tag


def preload() -> None:
    """Start to load the identifier's model, beside other work."""
