"""New sentences from worked lists, whose words have given probabilities."""

import pyarrow as pa
import pytest

import cemt
from cemt.apps.recombination import combined
from cemt.corpus import Tokenizer
from support.runs import RECORDS
from support.word_scores import batch_of, sources_and_lists

# The list, whose first is the backbone; its unlikely words; and the result.
CASES = [
    (["He eats a pear.", "He eats a plum!", "She eats a pear."], "He pear !", "She eats a pear."),
    (
        ["The old cat sat on a rug.", "The big cat sat on a mat.", "The big dog sat on a mat."],
        "old dog rug",
        "The big cat sat on a mat.",
    ),
    (["He is big and sad.", "He is tall and sad.", "He is big and glad."], "big sad", "He is tall and glad."),
    (["Well, he left.", "He left.", "He left."], "Well ,", "He left."),
    (["He left.", "Then he left.", "Then he left."], "", "Then he left."),
    (["yes he did", "yes, he did.", "yes, he did."], "", "yes, he did."),
    (["It ends. Then rain", "It ends and then rain", "It ends and then rain"], ".", "It ends and then rain"),
    (["我认为他今天来。", "我觉得他今天来。", "我认为他明天来。"], "认 为 今", "我觉得他明天来。"),
    (
        ["today we all leave town", "we all leave town today", "we all leave town today"],
        "",
        "today we all leave town",
    ),
    (["a bad z", "a good z", "a fine z", "a fine z"], "bad", "a fine z"),
    (["a good z", "a bad z"], "bad", "a good z"),
    (["alone"], "alone", "alone"),
    (["", ""], "", ""),
]


def recombined(cases):
    batch = batch_of(*(texts for texts, _, _ in cases))
    starts, ends = Tokenizer().cut(batch.texts).spans()
    words = [
        [
            {
                "start": start,
                "end": end,
                "p_correct": 0.05 if text[start:end] in cases[case][1].split() else 0.9,
            }
            for start, end in zip(starts[row].tolist(), ends[row].tolist(), strict=True)
        ]
        for row, (text, case) in enumerate(zip(batch.texts.to_pylist(), batch.lists.rows, strict=True))
    ]
    kind = pa.large_list(pa.struct({"start": pa.int64(), "end": pa.int64(), "p_correct": pa.float64()}))
    return combined(
        batch, pa.record_batch({"words": pa.array(words, kind)}), batch.list_offsets[:-1]
    ).to_pylist()


@pytest.mark.parametrize("case", CASES)
def test_a_worked_list(case):
    assert recombined([case]) == [case[2]]


def test_lists_together_give_what_they_give_alone():
    assert recombined(CASES) == [expected for _, _, expected in CASES]


def test_a_model_takes_words_from_the_list_alone(example_model):
    estimator = cemt.load(example_model)
    [batch] = estimator.batches(*sources_and_lists(RECORDS[:60]))
    new_texts = combined(batch, estimator.records(batch, all=True), batch.list_offsets[1:] - 1).to_pylist()
    lists = [[hypothesis["text"] for hypothesis in record["hypotheses"]] for record in RECORDS[:60]]
    assert any(text not in hypotheses for text, hypotheses in zip(new_texts, lists, strict=True))
    for text, hypotheses in zip(new_texts, lists, strict=True):
        words, *others = (set(batch_of(texts).vocabulary) for texts in ([text], hypotheses))
        assert words <= others[0] and "  " not in text
