"""Finding what an LLM writes beside a translation, or in place of one."""

import re
from collections import defaultdict

import numpy as np
import pyarrow.compute as pc

from cemt.checks.chatter import cues
from cemt.checks.chatter.asides import COLON, CRITICAL_POINTS, SHORT, find_asides
from cemt.checks.chatter.cues import compiled
from cemt.checks.empty import is_empty
from cemt.checks.findings import Finding, shortened
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings
from cemt.checks.text.lengths import lengths_of
from cemt.checks.text.screening import Span, has_variants, matching, trimmed
from cemt.corpus.languages import primary
from cemt.ops.caching import cached_on_argument

_REASONING = r"(?s)\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|.*?</think>"
# The languages in which the cues recognise an apology in the source.
_KNOWN = {"en", "de", "fr", "es", "pt", "it", "cs", "pl", "ru", "uk", "hi", "zh", "ja", "ko"}
_OPENING = 160  # characters at the start of a text in which a refusal is looked for
_MAX_TOKENS = 3


def _finding(what: str, text: str, span: Span, critical: bool = True) -> Finding:
    return Finding("addition", critical, f"{what}: “{shortened(text[slice(*span)])}”.", *span)


def _tokens(source: str, text: str) -> list[Span]:
    """Return the spans of the reasoning, chat tokens and code fences that the source does not have."""
    if compiled(cues.TOKEN).search(source) or "&lt;" in source:
        return []
    reasoning = re.match(_REASONING, text)
    spans = [trimmed(text, *reasoning.span())] if reasoning else []
    for token in compiled(cues.TOKEN).finditer(text, reasoning.end() if reasoning else 0):
        if spans and not text[spans[-1][1] : token.start()].strip():
            spans[-1] = spans[-1][0], token.end()
        else:
            spans.append(token.span())
    return spans[:_MAX_TOKENS]


def _leaks(pairs: Pairs) -> RowFindings:
    for row, source, text in pairs.each(pairs.target.has(f"(?i){cues.TOKEN}")):
        for span in _tokens(source, text):
            yield row, _finding("This is a model's own markup or reasoning", text, span)


def _refusal(pairs: Pairs, row: int, source: str, text: str) -> Finding | None:
    """Return a finding if a translation opens with a refusal that the source does not account for."""

    def says(*patterns: str) -> bool:
        return bool(compiled(*patterns).search(text, 0, _OPENING))

    def source_says(*patterns: str) -> bool:
        return bool(compiled(*patterns).search(source))

    declines = says(cues.INABILITY) and says(cues.FIRST_PERSON)
    is_curt = len(text) < 50 and says(cues.TASK)
    if says(cues.MACHINE):
        is_obvious = True
        explained = source_says(cues.MACHINE, cues.MACHINE_IN_SOURCE, cues.TRANSLATION)
    elif declines and says(cues.TRANSLATION):
        is_obvious = True
        explained = source_says(cues.TRANSLATION, "[译譯訳]")
    elif declines and says(cues.TASK) + says(cues.APOLOGY) + says(cues.REQUEST) >= 2 - is_curt:
        is_obvious = says(cues.APOLOGY) and says(cues.REQUEST)
        explained = source_says(cues.APOLOGY, cues.INABILITY, cues.TASK_IN_SOURCE)
    else:
        return None
    misfit = abs(lengths_of(pairs).deviations[row])
    is_english = says(r"\bI(?:\W+a?m\b| can| do| won| will| apolog)|\bas an ai\b|\bplease\b")
    is_foreign = is_english and primary(pairs.target.language) not in ("en", None)
    if text[:20] in source or (explained and not is_foreign and misfit < 5):
        return None
    is_known = primary(pairs.source.language) in _KNOWN and says(cues.APOLOGY)
    critical = bool(is_obvious or is_foreign or is_known or misfit > 3)
    return _finding(
        "This is a refusal, not a translation", pairs.target.strings[row], trimmed(text), critical
    )


@cached_on_argument
def find_refusals(pairs: Pairs) -> dict[int, Finding]:
    """Return by row the finding of each translation that is a refusal."""
    mask = pairs.target.has(f"(?i){cues.MACHINE}|{cues.INABILITY}", prose=True)
    mask = matching(pairs.target, mask, f"(?i){cues.MACHINE}|{cues.TASK}|{cues.REQUEST}|{cues.TRANSLATION}")
    by_row = {row: _refusal(pairs, row, source, text) for row, source, text in pairs.each(mask, prose=True)}
    return {row: finding for row, finding in by_row.items() if finding}


