"""`cemt.feature_table` gives the table of `cemt features`, with each row's text."""

import pyarrow.parquet as pq
import pytest

import cemt
from support.runs import TEST, cli, jsonl
from support.word_scores import sources_and_lists

SOURCES = ["Il croit.", "", "Oui"]
LISTS = [["He thinks.", "It grows"], [""], ["Yes!"]]


@pytest.mark.parametrize(
    ("level", "rows"),
    [
        ("sentence", "0 0 He thinks.|0 1 It grows|1 0 |2 0 Yes!"),
        ("word", "0 0 0 He|0 0 1 thinks|0 0 2 .|0 1 0 It|0 1 1 grows|2 0 0 Yes|2 0 1 !"),
        ("source_word", "0 0 0 Il|0 0 1 croit|0 0 2 .|0 1 0 Il|0 1 1 croit|0 1 2 .|2 0 0 Oui"),
    ],
)
def test_a_row_says_what_it_stands_for(level, rows):
    table = cemt.feature_table(SOURCES, LISTS, level=level)
    keys = table.select(range(table.column_names.index("text") + 1))
    assert "|".join(" ".join(map(str, row.values())) for row in keys.to_pylist()) == rows


@pytest.mark.parametrize("level", ["sentence", "word"])
@pytest.mark.parametrize("with_model", [False, True])
def test_the_features_are_those_of_the_command(example_model, tmp_path, level, with_model):
    records = [{name: record[name] for name in ("source", "hypotheses")} for record in TEST[:10]]
    options = ["--hypotheses", jsonl(tmp_path / "in", records), "--level", level, "-o", tmp_path / "out"]
    assert cli("features", *options, *["--model", example_model] * with_model) == 0
    table = cemt.feature_table(
        *sources_and_lists(records), level, model=example_model if with_model else None
    )
    assert table.drop_columns("text").to_pydict() == pq.read_table(tmp_path / "out").to_pydict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SOURCES, LISTS, "words"), "one of sentence, word, source_word"),
        ((None, LISTS, "source_word"), "without the sources"),
        (([], []), "no translations"),
        ((SOURCES, LISTS[1:]), "3 sources but 2 lists"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(cemt.InputError, match=message):
        cemt.feature_table(*arguments)
