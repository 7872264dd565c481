"""Texts in which a rater marked an error as `<v>…</v>`, and moving such a mark to another copy of the text.

In Google's files of 2020 a rater's copy also holds the corrections that the rater typed, so copies differ.
"""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import regex

Span = tuple[int, int]  # start and end, in code points

_MARK = re.compile(r"(</?v>)")
_TOKEN = regex.compile(r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\S", regex.V1)


class MarkedText(NamedTuple):
    """A text without its marks, and the spans that they enclosed."""

    text: str
    spans: list[Span]

    @classmethod
    def parse(cls, marked: str) -> "MarkedText":
        """Take the marks out. One that is never closed runs to the end of the text."""
        text, spans, start = "", [], None
        for part in _MARK.split(marked):
            if part == "<v>":
                start = len(text) if start is None else start
            elif part != "</v>":
                text += part
            elif start is not None:
                spans.append((start, len(text)))
                start = None
        return cls(text, spans if start is None else [*spans, (start, len(text))])

    def spans_in(self, original: str) -> list[Span]:
        """The spans as they lie in another copy of the text. That of words which it lacks is empty."""
        if self.text == original:
            return self.spans
        return [_moved(span, self.text, original) for span in self.spans]


@lru_cache(maxsize=16)  # A rater's copy comes again for each error.
def _corresponding(copy: str, original: str) -> list[tuple[Span, Span]]:
    """For each token of the copy, its span and the span that stands for it in the original."""
    tokens, original_tokens = list(_TOKEN.finditer(copy)), list(_TOKEN.finditer(original))
    matcher = SequenceMatcher(None, [token[0] for token in tokens], [token[0] for token in original_tokens])
    pairs: list[tuple[Span, Span]] = []
    for operation, first, stop, original_first, original_stop in matcher.get_opcodes():
        spans = [token.span() for token in original_tokens[original_first:original_stop]]
        if operation != "equal":
            gap = original_tokens[original_first - 1].end() if original_first else 0
            spans = [(spans[0][0], spans[-1][1]) if spans else (gap, gap)] * (stop - first)
        pairs += zip([token.span() for token in tokens[first:stop]], spans, strict=True)
    return pairs


def _moved(span: Span, copy: str, original: str) -> Span:
    start, end = span
    covered = [
        moved for (first, stop), moved in _corresponding(copy, original) if first < end and start < stop
    ]
    if not covered:
        return 0, 0
    marked = copy[start:end].strip()
    filled = [(first, stop) for first, stop in covered if first < stop] or covered
    start, end = filled[0][0], filled[-1][1]
    # A correction often repeats the words beside it, and then the alignment may have taken the other copy.
    for reach in 0, len(marked) + 1:
        if (position := original.find(marked, max(start - reach, 0), end + reach)) >= 0:
            return position, position + len(marked)
    return start, end
