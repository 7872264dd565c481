"""Cutting texts into pieces and sentences, and pairing those into passages."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt.neural.batches import encoded
from cemt.neural.encoder_files import EncoderFiles
from cemt.neural.frozen_encoder import FrozenEncoder
from cemt.neural.passages import cheapest_path, passages
from support.bilingual import NOUNS, bilingual_encoder, sentence

GROUPS = [list(NOUNS)[start : start + 5] for start in range(0, 20, 5)]
ENGLISH, GERMAN = ([sentence(nouns, german) for nouns in GROUPS] for german in (False, True))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return FrozenEncoder(EncoderFiles.open(str(bilingual_encoder(tmp_path_factory.mktemp("encoder")))), [1])


def text_of(text, pieces, span):
    spans = pieces.spans[span][pieces.spans[span, 1] > 0]
    return text[spans[0, 0] : spans[-1, 1]]


@pytest.mark.parametrize(
    "sentences",
    [
        ["We see the old house.", "We see the new river!", "Is that the same bird?"],
        ["We met Dr. Miller and J. R. Smith there on a Sunday."],
        ["Wir kamen dort am 3. Mai in dem Dorf an, z. B. Mit der Bahn."],
        ["It costs 3.50 in the shop, e.g. for a small loaf of bread."],
        ['He said: "We see the house."', "Then he left for the village."],
        ["We see the old house . Yes ."],
        ["我们看见了房子。", "我们也看见了河。"],
        ["a line without any full stop", "and one more line after it"],
    ],
)
def test_where_sentences_end(encoder, sentences):
    text = ("\n" if sentences[0].islower() else " ").join(sentences)
    [pieces] = encoder.tokenizer([text])
    ends = pieces.sentence_offsets
    assert [text_of(text, pieces, slice(*ends[n : n + 2])) for n in range(len(ends) - 1)] == sentences


def test_a_text_past_the_encoders_length_loses_no_word(encoder):
    text = " ".join(list(NOUNS) * 10)
    [pieces] = encoder.tokenizer([text])
    assert [text[start:end] for start, end in pieces.spans if end] == text.split()
    assert len(encoded([pieces], encoder)[pieces].states) == len(pieces)


def test_tags_special_names_and_decomposed_letters_are_read_as_a_person_would(encoder):
    plain, tagged, decomposed, special = encoder.tokenizer(
        ["Brücke und Haus", '<a href="x">Brücke</a> und Haus', "Bru\u0308cke und Haus", "Haus [SEP]"]
    )
    assert plain.ids.tolist() == tagged.ids.tolist() == decomposed.ids.tolist()
    assert encoder.tokenizer.end_id not in special.ids


@given(
    st.text("ab .,<>", max_size=30), st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)
)
def test_overlapping_pieces_equal_a_loop(encoder, text, spans):
    [pieces] = encoder.tokenizer([text])
    expected = [
        (number, piece)
        for number, span in enumerate(spans)
        for piece, piece_span in enumerate(pieces.spans)
        if set(range(*span)) & set(range(*piece_span))
    ]
    assert list(zip(*pieces.overlapping(*np.array(spans, int).reshape(-1, 2).T), strict=True)) == expected


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 999))
def test_the_cheapest_path_equals_a_recursion(rows, columns, seed):
    costs = np.random.default_rng(seed).random((rows, columns))

    @cache
    def best(row, column):
        before = [
            (row - up, column - left) for up, left in ((1, 1), (1, 0), (0, 1)) if row >= up and column >= left
        ]
        cost, path = min((best(*cell) for cell in before), default=(0, ()))
        return cost + costs[row, column], (*path, (row, column))

    assert cheapest_path(costs) == list(best(rows - 1, columns - 1)[1])


def passages_of(encoder, *texts):
    pieces = encoder.tokenizer(texts)
    found = passages(*map(encoded(pieces, encoder).get, pieces))
    return [tuple(map(text_of, texts, pieces, passage)) for passage in found]


def test_sentences_are_paired_and_one_that_is_left_out_joins_a_neighbour(encoder):
    assert passages_of(encoder, " ".join(ENGLISH), " ".join(GERMAN)) == list(
        zip(ENGLISH, GERMAN, strict=True)
    )
    found = passages_of(encoder, " ".join(ENGLISH), " ".join(GERMAN[:3]))
    assert found == [(ENGLISH[0], GERMAN[0]), (ENGLISH[1], GERMAN[1]), (" ".join(ENGLISH[2:]), GERMAN[2])]


def test_sentences_that_end_at_other_places_stay_together(encoder):
    nouns = list(NOUNS)[:14]
    source = f"{sentence(nouns[:10])} {sentence(nouns[10:])}"
    target = f"{sentence(nouns[:4], True)} {sentence(nouns[4:], True)}"
    assert passages_of(encoder, source, target) == [(source, target)]
