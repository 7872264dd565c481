"""How a corpus uses its words, so that a planted word can fit its place."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import regex

# Two characters of Chinese count as one word.
WORD = regex.compile(r"\p{Han}{1,2}|[[\p{L}\p{M}]--\p{Han}]+", regex.V1)
_FUNCTION_WORDS = 60  # So many of the commonest words are taken to carry no content,
_RARE = 1 / 800  # unless they are a smaller share of the text than this.


class WordUsage:
    """Statistics of some texts in one language. Each is computed when it is first asked for."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each word occurs, in lower case."""
        return Counter(word for text in self.texts for word in WORD.findall(text.lower()))

    @cached_property
    def _function_words(self) -> set[str]:
        least = max(_RARE * self.counts.total(), 10)
        return {word for word, count in self.counts.most_common(_FUNCTION_WORDS) if count >= least}

    def content_words(self, text: str) -> list[regex.Match]:
        """Return the words of a text that are neither short nor very common."""
        return [
            word
            for word in WORD.finditer(text)
            if len(word[0].encode()) >= 4 and word[0].lower() not in self._function_words
        ]

    @cached_property
    def _words_by_context(self) -> dict[tuple, list[str]]:
        words = defaultdict(set)
        for text in self.texts:
            for word in self.content_words(text):
                for context in _contexts(word):
                    words[context].add(word[0])
        return {context: sorted(found) for context, found in words.items()}

    def substitutes(self, word: regex.Match) -> list[str]:
        """Return unrelated words that occur where this one does: between its neighbours, if several do."""
        for context in _contexts(word):
            others = self._words_by_context.get(context, [])
            if len(others) >= 3:
                return [other for other in others if other[:3].lower() != word[0][:3].lower()]
        return []


def _contexts(word: regex.Match) -> Iterator[tuple]:
    """Yield descriptions of a word's place, the most exact first. Its ending hints at its part of speech."""
    before = "".join(word.string[: word.start()].lower().split()[-1:])
    after = "".join(word.string[word.end() :].lower().split()[:1])
    shape = word[0][0].isupper(), word[0][-2:] if len(word[0]) > 2 else ""
    yield before, after, *shape
    yield before, *shape
    yield shape
