"""The check of the kind `addition`: an LLM's chatter, gained sentences, and a translation far too long."""

from cemt.checks.chatter.search import find_chatter
from cemt.checks.findings import Finding, shortened
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.repetition import find_loops
from cemt.checks.text.gaps import find_gap
from cemt.checks.text.lengths import Lengths, lengths_of
from cemt.checks.text.screening import has_variants, offset_after, severity_of, trimmed

# Thresholds for a hint and for a critical finding: how long the translation is, in standard deviations.
# People explain and spell out more often than they leave out, so these are higher than those of `omission`.
_LONG = 4.0, 7.5
_WITH_GAP = 2.0, 4.0  # if it also has more sentences, and one of them has no match
_GAIN = 5.0, 10.0  # of that gap, in log likelihood
_MIN_ADDED = 20  # letters


def _length_finding(lengths: Lengths, row: int, text: str) -> Finding | None:
    """Return the finding for a translation that is too long for its source, or None."""
    excess = lengths.deviations[row]
    severity = severity_of(excess, _LONG)
    gap = None
    if lengths.extra_sentences[row] > 0:
        gap = find_gap(lengths.target, row, lengths.source, lengths.source_of[row], lengths.spread)
    if gap and gap.length > _MIN_ADDED:
        severity = max(severity, min(severity_of(excess, _WITH_GAP), severity_of(gap.gain, _GAIN)))
    if not severity:
        return None
    if gap:
        added = trimmed(text, gap.start, gap.end)
        message = f"The source seems to have nothing for “{shortened(text[slice(*added)])}”."
        return Finding("addition", severity == 2, message, *added, gap.other, gap.other)
    ratio = 1 + lengths.surplus[row] / lengths.expected[row]
    message = f"The translation is about {ratio:.1f} times the usual length for its source."
    return Finding("addition", severity == 2, message, *trimmed(text, offset_after(text, 1 / ratio)))


@builtin
def addition(pairs: Pairs) -> RowFindings:
    """Find an LLM's chatter, added sentences, and translations that are far too long.

    Chatter has its exact span. Other spans are guesses: the sentences with no match in length, or the end.
    """
    chatter = find_chatter(pairs)
    lengths = lengths_of(pairs)
    yield from ((row, finding) for row, findings in chatter.items() for finding in findings)
    is_long = (lengths.surplus > _MIN_ADDED) & (lengths.expected > 0) & ~has_variants(pairs)
    has_more_sentences = (lengths.extra_sentences > 0) & (lengths.deviations > _WITH_GAP[0])
    for row, _, text in pairs.each(is_long & (has_more_sentences | (lengths.deviations > _LONG[0]))):
        reported = [*chatter.get(row, ()), *filter(None, [find_loops(pairs).get(row)])]
        finding = None if any(other.critical for other in reported) else _length_finding(lengths, row, text)
        if finding and (finding.critical or not reported):
            yield row, finding
