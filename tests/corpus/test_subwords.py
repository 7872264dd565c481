"""Subword pieces become words, and their scores follow."""

import numpy as np
import pyarrow as pa
import pytest
from tokenizers.pre_tokenizers import ByteLevel

from cemt.corpus import Batch, Hypothesis, Lists, Tokenizer
from cemt.corpus.escapes import escape
from cemt.corpus.subwords import restore


def batch_of(text, tokens, values, tokenize="unicode"):
    hypothesis = Hypothesis(text, tokens=tokens, token_logprobs=values)
    lists = Lists.from_translations(None, [[hypothesis]])
    lists.merge(restore)
    return Batch.of(lists, Tokenizer(tokenize))


@pytest.mark.parametrize(
    ("pieces", "counts"),
    [
        ("un@@ seen 5 €@@ s", [2, 1, 2]),
        ("▁un seen ▁ 5 ▁ <0xE2> <0x82> <0xAC> s", [2, 2, 5]),
        ("un￭ seen 5 € ￭s", [2, 1, 2]),
        ("un seen Ġ5 ĠâĤ¬s", [2, 1, 1]),
    ],
    ids=["BPE", "SentencePiece", "OpenNMT", "byte-level"],
)
@pytest.mark.parametrize("merged", [False, True])
def test_pieces_become_words(pieces, counts, merged):
    values = -np.random.default_rng(0).random(sum(counts) + 1)
    batch = batch_of("unseen 5 €s" if merged else pieces, pieces.split(), values, "none")
    *words, end = np.split(values, np.cumsum(counts))
    assert batch.texts.to_pylist() == ["unseen 5 €s"]
    assert batch.piece_counts.tolist() == counts
    assert batch.logprobs == pytest.approx([word.sum() for word in words])
    assert batch.least_logprobs.tolist() == [word.min() for word in words]
    assert batch.first_logprobs.tolist() == [word[0] for word in words]
    assert batch.end_logprobs == pytest.approx(end)


def test_single_bytes_go_to_their_own_words():
    words = ["où", "\u202f?", " 猫", "好", " Ġużè", " 🙂"]
    level = ByteLevel(add_prefix_space=False, use_regex=False)
    tokens = [*level.pre_tokenize_str("".join(words))[0][0], "<|im_end|>"]
    batch = batch_of("".join(words), tokens, [-1.0] * len(tokens))
    assert (-batch.logprobs).tolist() == batch.piece_counts.tolist() == [len(w.encode()) for w in words]
    assert batch.end_logprobs.tolist() == [-1]


def test_wordpiece_tokens_follow_their_text():
    assert batch_of("unseen 5", ["un", "##seen", "5"], [-1.0, -2.0, -4.0]).logprobs.tolist() == [-3, -4]


def test_a_piece_that_spans_words_is_shared():
    batch = batch_of("猫好", ["猫好"], [-4.0])
    assert (batch.logprobs.tolist(), batch.least_logprobs.tolist()) == ([-2, -2], [-4, -4])


@pytest.mark.parametrize(
    "text", ["San Ġwann", "ta Ġorġ u Ġanni", "Use ##tags", "to @@ me", "the byte <0xE2>", "C## x"]
)
def test_text_is_not_taken_for_pieces(text):
    assert restore(pa.array([text])).to_pylist() == [text]


def test_escaped_text_is_kept():
    texts = ["a ##b ###c", "a￭ b", "a Ġb Ġc", "▁a <0x41>", "a@@ b &#35; #|"]
    assert restore(escape(pa.array(texts))).to_pylist() == texts
