"""How the network's outputs for pieces and passages become one for a translation."""

import math

import pytest
import torch

from cemt.neural.batches import PairPassages, encoded
from cemt.neural.bert import BertFiles
from cemt.neural.encoder_files import EncoderFiles
from cemt.neural.frozen_encoder import FrozenEncoder
from cemt.neural.network import Judgement, QualityNetwork
from support.bilingual import sentence
from support.paths import FIXTURES

ENCODER = FIXTURES / "format-5/encoder"


def joined(qualities, intact=None):
    qualities = torch.tensor(qualities)
    passages = Judgement(qualities, torch.tensor(intact) if intact else qualities, None, None)
    return passages.of_pairs(torch.zeros(len(qualities), dtype=torch.int64), torch.ones(len(qualities)))


def test_a_paragraph_leans_to_its_worse_passage_and_its_length_costs_only_so_much():
    two = joined([2.0, 0.0], intact=[3.0, -1.0])
    assert two.quality.item() == pytest.approx(2 / (1 + math.e) - 0.15) and two.intact.item() == -1
    assert [joined([1.0] * count).quality.item() for count in (1, 1000)] == pytest.approx([1, 0.7], abs=1e-3)


def test_the_words_share_in_a_quality_is_their_mean_probability_without_the_padding():
    encoder = FrozenEncoder(EncoderFiles.open(str(ENCODER)), [2])
    nouns = ["house", "river"], ["bird", "night", "snow", "ship"]
    pieces = encoder.tokenizer([sentence(each, german) for each in nouns for german in (False, True)])
    states = list(encoded(pieces, encoder).values())
    network = QualityNetwork(BertFiles(ENCODER), [2], 8, 1, word_share=0.25).eval()
    alone = network(PairPassages([states[:2]]).batch())
    by_words = (alone.piece_quality.sigmoid().mean() - 0.75) / 0.2
    blended = network.judge(PairPassages([states[:2], states[2:]]).batch()).quality[0]
    assert blended.item() == pytest.approx((0.75 * alone.quality + 0.25 * by_words).item(), abs=1e-5)