def _echo(source: str, text: str, length: float) -> Span | None:
    """Return the span of a source of several words that is repeated in full beside its translation."""
    start = text.find(source)
    if start < 0:
        return None
    end = start + len(source)
    before, after = text[:start], text[end:]
    is_apart = "\n" in before[-12:] + after[:3] or after.lstrip().startswith(("->", "=>", "→"))
    is_sentence = length > 30 or (source[-1] in ".!?。！？" and length > 12)
    if source in after or not (is_apart or is_sentence):
        return None
    if len(before) > len(after):
        return start, end
    label = re.match(r"\s*(?:[-=]>|→|[^\n:：]{1,20}[:：](?<!\d:))?", after)
    return trimmed(text, 0, end + (label.end() if label and (before or ">" in label[0]) else 0))


def _echoes(pairs: Pairs) -> RowFindings:
    lengths = lengths_of(pairs)
    for row, source, text in pairs.each((lengths.expected >= 10) & (lengths.surplus > lengths.expected / 2)):
        if span := _echo(source.strip(), text, lengths.expected[row]):
            yield row, _finding("The source is repeated beside its translation", text, span)


def _asides(pairs: Pairs) -> RowFindings:
    """Yield findings for preambles and notes. Only translations with a cue or an extra line are read."""
    lengths = lengths_of(pairs)
    target = pairs.target
    has_colon = target.has(COLON)
    is_longer = (lengths.extra_sentences > 0) | (lengths.deviations > 2.8)
    is_set_apart = is_longer | has_colon | target.has(r"[)）\]][\s.。]*$|^[^.]* [-–—] ")
    rare, common = ([cue.pattern for cue in cues.CUES if cue.points == points] for points in (2, 1))
    if primary(target.language) not in ("en", None):
        rare.append(f"{cues.ENGLISH}.*{cues.ENGLISH}")
    mask = matching(target, is_set_apart, "(?i)" + "|".join(rare))
    has_lead_in = matching(target, has_colon, rf"^[^:：]{{0,{SHORT}}}[:：]")
    mask |= matching(target, has_lead_in, f"(?i)^[^:：]*(?:{'|'.join(common)})")
    lines = [
        np.asarray(pc.count_substring(side.texts, "\n"))[side.text_of] for side in (pairs.source, target)
    ]
    for row, source, text in pairs.each(mask | (lines[1] > lines[0]), prose=True):
        for aside in find_asides(pairs, row, source, text):
            what = f"The source has nothing like this {'preamble' if aside.is_preamble else 'note'}"
            yield (
                row,
                _finding(
                    what, target.strings[row], (aside.start, aside.end), aside.points >= CRITICAL_POINTS
                ),
            )


@cached_on_argument
def find_chatter(pairs: Pairs) -> dict[int, list[Finding]]:
    """Return by row the findings of each translation that has chatter.

    A translation's findings all come from one rule: leaked tokens, else a refusal, an echo, or asides.
    """
    is_skipped = pairs.source.blank | is_empty(pairs)
    chatter: dict[int, list[Finding]] = {}
    for findings in _asides(pairs), _echoes(pairs), find_refusals(pairs).items(), _leaks(pairs):
        by_row = defaultdict(list)
        for row, finding in findings:
            by_row[row].append(finding)
        chatter |= by_row
    for row, _, text in pairs.each(has_variants(pairs)):  # Among the variants, lengths mean nothing.
        start, end = text.find("{"), text.rfind("}")
        chatter[row] = [found for found in chatter.get(row, ()) if found.end <= start or found.start > end]
    return {row: findings for row, findings in chatter.items() if findings and not is_skipped[row]}


def chatter_spans(pairs: Pairs, row: int) -> list[Span]:
    """Return the spans that are surely chatter, so that other checks need not report them again."""
    findings = () if row in find_refusals(pairs) else find_chatter(pairs).get(row, ())
    return [(finding.start, finding.end) for finding in findings if finding.critical]


def is_in_chatter(pairs: Pairs, row: int, finding: Finding) -> bool:
    """Return whether all the words of another check's finding are chatter."""
    return any(start <= finding.start < finding.end <= end for start, end in chatter_spans(pairs, row))
