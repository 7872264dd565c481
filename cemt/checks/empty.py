"""The check of the kind `empty`: a translation that is blank, or has only punctuation."""

import re
from unicodedata import category

import numpy as np

from cemt.checks.findings import Finding, shortened
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.text.screening import trimmed
from cemt.ops.caching import cached_on_argument

_ESCAPE = re.compile(r"&(?:quot|apos|amp|nbsp|#91|#93|#39);|@-@")
_SIGNS = set("&＆/%#@§*-–—~〜～、,，،:：・")  # Each can stand for a word, such as "and", "per" or "none".
_LONGEST_WORD_FOR_A_SIGN = 12


def _says_something(text: str) -> bool:
    return "{}" in text or any(category(character)[0] in "LNS" for character in _ESCAPE.sub("", text))


@cached_on_argument
def is_empty(pairs: Pairs) -> np.ndarray:
    """Return a mask of the translations that have no letter, digit, symbol or placeholder."""
    mask = ~pairs.target.has("^[^&]{0,3}[0-9A-Za-zÀ-˿Ѐ-ҁぁ-ゖ一-鿿]")
    rows = np.flatnonzero(mask)
    mask[rows] = [not _says_something(text) for text in pairs.target.texts.take(rows).to_pylist()]
    return mask


@builtin
def empty(pairs: Pairs) -> RowFindings:
    """Find translations that say nothing, of sources that do. A sign in place of one word is only a hint."""
    for row, source, translation in pairs.each(is_empty(pairs)):
        if not _says_something(source):
            continue
        punctuation = "" if pairs.target.blank[row] else translation.strip()
        is_one_word = len(source.split()) == 1 and len(source.strip()) <= _LONGEST_WORD_FOR_A_SIGN
        is_sign = is_one_word and punctuation.replace("&amp;", "&") in _SIGNS
        message = "The translation is empty."
        span = 0, 0
        if punctuation:
            message = f"The translation has only punctuation: “{shortened(punctuation)}”."
            span = trimmed(translation)
        yield row, Finding("empty", not is_sign, message, *span, *trimmed(source))
