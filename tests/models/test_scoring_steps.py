"""The steps that scoring's speed rests on, each checked against a naive version."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cemt
from cemt.models import MLP, Scaler
from cemt.models.priors import Prior
from cemt.models.scorers import NetworkScorer
from cemt.ops import Ragged
from cemt.report.json_lines import json_lines
from support.runs import RECORDS
from support.word_scores import sources_and_lists

numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False)
strings = st.none() | st.text(st.sampled_from('a"\\,\n\x00\x85\u2028猫'), max_size=4)
words = st.fixed_dictionaries({"text": strings, "start": st.none() | st.integers(0, 9), "p": numbers})
rows = st.fixed_dictionaries({"p": numbers, "text": strings, "words": st.lists(words, max_size=3)})
WORD = pa.struct({"text": pa.string(), "start": pa.int32(), "p": pa.float64()})
ROW = pa.schema({"p": pa.float64(), "text": pa.string(), "words": pa.large_list(WORD)})


@given(st.lists(rows, min_size=1, max_size=4))
def test_json_lines_read_back_as_they_were(records):
    text = json_lines(pa.RecordBatch.from_pylist(records, ROW)).to_pybytes().decode()
    assert list(map(json.loads, text.splitlines())) == records


@given(st.lists(st.lists(st.integers(-9, 9), max_size=4), max_size=5))
def test_ragged_rows_equal_lists(lists):
    ragged = Ragged.of(lists)
    values = ragged.tokens
    assert ragged.min(values).tolist() == [min(row, default=0) for row in lists]
    assert ragged.max(values).tolist() == [max(row, default=0) for row in lists]
    assert ragged.mean(values).tolist() == [sum(row) / max(len(row), 1) for row in lists]
    assert ragged.previous(values, 20).tolist() == [value for row in lists for value in [20, *row][:-1]]
    assert ragged.next(values, np.arange(len(lists))).tolist() == [
        value for n, row in enumerate(lists) for value in [*row, n][1:]
    ]


@pytest.mark.parametrize("features", [1, 8, 21])
def test_a_row_of_a_network_is_the_same_alone_and_equals_numpy(features):
    random = np.random.default_rng(0)
    columns, weight, bias, output, mean = (
        random.standard_normal(shape, np.float32)
        for shape in [(features, 300), (6, features), 6, 5, features]
    )
    scaler, network = Scaler(mean, np.full(features, 0.4, np.float32)), MLP(weight, bias, output)
    sums = weight @ np.clip((columns - mean[:, None]) / 0.4, -5, 5) + bias[:, None]
    together = network(scaler(list(columns)))
    np.testing.assert_allclose(together, sums[0] + output @ np.maximum(sums[1:], 0), atol=1e-4)
    assert [network(scaler(list(row[:, None])))[0] for row in columns.T] == together.tolist()


def test_a_perceptron_scores_many_blocks_of_rows_by_its_prior():
    prior = Prior(np.array([7, -9]), np.float32([1, 5]), np.float32([2, -4]))
    scaler = Scaler(np.zeros(2, np.float32), np.ones(2, np.float32))
    network = MLP(np.float32([[1, 2]]), np.float32([0.25]), np.float32([]))
    which = np.random.default_rng(0).integers(0, 3, 100_001)
    actual = NetworkScorer(["word", "word:seen"], {"word": prior}, scaler, network)(
        {"word": np.array([7, -9, 3])[which]}
    )
    expected = 0.25 + np.array([2 / 4 + 2 * np.log(2), -4 / 8 + 2 * np.log(6), 0])
    np.testing.assert_allclose(actual, expected[which], rtol=1e-6)


@pytest.mark.parametrize("all", [False, True])
def test_small_steps_give_the_results_of_one_large_step(example_model, monkeypatch, all):
    estimator, lists = cemt.load(example_model), sources_and_lists(RECORDS[:30])
    whole = estimator.score(*lists, all=all)
    monkeypatch.setattr("cemt.estimator._WORDS_PER_STEP", 300)
    assert 1 < len(estimator.batches(*lists, all=False)) < len(estimator.batches(*lists, all=True))
    assert estimator.score(*lists, all=all) == whole
