"""The user's text comes back as it was given, with offsets into it. Pieces are merged only when asked."""

import csv
import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cemt
from cemt.corpus import Files
from cemt.corpus.reading import read_lists
from support.runs import RECORDS, cli, read_jsonl

TRICKY = [
    "Write &lt;b&gt; &amp; go",
    "Mention user@@ now",
    "▁Hello world",
    'See <a  href="x y">it</a> ',
    " a￭ b",
]
PARTS = [
    *"ab é猫,;\"'\t\u200b\u200f\xa0",
    "@@ ",
    "▁",
    "￭",
    " Ġ",
    "&amp;",
    "&lt;",
    "&gt;",
    "&quot;",
    '<a b="c d">',
]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=8).map(lambda parts: f"x{''.join(parts)}")


@pytest.fixture(scope="module")
def estimator(example_model):
    return cemt.load(example_model)


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


def as_csv(texts):
    csv.writer(out := io.StringIO()).writerows([("source", "mt"), *(("un", text) for text in texts)])
    return out.getvalue()


def as_jsonl(texts):
    return lines(json.dumps({"source": "un", "hypotheses": [{"text": text}]}) for text in texts)


@given(st.lists(TEXTS | TEXTS.map(" {} ".format), min_size=1, max_size=4))
@example(TRICKY)
def test_python_gives_back_the_text_and_offsets_into_it(estimator, texts):
    given = texts, [[text] for text in texts]
    for results in estimator.score(*given), cemt.select(estimator, *given), cemt.highlight(estimator, *given):
        assert [result.text for result in results] == texts
        for result in results:
            assert [result.text[word.start : word.end] for word in result.words] == [
                w.text for w in result.words
            ]
    assert [result.source for result in results] == cemt.recombine(estimator, *given) == texts


@pytest.mark.parametrize("written", [lines, as_csv, as_jsonl])
@settings(max_examples=15)
@given(texts=st.lists(TEXTS, min_size=1, max_size=3))
@example(texts=TRICKY)
def test_commands_give_back_the_text(example_model, tmp_path_factory, written, texts):
    folder = tmp_path_factory.mktemp("exact")
    (folder / "mt").write_bytes(written(texts).encode())
    (folder / "source").write_text("un\n" * len(texts))
    inputs = example_model, "--hypotheses", folder / "mt", "--source", folder / "source", "-o", folder / "out"
    assert cli("select", *inputs) == 0 and (folder / "out").read_bytes().decode() == lines(texts)
    assert cli("filter", *inputs, "--threshold", 0.5) == 0
    for record, text in zip(read_jsonl(folder / "out"), texts, strict=True):
        assert record["text"] == text
        assert all(text[word["start"] : word["end"]] == word["text"] for word in record["words"])


@pytest.mark.parametrize(
    "written", ["It&apos;s &lt;b&gt; &amp; go", "\u200fIt's\u200b <b> \u200e & go\u202c"]
)
def test_escapes_and_invisible_marks_change_no_probability(estimator, written):
    plain, other = estimator.score(["c'est"] * 2, [["It's <b> & go"], [written]])
    assert other.p_correct == plain.p_correct
    assert [word.p_correct for word in other.words] == [word.p_correct for word in plain.words]


def test_token_scores_follow_escapes_that_stay(estimator):
    hypothesis = cemt.Hypothesis(
        "a &amp; \u200bb", 0, ["a", " &", "amp", ";", " \u200b", "b"], [-1, -2, -4, -8, 0, -16]
    )
    [batch] = estimator.batches(["un"], [[hypothesis]])
    assert batch.logprobs.tolist() == [-1, -14, -16]


def in_pieces(text, kind):
    """Every word of five letters or more is cut after its third."""
    start, joint = {
        "bpe": ("", "@@ "),
        "opennmt": ("", "￭ "),
        "sentencepiece": ("▁", " "),
        "bytes": ("Ġ", " "),
    }[kind]
    words = (start + (word[:3] + joint + word[3:] if len(word) > 4 else word) for word in text.split())
    return " ".join(words).removeprefix("Ġ")


@pytest.mark.parametrize("kind", ["bpe", "opennmt", "sentencepiece", "bytes"])
@pytest.mark.parametrize("written", [lines, as_csv, as_jsonl])
def test_a_file_in_pieces_names_the_option_that_merges_them(write, kind, written):
    texts = [text for record in RECORDS[:30] if (text := record["hypotheses"][0]["text"]).isascii()]
    pieces = [in_pieces(text, kind) for text in texts]
    file, raw = write("mt", written(pieces)), write("raw", lines(texts))
    with pytest.raises(cemt.InputError, match=f"mt is in subword pieces.*--subwords {kind}"):
        list(read_lists(Files(file)))
    with pytest.raises(cemt.InputError, match="pieces is in subword pieces"):
        list(read_lists(Files(raw, write("pieces", lines(pieces)))))
    with pytest.raises(cemt.InputError, match="pieces is in subword pieces"):
        list(read_lists(Files(raw, other_systems=(write("pieces", lines(pieces)),))))
    [merged] = read_lists(Files(file, references=(raw,), subwords=kind))
    assert merged.texts.to_pylist() == merged.references.flatten().to_pylist() == texts
    [unmerged] = read_lists(Files(file, subwords="none"))
    assert unmerged.texts.to_pylist() == pieces


def test_bytes_without_a_space_are_merged(write):
    files = write("mt", "Wel come\n"), write("source", "ä½ł å¥½\n"), (write("reference", "a warm welcome\n"),)
    [lists] = read_lists(Files(*files, subwords="bytes"))
    sides = lists.texts, lists.sources, lists.references.flatten()
    assert [texts[0].as_py() for texts in sides] == ["Welcome", "你好", "a warm welcome"]


def test_real_pieces_are_recognised(data):
    with pytest.raises(cemt.InputError, match="--subwords bpe"):
        list(read_lists(Files(data / "formats/marian/source.txt")))


def test_a_translation_system_copies_what_it_does_not_know_as_it_is_written():
    system = cemt.smt.System.train(["le chat", "le chien"], ["the cat", "the dog"])
    [text] = system.translate(["le chat &lt;b&gt; user@@ now"])
    assert "&lt;b&gt;" in text and text.count("@") == 2 and "usernow" not in text
