"""Telling which sentences are in a script without spaces, where BLEU and TER need another tokeniser."""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.ops.ragged import Ragged

_KANA, _OTHERS = r"\p{Hiragana}\p{Katakana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_SPACED_WORD = rf"[^\PL\p{{Han}}{_KANA}{_OTHERS}]+"
_LEAST_SHARE = 0.25  # of characters without spaces, among them and other scripts' words


class Script(IntEnum):
    """The kinds of script that BLEU and TER tokenise differently."""

    SPACED = 0
    CHINESE = 1
    JAPANESE = 2
    OTHER_UNSPACED = 3  # such as Thai


def scripts_of(texts: pa.Array, groups: Ragged) -> np.ndarray:
    """Return the `Script` of each group of texts. A Chinese name does not make an English text Chinese."""
    if not pc.any(pc.match_substring_regex(texts, rf"[\p{{Han}}{_KANA}{_OTHERS}]")).as_py():
        return np.full(len(groups), Script.SPACED)

    def count(pattern: str) -> np.ndarray:
        return groups.sum(np.asarray(pc.count_substring_regex(texts, pattern)))

    han, kana, others = count(r"\p{Han}"), count(f"[{_KANA}]"), count(f"[{_OTHERS}]")
    unspaced = han + kana + others
    spaced = (unspaced == 0) | (unspaced < _LEAST_SHARE * (unspaced + count(_SPACED_WORD)))
    return np.select(
        [spaced, others > han + kana, kana > 0.1 * han],
        [Script.SPACED, Script.OTHER_UNSPACED, Script.JAPANESE],
        Script.CHINESE,
    )
