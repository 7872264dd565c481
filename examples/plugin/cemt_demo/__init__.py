"""An example plug-in. Importing it registers a feature, a format, a measure and a check."""

import re
from collections.abc import Iterator

from cemt.extend import (
    Context,
    Finding,
    Segment,
    family,
    register_check,
    register_format,
    register_word_measure,
)


@family("word", "target", {"vowels": "how many vowels the word has"}, version=1)
def vowels(context: Context) -> dict[str, list[list[int]]]:
    return {"vowels": [[len(re.findall("[aeiou]", word)) for word in words] for words in context.words]}


@register_format("arrows", recognise=lambda first_lines: " => " in first_lines[0])
def read_arrows(lines: Iterator[str]) -> Iterator[dict[str, object]]:
    """Read lines of `source => translation`, with any references after more arrows."""
    for line in lines:
        source, translation, *references = line.split(" => ")
        yield {"source": source, "hypotheses": [translation], "references": references}


@register_word_measure("stem", "a word of a reference has the same first four letters")
def stem(segment: Segment) -> list[bool]:
    stems = {word[:4] for reference in segment.reference_words for word in reference}
    return [word[:4] in stems for word in segment.words]


@register_check(kinds=["term"])
def term(source: str, translation: str) -> Iterator[Finding]:
    """Enforce a glossary of one entry."""
    for match in re.finditer(r"\blorry\b", translation):
        yield Finding("term", True, "Write truck, not lorry.", *match.span())
