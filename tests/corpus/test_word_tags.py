"""People's tags for the words of translations and of sources, and users' numbers for words."""

import json
import tarfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt import Hypothesis, InputError
from cemt.corpus import Batch, Files, Label, Tokenizer, mlqe_pe, read_batches
from cemt.corpus.judgements import Judgements, offered_labels, read_judged
from cemt.corpus.spans import Spans
from cemt.corpus.word_tags import tags_from_spans
from support.corpus import json_lines
from support.judgements import bad_words

SOURCES = "il croit,\nelle dort bien\n"
NBEST = "0 ||| he thinks\n0 ||| he\n1 ||| she sleeps\n"
SOURCE_TAGS = ["OK OK", "OK BAD", "OK OK BAD"]


@given(
    st.lists(st.text("ab ,字", max_size=8), min_size=1, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 8), st.integers(0, 8)), max_size=5),
)
def test_a_word_is_bad_if_it_shares_a_character_with_a_span(texts, spans):
    starts, ends = Tokenizer().cut(pa.array(texts)).spans()
    marked = {(row, position) for row, start, end in spans for position in range(start, end)}
    expected = [
        not any((row, position) in marked for position in range(start, end))
        for row, start, end in zip(starts.rows, starts.tokens, ends.tokens, strict=True)
    ]
    errors = Spans(*np.array(spans, np.int64).reshape(-1, 3).T)
    assert tags_from_spans(errors, pa.array(texts), Tokenizer()).tolist() == expected


@pytest.mark.parametrize(("mode", "bad"), [("none", ["croit,"]), ("unicode", ["croit", ","])])
@pytest.mark.parametrize("layout", ["files", "jsonl", "table"])
def test_source_tags_in_each_layout(write, layout, mode, bad):
    rows = list(zip([0, 0, 1], ["he thinks", "he", "she sleeps"], SOURCE_TAGS, strict=True))
    sources, judgements = SOURCES.splitlines(), Judgements()
    if layout == "files":
        files = Files(write("nbest", NBEST), write("source", SOURCES))
        judgements = Judgements(source_tags=(write("tags", "\n".join(SOURCE_TAGS)),))
    elif layout == "jsonl":
        hypotheses = [{"text": text, "source_tags": tags.split()} for _, text, tags in rows]
        records = (
            {"source": sources[0], "hypotheses": hypotheses[:2]},
            {"source": sources[1], "hypotheses": hypotheses[2:]},
        )
        files = Files(write("nbest", json_lines(*records)))
    else:
        lines = [f"{sources[n]}\t{text}\t{rank}\t{tags}\n" for rank, (n, text, tags) in enumerate(rows)]
        files = Files(write("nbest.tsv", "".join(["source\tmt\trank\tSource tags\n", *lines])))
    [batch] = read_judged(files, judgements, tokenizer := Tokenizer(mode))
    assert Label.SOURCE_TAGS in offered_labels(files, judgements)
    assert bad_words(batch, tokenizer, "source") == [[], bad, ["bien"]]
    assert bad_words(batch.top(1), tokenizer, "source") == [[], ["bien"]]
    stored = Batch.from_arrays(batch.take(np.array([1, 0])).to_arrays())
    assert bad_words(stored, tokenizer, "source") == [["bien"], [], bad]


def test_source_tags_may_be_missing_but_not_miscounted(write):
    def read(tags, source=SOURCES):
        files = Files(write("nbest", NBEST), source and write("source", source))
        return list(read_judged(files, Judgements(source_tags=(write("tags", tags),)), Tokenizer("none")))

    assert bad_words(*read("\nBAD OK OK\n"), Tokenizer("none"), "source") == [None, None, ["elle"]]
    with pytest.raises(InputError, match="tags, line 2: there are 2 tags for 3 source words"):
        read("OK OK\nOK OK\n")
    with pytest.raises(InputError, match="no source"):
        read("OK OK\nOK OK OK\n", source=None)


def test_mlqe_pe_has_the_published_source_tags(data, tmp_path):
    paths = mlqe_pe.archives("en-zh", data / "mlqe-pe", tmp_path)["val"]
    mlqe_pe.convert(paths, "val", "en-zh", tmp_path / "val.jsonl")
    with tarfile.open(paths[1]) as archive:
        [member] = [member for member in archive if member.name.endswith(".source_tags")]
        published = archive.extractfile(member).read().split()
    batches = read_judged(Files(tmp_path / "val.jsonl"), Judgements(), Tokenizer("none"))
    assert [tag for batch in batches for tag in batch.source_tags] == [tag == b"OK" for tag in published]


@pytest.mark.parametrize(
    ("text", "options", "mode", "expected"),
    [
        ("he thinks, 字字", {}, "unicode", [1, 2, 2, 4, 4]),
        ("he \u200b thinks,", {}, "none", [1, 2, 4]),
        ("it&apos;s \u200b\xa0good", {}, "unicode", [1, 4]),
        ("he t@@ hin", {"subwords": "bpe"}, "unicode", [1, (2 + 3 * 4) / 4]),
    ],
)
def test_numbers_for_tokens_follow_their_characters(write, text, options, mode, expected):
    hypotheses = [
        {"text": "", "word_scores": {"b": [], "a": []}},
        {"text": text, "word_scores": {"b": [-1, -2, -4], "a": [1, 2, 4]}},
    ]
    [batch] = read_batches(
        Files(write("in", json.dumps({"hypotheses": hypotheses})), **options), Tokenizer(mode)
    )
    batch = Batch.from_arrays(batch.filter(np.array([False, True])).to_arrays())
    assert batch.word_score_names == ("a", "b") and batch.word_scores.dtype == np.float32
    assert batch.word_scores.tolist() == [[value, -value] for value in expected]


def test_faulty_numbers_for_words_are_refused(write):
    with pytest.raises(InputError, match="1 `word_scores` named 'a' for 2 tokens"):
        Hypothesis("x y", word_scores={"a": [1]})
    for faulty in [1], {"a": 1}, {"a": ["1"]}, {"a": [float("nan")]}:
        with pytest.raises(InputError, match="lists of finite numbers"):
            Hypothesis("x", word_scores=faulty)
    mixed = {"hypotheses": [{"text": "x", "word_scores": {"a": [1]}}, {"text": "y"}]}
    with pytest.raises(InputError, match=r"line 1: some hypotheses have `word_scores\.a`"):
        list(read_batches(Files(write("in", json.dumps(mixed))), Tokenizer()))
