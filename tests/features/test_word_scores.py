"""Users' own numbers for words: their features, and which inputs count as having them."""

from dataclasses import replace

import numpy as np
import pytest

from cemt.corpus import Batch, Lists, Tokenizer
from cemt.errors import InputError
from cemt.features import Context, Inputs, extract, inputs_used, select
from cemt.features.inputs import FROM_SYSTEM
from cemt.features.registry import check_patterns
from cemt.resources import Resources


def batch_with(**scores):
    batch = Batch.of(Lists.from_translations(None, [["a b c"], [""], ["d"]]), Tokenizer())
    matrix = np.array(list(scores.values()), np.float32).T if scores else None
    return replace(batch, word_scores=matrix, word_score_names=tuple(scores))


BATCH = batch_with(mine=[1, 2, 6, 4], yours=[0, 0, 0, 0])
INPUTS = Inputs.of([BATCH])


def test_worked_features():
    def columns(level):
        features = select(level, INPUTS, "base", ["*.mine"]).features
        return {
            name: row.tolist() for name, row in extract(Context(BATCH, Resources(), INPUTS), features).items()
        }

    assert columns("word") == {
        "word_score.mine": [1, 2, 6, 4],
        "word_score_previous.mine": [1, 1, 2, 4],
        "word_score_next.mine": [2, 6, 6, 4],
        "word_score_sentence.mine": [3, 3, 3, 4],
    }
    assert columns("sentence") == {
        "word_score_mean.mine": [3, 0, 4],
        "word_score_min.mine": [1, 0, 4],
        "word_score_max.mine": [6, 0, 4],
    }


@pytest.mark.parametrize(
    ("batch", "lack"),
    [
        (batch_with(), "lacks scores for each word"),
        (batch_with(mine=[1] * 4), "has the word scores mine, where training had mine, yours"),
    ],
)
def test_only_the_same_names_count_as_the_systems_scores(batch, lack):
    used = inputs_used(select("word", INPUTS).features, INPUTS)
    assert used & FROM_SYSTEM == {"word_scores"} and INPUTS.offered(BATCH, used).all()
    assert not INPUTS.offered(batch, used).any() and INPUTS.lack(batch, used) == lack
    assert INPUTS.offered(batch, used - FROM_SYSTEM).all()
    with pytest.raises(InputError, match="Give it for all, or for none"):
        Inputs.of([BATCH, batch])


def test_a_pattern_must_name_a_score_once_the_names_are_known():
    check_patterns(["word_score.theirs"])
    check_patterns(["word_score.mine"], [], INPUTS.word_score_names)
    with pytest.raises(InputError, match="No feature matches"):
        check_patterns(["word_score.theirs"], [], INPUTS.word_score_names)
