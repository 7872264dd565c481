"""Carrying people's judgements of words onto cemt's words, whichever way those are cut.

A judgement is a tag for each space-separated token, or a span of characters that holds an error.
A word is BAD if it overlaps a BAD token or a span.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.spans import Spans
from cemt.corpus.tokens import Tokenizer, intern
from cemt.errors import InputError
from cemt.ops.hashing import pair
from cemt.ops.ragged import Ragged

Fail = Callable[[int, str], InputError]  # makes the error for a hypothesis and a message

_TAG_VALUES = {"OK": 1, "GOOD": 1, "BAD": 0}
_EOS_ADVICE = " If the last tag is that of WMT's <EOS>, give as hypotheses the file whose lines end in it."


def tags_from_tokens(
    lines: pa.Array,
    texts: pa.Array,
    tokenizer: Tokenizer,
    fail: Fail,
    noun: str,
    has_eos: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Read a line of tags for each text. Return each word's tag, 1 for OK, and a mask of the tagged texts.

    A line has a tag for each space-separated token, or 2N + 1 with the gaps, or none.
    `noun` is what messages call a token. `has_eos` marks the texts whose line may end in a tag for `<EOS>`.
    """
    tags, tokens = _parse(lines, fail), Tokenizer("none").cut(texts)
    layout = tokens.layout()
    if has_eos is not None:
        eos_tags = has_eos * (
            (tags.lengths == layout.lengths + 1) + 2 * (tags.lengths == 2 * layout.lengths + 3)
        )
        tags = tags.filter(tags.positions < tags.spread(tags.lengths - eos_tags))
    has_gaps = tags.lengths == 2 * layout.lengths + 1
    tagged = has_gaps | (tags.lengths == layout.lengths)
    if (miscounted := ~tagged & (tags.lengths > 0)).any():
        row = int(miscounted.argmax())
        all_have_one_more = len(texts) > 1 and (tags.lengths == layout.lengths + 1).all()
        advice = _EOS_ADVICE if all_have_one_more else ""
        raise fail(
            row,
            f"there are {tags.lengths[row]} tags for {layout.lengths[row]} {noun}s. Give one for each "
            f"space-separated {noun}, or {2 * layout.lengths[row] + 1} with the gaps.{advice}",
        )
    token_tags = np.zeros(len(layout.tokens), np.int8)
    token_tags[layout.spread(tagged)] = tags.tokens[~tags.spread(has_gaps) | (tags.positions % 2 == 1)]
    if tokenizer.mode == "none":
        return token_tags, tagged
    starts, ends = tokens.spans()
    bad_tokens = Spans(layout.rows, starts.tokens, ends.tokens).take(token_tags == 0)
    return tags_from_spans(bad_tokens, texts, tokenizer), tagged


def tags_from_spans(errors: Spans, texts: pa.Array, tokenizer: Tokenizer) -> np.ndarray:
    """Each word's tag: 0 if it shares a character with one of the spans, and else 1."""
    errors = errors.take(errors.starts < errors.ends)
    starts, ends = tokenizer.cut(texts).spans()
    # A span overlaps a word if it starts before the word's end, unless it has ended by the word's start.
    started = np.sort(pair(errors.rows, errors.starts)).searchsorted(pair(ends.rows, ends.tokens))
    ended = np.sort(pair(errors.rows, errors.ends)).searchsorted(pair(starts.rows, starts.tokens), "right")
    return (started == ended).astype(np.int8)


def _parse(lines: pa.Array, fail: Fail) -> Ragged:
    """The tags of each line as 1 and 0."""
    ids, spellings = intern(pc.utf8_split_whitespace(lines.fill_null("")))
    ids = ids.filter(np.array(list(map(bool, spellings)), bool)[ids.tokens])
    tags = ids.map_ids(np.array([_TAG_VALUES.get(tag.upper(), -1) for tag in spellings], np.int8))
    if (unknown := tags.tokens < 0).any():
        index = unknown.argmax()
        message = f"{spellings[ids.tokens[index]][:40]!r} is no tag. Write OK or BAD for each word."
        raise fail(ids.rows[index], message)
    return tags
