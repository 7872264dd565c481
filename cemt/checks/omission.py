"""The check of the kind `omission`: lost sentences or lines, and a translation that is far too short."""

import re

from cemt.checks.chatter.search import find_refusals
from cemt.checks.empty import is_empty
from cemt.checks.findings import Finding, shortened
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.text.gaps import find_gap
from cemt.checks.text.lengths import Lengths, deviation, lengths_of
from cemt.checks.text.screening import has_variants, matching, offset_after, severity_of, trimmed

# Thresholds for a hint and for a critical finding: how short the translation is, in standard deviations.
_SHORT = 2.8, 4.2
_BROKEN_OFF = 1.6, 2.3  # if it also stops in mid-sentence
_WITH_GAP = 1.0, 1.5  # if it also has fewer sentences, and one of the source's has no match
_GAIN = 3.0, 5.0  # of that gap, in log likelihood
_MIN_LOST = 12  # letters
_LONGEST_ABBREVIATED = 25  # letters. A smaller loss may be an abbreviation, so it is at most a hint.

_ENDS_SENTENCE = r"""(?:[^.…] ?\.|[!?。！？।؟۔])(?:[\s"'”“’»«)」』）]|&quot;)*$"""
# Thai and Lao have no full stop.
_ENDS_OPEN = r"[^\pP\pS\s\pZ\pC\p{Thai}\p{Lao}]\s*$|[,，、،]\s*$"
# What a translator of speech may drop: hesitations, and words that are said again at once.
_FILLER = r"(?i)\b(?:u[hm]+|erm?|ähm?|euh|ehm|you know|i mean|like|well|yeah)(?= ?,)|\b(\w{1,20})(?=,? \1\b)"


def _shortness(lengths: Lengths, row: int, source: str) -> float:
    """Return how short a translation is, in standard deviations. Frequent fillers do not count."""
    sizes = [len(match[0]) for match in re.finditer(_FILLER, source)]
    fillers = sum(sizes) if len(sizes) >= 3 else 0
    length = lengths.expected[row] + lengths.surplus[row]
    return -float(deviation(max(lengths.expected[row] - fillers, length), length, lengths.spread))


def _length_finding(lengths: Lengths, row: int, source: str, text: str, breaks_off: bool) -> Finding | None:
    """Return the finding for a translation that is too short for its source, or None."""
    shortness = _shortness(lengths, row, source)
    end = len(text.rstrip())
    share = 1 + lengths.surplus[row] / lengths.expected[row]
    severity = severity_of(shortness, _BROKEN_OFF if breaks_off else _SHORT)
    if not breaks_off and -lengths.surplus[row] < _LONGEST_ABBREVIATED:
        severity = min(severity, 1)
    gap = None
    if lengths.extra_sentences[row] < 0:
        gap = find_gap(lengths.source, lengths.source_of[row], lengths.target, row, lengths.spread)
    if gap and gap.length > _MIN_LOST:
        severity = max(severity, min(severity_of(shortness, _WITH_GAP), severity_of(gap.gain, _GAIN)))
    if not severity:
        return None
    if gap and not breaks_off:
        lost = trimmed(source, gap.start, gap.end)
        offset = min(gap.other, end)
        message = f"The translation seems to leave out “{shortened(source[slice(*lost)])}”."
        return Finding("omission", severity == 2, message, offset, offset, *lost)
    what = "breaks off at" if breaks_off else "has only"
    message = (
        f"The translation {what} about {round(share * 20) * 5 or 1}% of the usual length for its source."
    )
    return Finding(
        "omission", severity == 2, message, end, end, *trimmed(source, offset_after(source, share))
    )


@builtin
def omission(pairs: Pairs) -> RowFindings:
    """Find translations that lack sentences, break off, or are far too short.

    The source span is a guess: the sentences that have no match in length, or else the source's end.
    """
    lengths, to_measure = lengths_of(pairs), ~is_empty(pairs)
    if pairs.cut_off is not None:
        for row, _, text in pairs.each(pairs.cut_off & to_measure):
            end = len(text.rstrip())
            yield (
                row,
                Finding(
                    "omission", True, "The translation was cut off at the system's limit on length.", end, end
                ),
            )
        to_measure &= ~pairs.cut_off
    is_short = (lengths.surplus < -_MIN_LOST) & to_measure & ~has_variants(pairs)
    breaks_off = matching(pairs.target, is_short & (lengths.deviations < -_BROKEN_OFF[0]), _ENDS_OPEN)
    breaks_off = matching(pairs.source, breaks_off, _ENDS_SENTENCE)
    has_fewer_sentences = (lengths.extra_sentences < 0) & (lengths.deviations < -_WITH_GAP[0])
    for row, source, text in pairs.each(
        is_short & (breaks_off | has_fewer_sentences | (lengths.deviations < -_SHORT[0]))
    ):
        if row not in find_refusals(pairs) and (
            finding := _length_finding(lengths, row, source, text, breaks_off[row])
        ):
            yield row, finding
