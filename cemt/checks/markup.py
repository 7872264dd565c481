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
from cemt.checks.inline.pieces import MOST_FINDINGS, Piece, Texts, looks_tokenised
from cemt.checks.inline.prose import INLINE_MARK, Inline, find_inline, unescaped, without_escapes
from cemt.checks.inline.tags import compare_tags
from cemt.checks.languages import primary
from cemt.checks.pairs import Pairs, Side
from cemt.checks.registry import RowFindings, builtin

_ENTITY_MARK = r"[&＆](?:[#A-Za-z\x{c0}-\x{10ffff}]|\s(?:#\s?)?[\w.-]+\s?[;；])|(?:amp|quot|apos|nbsp);"
_LOWER_CASE = str.maketrans(ascii_uppercase, ascii_lowercase)  # `str.lower` can change a text's length.
_MOST_READ = 50  # findings of a pair, before those of the same place are merged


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
    cut_source, cut_target = looks_tokenised(source), looks_tokenised(target)
    if (cut_source and source.islower()) or (cut_target and not cut_source and target.islower()):
        source, target = source.translate(_LOWER_CASE), target.translate(_LOWER_CASE)
    texts = Texts(source, target, source_language, target_language, cut_target and not cut_source)
    (plain_source, source_places), (plain_target, places) = unescaped(source), unescaped(target)
    for found in _compare(texts._replace(source=plain_source, target=plain_target)):
        yield replace(
            found,
            start=places[found.start],
            end=places[found.end],
            source_start=source_places[found.source_start],
            source_end=source_places[found.source_end],
        )
    if "&" in source or "&" in target:
        yield from compare_entities(texts)


_find_in_source = lru_cache(maxsize=8)(find_inline)  # The hypotheses of a list share their source.


def _compare(texts: Texts) -> Iterator[Finding]:
    source, target = _find_in_source(texts.source), find_inline(texts.target)
    branched = bool(source.choices or target.choices)
    if branched:
        if broken := broken_syntax(source.choices, target.choices, texts):
            yield broken
            return
        yield from compare_choices(source.choices, target.choices)
    if _differ(source.tags, target.tags):
        yield from compare_tags(source.tags, target.tags, texts, branched)
    before, after = _arguments(source, target), _arguments(target, source)
    if _differ(before, after):
        yield from compare_placeholders(before, after, texts, branched)
    if _differ(source.links, target.links):
        yield from compare_links(source.links, target.links, texts)


def _differ(source: list[Piece], target: list[Piece]) -> bool:
    return [piece.text for piece in source] != [piece.text for piece in target]


def _arguments(inline: Inline, other: Inline) -> list[Piece]:
    """The placeholders, and each ICU choice as the placeholder of its argument.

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
    return max(one.start, other.start) < min(one.end, other.end) or max(
        one.source_start, other.source_start
    ) < min(one.source_end, other.source_end)


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """The first few findings, critical ones first, with one for each place."""
    chosen: list[Finding] = []
    for finding in sorted(islice(findings, _MOST_READ), key=lambda finding: not finding.critical):
        if not any(_overlap(finding, earlier) for earlier in chosen):
            chosen.append(finding)
    return chosen[:MOST_FINDINGS]
