"""Laying out Arabic, Hebrew and other right-to-left text that has tags and placeholders in it."""

import re

import regex

# What reads from left to right, and as one piece, in any text. JavaScript uses the pattern too.
CODE = (
    r"</?[A-Za-z0-9][^<>]{0,500}>|&#?[A-Za-z0-9]+;|https?://[!-~]*[A-Za-z0-9/]|[$%]?\{\{?[ -z]{0,80}\}\}?"
    r"|%(?:[0-9]+\$|\([A-Za-z0-9_]+\))?[-#0+]?[0-9]*(?:\.[0-9]+)?l{0,2}[A-Za-z@]|%[0-9]+|\$[A-Za-z0-9_]+"
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_WORD = regex.compile(r"[\p{L}\p{M}]+")


def direction(text: str | None) -> str:
    """Return `rtl` if a third of a text's words are written that way, and else `ltr`.

    HTML's `auto` goes by the first letter, which may be a tag's or a brand's.
    """
    if not text or not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = _WORD.findall(re.sub(CODE, " ", text))
    return (
        "rtl" if 3 * sum(bool(_RIGHT_TO_LEFT.match(word)) for word in words) >= max(len(words), 1) else "ltr"
    )


def code_runs(text: str) -> list[tuple[int, int, bool]]:
    """Cut a right-to-left text into runs, each with its start, its end and whether it is code."""
    spans = [match.span() for match in re.finditer(CODE, text)] if direction(text) == "rtl" else []
    cuts = [0, *(offset for span in spans for offset in span), len(text)]
    return [(cuts[index], cuts[index + 1], index % 2 == 1) for index in range(len(cuts) - 1)]
