"""Finding an LLM's preamble before a translation, and its notes after it.

Each first and last stretch of the translation gets points for what sets it apart from the source: its words,
a separate line or a colon, English amid another language, and a length that fits better without it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cemt.checks.chatter.cues import CUES, ENGLISH, compiled
from cemt.checks.pairs import Pairs
from cemt.checks.text.characters import tables
from cemt.checks.text.gaps import Gap, find_gap
from cemt.checks.text.lengths import deviation, lengths_of
from cemt.checks.text.screening import Span, trimmed
from cemt.corpus.languages import primary
from cemt.ops.caching import cached_attribute

COLON = r"：|:(?:[^\d/()]|$)"
CRITICAL_POINTS = 3  # points for a critical finding; one fewer makes a hint
SHORT = 120  # characters

_CUT = (
    r"(?:：|:(?![\d/()]))[*_]*\s*|\n\s*|[.!?।][\"”»)]?\s+|[。！？][”」）]?\s*|(?=[(（\[])| [-–—] "
    r"| (?=(?:Note|Please note|Let me|I hope|Hope|Would you|Is there)\b)"
)
_FIRST_CUTS, _LAST_CUTS = 6, 12  # how many cuts near each end are tried
_LONGEST_PREAMBLE = 400  # characters


class Aside(NamedTuple):
    """A stretch at the start or the end of a translation that may be chatter."""

    points: int
    gain: float  # in log likelihood of the translation's length, from leaving it out
    start: int
    end: int
    is_preamble: bool


def _lines(text: str) -> int:
    return sum(any(map(str.isalnum, line)) for line in text.split("\n"))


def _colons(text: str) -> int:
    return len(re.findall(COLON, text))


def _brackets(text: str) -> int:
    return sum(map(text.count, "(（["))


def _english_words(text: str) -> int:
    return len({word.lower() for word in compiled(ENGLISH).findall(text)})


class _AsideScorer:
    """Scores the possible asides of one pair.

    `start` and `end` bound the part of the text that is still taken for the translation itself.
    """

    def __init__(self, pairs: Pairs, row: int, source: str, text: str) -> None:
        self.source, self.text = source, text
        self.start, self.end = trimmed(text)
        self.lengths = lengths_of(pairs)
        self.row = row
        self.language = primary(pairs.target.language)
        weights = tables().weights.take(np.frombuffer(text.encode("utf-32-le"), np.int32), mode="clip")
        self.length_before = np.append(0, weights.cumsum() / self.lengths.wordiness)

    def counterpart(self, part: str, is_preamble: bool) -> str:
        """Return the start or the end of the source, where a part would have its original."""
        reach = 2 * len(part) + 20
        return self.source[:reach] if is_preamble else self.source[-reach:]

    def is_foreign(self, part: str, rest: str) -> bool:
        """Return whether a part is English that is neither the translation's language nor the source's."""
        max_english = 1 + len(rest) // 200 if self.language else -(len(rest) < 30)
        if self.language == "en" or _english_words(part) < 2 or _english_words(rest) > max_english:
            return False
        words, source_words = re.findall("[a-z]+", part.lower()), re.findall("[a-z]+", self.source.lower())
        is_prose = sum(word[0].islower() for word in re.findall("[A-Za-z]+", part)) > len(words) / 2
        return is_prose and len(set(pairwise(words)) & set(pairwise(source_words))) < (len(words) - 1) / 2

    def wording(self, part: str, rest: str, is_preamble: bool) -> int:
        """Return a part's points for cues and for English. Common cues count only in a short part."""
        points = sum(
            cue.points
            for cue in CUES
            if (cue.points > 1 or len(part) <= SHORT)
            and compiled(cue.pattern).search(part, 0, _LONGEST_PREAMBLE)
            and not compiled(cue.pattern, cue.in_source).search(self.counterpart(part, is_preamble))
        )
        return min(points, 2) + 2 * self.is_foreign(part, rest)

    def deviation(self, span: Span) -> float:
        """Return how much longer a span is than the source, in standard deviations."""
        length = self.length_before[span[1]] - self.length_before[span[0]]
        return float(deviation(self.lengths.expected[self.row], length, self.lengths.spread))

    def adds_colon(self, part: str, is_preamble: bool) -> bool:
        """Return whether the source has no colon for the part's: none near that end, or fewer in all."""
        near = self.counterpart(part, is_preamble)
        return not _colons(near) or _colons(self.text[self.start : self.end]) > _colons(self.source)

    def adds_sentence(self, span: Span, gain: float) -> bool:
        """Return whether a span seems to be a sentence more than the source has."""
        if self.lengths.extra_sentences[self.row] > 0 and gain > -0.3:
            return True
        return self.gap is not None and abs(self.gap.start - span[0]) + abs(self.gap.end - span[1]) < 6

    @cached_attribute
    def gap(self) -> Gap | None:
        """The sentences of the translation that the source seems to lack, if there are any."""
        lengths = self.lengths
        return find_gap(lengths.target, self.row, lengths.source, lengths.source_of[self.row], lengths.spread)

    def breaks_at(self, cut: int, rest: str) -> int:
        """Return 1 for a line break before a cut that the source lacks, 2 for a blank line, or else 0."""
        before = self.text[self.start : cut]
        breaks = before.count("\n", len(before.rstrip()))
        if not breaks or not _lines(self.text[self.start : self.end]) > _lines(self.source) <= _lines(rest):
            return 0
        return 1 + (breaks > 1 and "\n\n" not in self.source)

    def aside_at(self, cut: int, edge: Span, is_preamble: bool) -> Aside | None:
        """Score the text before or after a cut as an aside. `edge` is its piece next to the cut."""
        first = self.start, cut
        last = cut, self.end
        span, rest_span = (first, last) if is_preamble else (last, first)
        part, rest = self.text[slice(*span)], self.text[slice(*rest_span)]
        mark = self.text[self.start : cut].rstrip().rstrip("*_")[-1:]
        has_colon = mark in (":", "：")
        if (has_colon and not is_preamble) or any(
            self.length_before[a] == self.length_before[b] for a, b in (span, rest_span)
        ):
            return None
        breaks = self.breaks_at(cut, rest)
        if not breaks and self.wording(self.text[slice(*edge)], rest, is_preamble) < 1 + (len(part) > SHORT):
            return None
        wording = self.wording(part if is_preamble else part.partition("\n")[0], rest, is_preamble)
        is_bracketed = part[0] in "(（[" and part.rstrip(" .。")[-1] in ")）]"
        gain = (self.deviation((self.start, self.end)) ** 2 - self.deviation(rest_span) ** 2) / 2
        is_needed = gain < -2 and self.deviation(rest_span) < -2.5
        if is_needed or (wording < 2 and not (breaks or has_colon or is_bracketed)):
            return None
        # A preamble of several lines is taken a line at a time, lest it swallow the translation.
        points = wording + breaks + (gain > 4) - 2 * (is_preamble and _lines(part) > 1)
        if (has_colon if is_preamble else _colons(part[:40])) and self.adds_colon(part, is_preamble):
            points += 1 + (is_preamble and breaks > 0)
        if is_bracketed:
            points += _brackets(self.text) > _brackets(self.source)
        else:
            points += self.adds_sentence(span, gain) or (
                is_preamble and mark in "-–—" and mark not in self.source
            )
        return Aside(int(points), gain, *span, is_preamble)

    def candidates(self) -> Iterator[Aside | None]:
        """Yield a possible preamble for each cut near the start, and a note for each near the end."""
        cuts = [match.end() for match in re.compile(_CUT).finditer(self.text, self.start, self.end)]
        cuts = sorted({self.start, *cuts, self.end})
        lines = {cut for before, cut in pairwise(cuts) if "\n" in self.text[before:cut]}
        first_extra = sorted(lines)[_lines(self.source) - 1 :][:2]
        for i, cut in enumerate(cuts[1:-1], 1):
            opens = self.text[cut] in "(（[" and cut not in lines
            if i <= _FIRST_CUTS and cut - self.start <= _LONGEST_PREAMBLE and not opens:
                yield self.aside_at(cut, (cuts[i - 1], cut), True)
            if i >= len(cuts) - _LAST_CUTS or cut in first_extra:
                yield self.aside_at(cut, (cut, cuts[i + 1]), False)


def find_asides(pairs: Pairs, row: int, source: str, text: str) -> list[Aside]:
    """Return at most one preamble and one note, from a translation's prose."""
    scorer = _AsideScorer(pairs, row, source, text)
    asides: dict[bool, Aside] = {}
    for _ in range(4):
        best = max(filter(None, scorer.candidates()), default=None)
        if best is None or best.points < CRITICAL_POINTS - (not asides and best.gain > 1):
            break
        if best.is_preamble:
            scorer.start = best.end
        else:
            scorer.end = best.start
        start, end = trimmed(text, *((0, best.end) if best.is_preamble else (best.start, len(text))))
        asides[best.is_preamble] = asides.get(best.is_preamble, best)._replace(start=start, end=end)
    return sorted(asides.values(), key=lambda aside: aside.start)
