"""The check of the kind `markup`: tags, placeholders, ICU messages, entities, URLs and e-mail addresses."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pyarrow.compute as pc

from cemt.checks.chatter.search import is_in_chatter
from cemt.checks.findings import Finding
from cemt.checks.inline.arguments import compare_placeholders
from cemt.checks.inline.entities import compare_entities
from cemt.checks.inline.icu import broken_syntax, compare_choices
from cemt.checks.inline.links import compare_links
from cemt.checks.inline.pieces import MAX_FINDINGS, Piece, Texts, looks_tokenised
from cemt.checks.inline.prose import INLINE_MARK, Inline, find_inline, unescaped, without_escapes
from cemt.checks.inline.tags import compare_tags
from cemt.checks.pairs import Pairs, Side
from cemt.checks.registry import RowFindings, builtin
from cemt.corpus.languages import primary

_ENTITY_MARK = r"[&＆](?:[#A-Za-z\x{c0}-\x{10ffff}]|\s(?:#\s?)?[\w.-]+\s?[;；])|(?:amp|quot|apos|nbsp);"
_LOWER_CASE = str.maketrans(ascii_uppercase, ascii_lowercase)  # `str.lower` can change a text's length.
_MAX_CANDIDATES = 50  # findings of a pair, before those that overlap are merged


@builtin
def markup(pairs: Pairs) -> RowFindings:
    """Find markup that the translation has lost, added, changed or broken."""
    suspects = _has_markup(pairs.source) | _has_markup(pairs.target)
    if suspects.any():
        languages = primary(pairs.source.language), primary(pairs.target.language)
        for row, source, target in pairs.each(suspects & ~pairs.source.blank & ~pairs.target.blank):
            if source != target:
                for finding in _distinct(_findings(source, target, *languages)):
                    if not is_in_chatter(pairs, row, finding):
                        yield row, finding


def _has_markup(side: Side) -> np.ndarray:
    marked = pc.match_substring_regex(without_escapes(side.texts), f"{INLINE_MARK}|{_ENTITY_MARK}")
    return np.asarray(marked)[side.text_of]


def _findings(
    source: str, target: str, source_language: str | None, target_language: str | None
) -> Iterator[Finding]:
    """Yield one pair's findings. Texts are compared unescaped, and spans are mapped back to the originals."""
    source_tokenised, target_tokenised = looks_tokenised(source), looks_tokenised(target)
    if (source_tokenised and source.islower()) or (
        target_tokenised and not source_tokenised and target.islower()
    ):
        source, target = source.translate(_LOWER_CASE), target.translate(_LOWER_CASE)
    texts = Texts(source, target, source_language, target_language, target_tokenised and not source_tokenised)
    plain_source, source_offsets = unescaped(source)
    plain_target, target_offsets = unescaped(target)
    for finding in _compare(texts._replace(source=plain_source, target=plain_target)):
        yield replace(
            finding,
            start=target_offsets[finding.start],
            end=target_offsets[finding.end],
            source_start=source_offsets[finding.source_start],
            source_end=source_offsets[finding.source_end],
        )
    if "&" in source or "&" in target:
        yield from compare_entities(texts)


_find_in_source = lru_cache(maxsize=8)(find_inline)  # The hypotheses of a list share their source.


def _compare(texts: Texts) -> Iterator[Finding]:
    """Yield the findings for a pair's ICU choices, tags, placeholders and links."""
    source = _find_in_source(texts.source)
    target = find_inline(texts.target)
    branched = bool(source.choices or target.choices)
    if branched:
        if broken := broken_syntax(source.choices, target.choices, texts):
            yield broken
            return
        yield from compare_choices(source.choices, target.choices)
    if _differ(source.tags, target.tags):
        yield from compare_tags(source.tags, target.tags, texts, branched)
    source_arguments, target_arguments = _arguments(source, target), _arguments(target, source)
    if _differ(source_arguments, target_arguments):
        yield from compare_placeholders(source_arguments, target_arguments, texts, branched)
    if _differ(source.links, target.links):
        yield from compare_links(source.links, target.links, texts)


def _differ(source: list[Piece], target: list[Piece]) -> bool:
    return [piece.text for piece in source] != [piece.text for piece in target]


def _arguments(inline: Inline, other: Inline) -> list[Piece]:
    """Return a text's placeholders, counting each ICU choice as the placeholder of its argument.

    A language may need no choice where another does, so one that does not show its number may be dropped.
    """
    heads = [
        choice.head._replace(
            key=f"{{{choice.head.name}}}",
            sure=bool(other.choices) or any("#" in branch.text for branch in choice.branches),
        )
        for choice in inline.choices
    ]
    return heads + inline.placeholders


def _overlap(one: Finding, other: Finding) -> bool:
    in_translation = max(one.start, other.start) < min(one.end, other.end)
    in_source = max(one.source_start, other.source_start) < min(one.source_end, other.source_end)
    return in_translation or in_source


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Return the first few findings, critical ones first, without those that overlap an earlier one."""
    distinct: list[Finding] = []
    for finding in sorted(islice(findings, _MAX_CANDIDATES), key=lambda finding: not finding.critical):
        if not any(_overlap(finding, earlier) for earlier in distinct):
            distinct.append(finding)
    return distinct[:MAX_FINDINGS]
