"""Finding an LLM's preamble before a translation, and its notes after it.

Each first and last stretch of the translation gets points for what sets it apart from the source: its words,
a line or colon of its own, English amid another language, and a length that fits better without it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cemt.checks.chatter.cues import CUES, ENGLISH, compiled
from cemt.checks.languages import primary
from cemt.checks.pairs import Pairs
from cemt.checks.text.characters import tables
from cemt.checks.text.gaps import Gap, find_gap
from cemt.checks.text.lengths import deviation, lengths_of
from cemt.checks.text.screening import Span, trimmed
from cemt.ops.caching import lazy

COLON = r"：|:(?:[^\d/()]|$)"
SURE = 3  # points for a critical finding; one fewer makes a hint
SHORT = 120  # characters

_CUT = (
    r"(?:：|:(?![\d/()]))[*_]*\s*|\n\s*|[.!?।][\"”»)]?\s+|[。！？][”」）]?\s*|(?=[(（\[])| [-–—] "
    r"| (?=(?:Note|Please note|Let me|I hope|Hope|Would you|Is there)\b)"
)
_FIRST_CUTS, _LAST_CUTS = 6, 12  # how many places near each end are tried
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


class _Reader:
    """One pair's prose. `start` and `end` bound what is still taken for the translation itself."""

    def __init__(self, pairs: Pairs, row: int, source: str, text: str) -> None:
        self.source, self.text, (self.start, self.end) = source, text, trimmed(text)
        self.lengths, self.row = lengths_of(pairs), row
        self.language = primary(pairs.target.language)
        weights = tables().weights.take(np.frombuffer(text.encode("utf-32-le"), np.int32), mode="clip")
        self.before = np.append(0, weights.cumsum() / self.lengths.wordiness)

    def counterpart(self, part: str, is_preamble: bool) -> str:
        """The end of the source in which a part would have its original."""
        reach = 2 * len(part) + 20
        return self.source[:reach] if is_preamble else self.source[-reach:]

    def is_foreign(self, part: str, rest: str) -> bool:
        """Whether a part is in English that is neither the translation's language nor from the source."""
        most = 1 + len(rest) // 200 if self.language else -(len(rest) < 30)
        if self.language == "en" or _english_words(part) < 2 or _english_words(rest) > most:
            return False
        words, known = re.findall("[a-z]+", part.lower()), re.findall("[a-z]+", self.source.lower())
        is_prose = sum(word[0].islower() for word in re.findall("[A-Za-z]+", part)) > len(words) / 2
        return is_prose and len(set(pairwise(words)) & set(pairwise(known))) < (len(words) - 1) / 2

    def wording(self, part: str, rest: str, is_preamble: bool) -> int:
        """Points for cues and for English. Common cues count only in a short part."""
        points = sum(
            cue.points
            for cue in CUES
            if (cue.points > 1 or len(part) <= SHORT)
            and compiled(cue.pattern).search(part, 0, _LONGEST_PREAMBLE)
            and not compiled(cue.pattern, cue.in_source).search(self.counterpart(part, is_preamble))
        )
        return min(points, 2) + 2 * self.is_foreign(part, rest)

    def deviation(self, span: Span) -> float:
        length = self.before[span[1]] - self.before[span[0]]
        return float(deviation(self.lengths.expected[self.row], length, self.lengths.spread))

    def adds_colon(self, part: str, is_preamble: bool) -> bool:
        """Whether the source has no colon for the part's: none near that end, or fewer in all."""
        near = self.counterpart(part, is_preamble)
        return not _colons(near) or _colons(self.text[self.start : self.end]) > _colons(self.source)

    def adds_sentence(self, span: Span, gain: float) -> bool:
        """Whether a span seems to be a sentence more than the source has."""
        if self.lengths.extra_sentences[self.row] > 0 and gain > -0.3:
            return True
        return self.gap is not None and abs(self.gap.start - span[0]) + abs(self.gap.end - span[1]) < 6

    @lazy
    def gap(self) -> Gap | None:
        lengths = self.lengths
        return find_gap(lengths.target, self.row, lengths.source, lengths.source_of[self.row], lengths.spread)

    def breaks_at(self, cut: int, rest: str) -> int:
        """1 for a line break before a cut that the source does not have, 2 for a blank line, or else 0."""
        before = self.text[self.start : cut]
        breaks = before.count("\n", len(before.rstrip()))
        if not breaks or not _lines(self.text[self.start : self.end]) > _lines(self.source) <= _lines(rest):
            return 0
        return 1 + (breaks > 1 and "\n\n" not in self.source)

    def judged(self, cut: int, edge: Span, is_preamble: bool) -> Aside | None:
        """The stretch on one side of a cut. `edge` is its piece that touches the cut."""
        first, last = (self.start, cut), (cut, self.end)
        span, kept = (first, last) if is_preamble else (last, first)
        part, rest = self.text[slice(*span)], self.text[slice(*kept)]
        mark = self.text[self.start : cut].rstrip().rstrip("*_")[-1:]
        has_colon = mark in (":", "：")
        if (has_colon and not is_preamble) or any(self.before[a] == self.before[b] for a, b in (span, kept)):
            return None
        breaks = self.breaks_at(cut, rest)
        if not breaks and self.wording(self.text[slice(*edge)], rest, is_preamble) < 1 + (len(part) > SHORT):
            return None
        wording = self.wording(part if is_preamble else part.partition("\n")[0], rest, is_preamble)
        is_bracketed = part[0] in "(（[" and part.rstrip(" .。")[-1] in ")）]"
        gain = (self.deviation((self.start, self.end)) ** 2 - self.deviation(kept) ** 2) / 2
        is_needed = gain < -2 and self.deviation(kept) < -2.5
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
        cuts = [found.end() for found in re.compile(_CUT).finditer(self.text, self.start, self.end)]
        cuts = sorted({self.start, *cuts, self.end})
        lines = {cut for before, cut in pairwise(cuts) if "\n" in self.text[before:cut]}
        first_extra = sorted(lines)[_lines(self.source) - 1 :][:2]
        for i, cut in enumerate(cuts[1:-1], 1):
            opens = self.text[cut] in "(（[" and cut not in lines
            if i <= _FIRST_CUTS and cut - self.start <= _LONGEST_PREAMBLE and not opens:
                yield self.judged(cut, (cuts[i - 1], cut), True)
            if i >= len(cuts) - _LAST_CUTS or cut in first_extra:
                yield self.judged(cut, (cut, cuts[i + 1]), False)


def find_asides(pairs: Pairs, row: int, source: str, text: str) -> list[Aside]:
    """At most a preamble and a note, in a translation's prose."""
    reader = _Reader(pairs, row, source, text)
    found: dict[bool, Aside] = {}
    for _ in range(4):
        best = max(filter(None, reader.candidates()), default=None)
        if best is None or best.points < SURE - (not found and best.gain > 1):
            break
        if best.is_preamble:
            reader.start = best.end
        else:
            reader.end = best.start
        start, end = trimmed(text, *((0, best.end) if best.is_preamble else (best.start, len(text))))
        found[best.is_preamble] = found.get(best.is_preamble, best)._replace(start=start, end=end)
    return sorted(found.values(), key=lambda aside: aside.start)
