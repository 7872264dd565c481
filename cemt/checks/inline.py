"""What a text holds beside its prose: tags, placeholders, entities, URLs and e-mail addresses."""

import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.corpus.tokens import MARKUP

_INLINE = regex.compile(rf"{MARKUP.pattern}|&#?\w+;|https?://\S+|\S+@\S+\.\w+")


def without_inline(texts: pa.Array) -> pa.Array:
    """The texts with a space for each character that is no prose, so that offsets stay as they are."""
    marked = pc.match_substring_regex(texts, "[<{%&@]|://")
    blanked = [
        _INLINE.sub(lambda found: " " * len(found[0]), text) for text in texts.filter(marked).to_pylist()
    ]
    return pc.replace_with_mask(texts, marked, pa.array(blanked, pa.string()))
