"""The list's alternatives, and the marked lines."""

import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import cemt
from cemt import example
from cemt.apps.alternatives import alternatives
from cemt.apps.edits import Edits
from cemt.corpus import Tokenizer
from cemt.corpus.spans import Spans
from support.runs import RECORDS, cli, jsonl
from support.word_scores import HOSTILE, SHOWN, batch_of, sources_and_lists


@pytest.fixture(scope="module")
def estimator(example_model):
    return cemt.load(example_model)


@given(
    st.lists(st.tuples(st.text("aé我😀", max_size=6), st.lists(st.integers(0, 6), max_size=5)), max_size=4)
)
def test_spans_are_python_slices(rows):
    texts, spans, expected = [text for text, _ in rows], [], []
    for row, (text, cuts) in enumerate(rows):
        cuts = sorted(min(cut, len(text)) for cut in cuts)
        row_spans = [(row, *pair) for pair in zip(cuts[::2], cuts[1::2], strict=False)]
        spans += row_spans
        for _, start, end in reversed(row_spans):
            text = text[:start] + "ß" * start + text[end:]
        expected.append(text)
    all_spans = Spans(*np.array(spans, int).reshape(-1, 3).T)
    array = pa.array(texts, pa.string())
    assert all_spans.read(array).to_pylist() == [texts[row][start:end] for row, start, end in spans]
    assert (
        all_spans.replace(array, pa.array(["ß" * span[1] for span in spans], pa.string())).to_pylist()
        == expected
    )


@given(st.lists(st.lists(st.text("abc", max_size=7), min_size=1, max_size=4), min_size=1, max_size=3))
def test_edits_turn_the_backbone_into_each_hypothesis_at_the_least_cost(lists):
    batch, flat = batch_of(*([" ".join(text) for text in texts] for texts in lists)), sum(lists, [])  # noqa: RUF017
    backbones = batch.list_offsets[1:] - 1
    edits = Edits.of(batch, backbones)
    for row, backbone in enumerate(batch.lists.spread(backbones)):
        row_edits = edits.take(edits.new.rows == row)
        text = flat[backbone]
        cost = 0
        for _, start, end, _, first, last in reversed(list(zip(*row_edits.old, *row_edits.new, strict=True))):
            text, cost = (
                text[:start] + flat[row][first:last] + text[end:],
                cost + max(end - start, last - first),
            )
        assert (text, cost) == (flat[row], Levenshtein.distance(flat[row], flat[backbone]))


def test_alternatives_are_whole_phrases_and_the_commonest_comes_first():
    lists = (
        ["He was very late.", "He is very late.", "He has been very late.", "he has been late."],
        ["我认为他会来。", "我觉得他会来。"],
        ["a b c", "a c", "a x c", "a x c d"],
        ["alone"],
        ["", "something"],
        ["a b", *(f"a {n}" for n in range(9))],
    )
    actual = [
        [(texts[0][offer["start"] : offer["end"]], offer["text"], offer["share"]) for offer in offered]
        for texts, offered in zip(lists, alternatives(batch_of(*lists), Tokenizer()).to_pylist(), strict=True)
    ]
    assert actual == [
        [("was", "is", 0.25), ("was", "has been", 0.25), ("was very", "has been", 0.25)],
        [("认为", "觉得", 0.5)],
        [("b", "x", 0.5), ("b", "", 0.25), ("c", "c d", 0.25)],
        [],
        [],
        [("b", str(n), 0.1) for n in range(5)],
    ]


def test_an_insertion_is_offered_at_the_words_on_both_sides(estimator):
    texts = ["He is coming.", "He is not coming.", "Now he is coming."]
    [result] = cemt.highlight(estimator, ["Il ne vient pas."], [texts])
    applied = {
        word.text: [texts[0][: a.start] + a.text + texts[0][a.end :] for a in result.alternatives_to(word)]
        for word in result.words
    }
    assert applied == {"He": [texts[2]], "is": [texts[1]], "coming": [texts[1]], ".": []}


def test_the_terminal_and_python_mark_the_same_words(example_model, estimator, tmp_path, capsys):
    file = jsonl(tmp_path / "in", RECORDS[:30])
    results = cemt.highlight(estimator, *sources_and_lists(RECORDS[:30]))
    assert (
        results[7].alternatives
        == cemt.highlight(estimator, *sources_and_lists(RECORDS[7:8]))[0].alternatives
        != []
    )
    assert cli("highlight", example_model, "--hypotheses", file) == 0
    out, err = capsys.readouterr()
    threshold = estimator.model.richest.predictors["word"].ok_above
    assert all(result.doubtful == [word for word in result.words if not word.ok] for result in results)
    assert "A word is correct if" in err and "[[" in out and "\x1b" not in out
    for line, result in zip(out.splitlines(), results, strict=True):
        line, _, reasons = line.partition("  ← ")
        assert reasons == " ".join(
            f"{'Critical' if f.critical else 'Hint'} ({f.kind}): {f.message}" for f in result.findings
        )
        assert re.sub(r"[][]", "", line) == f"{result.p_correct:.2f}  {result.text}"
        assert re.findall(r"\[+(.+?)\]+", line) == [word.text for word in result.doubtful]
        assert re.findall(r"\[\[(.+?)\]\]", line) == [
            word.text for word in result.words if word.p_correct < threshold / 2
        ]
    assert cli("highlight", example_model, "--hypotheses", file, "-o", tmp_path / "command.HTML") == 0
    cemt.highlight(estimator, *sources_and_lists(RECORDS[:30]), output=tmp_path / "python.html")
    assert (tmp_path / "command.HTML").read_bytes() == (tmp_path / "python.html").read_bytes()


def test_text_cannot_steer_the_terminal(example_model, tmp_path, capsys):
    hypotheses = [{"text": f"{HOSTILE}\r\n", "score": 0, "token_logprobs": [-1] * 6}] * 10
    file = jsonl(tmp_path / "in", [{"source": "x", "hypotheses": hypotheses}])
    assert cli("highlight", example_model, "--hypotheses", file, "--color", "--threshold", 1) == 0
    plain, colours = re.subn(r"\x1b\[(4;33|1;7;31|0)m", "", capsys.readouterr().out)
    assert colours and plain[6:].startswith(f"{SHOWN}␍␊  ← Critical") and plain[:-1].isprintable()
    assert cli("highlight", example_model, "--hypotheses", file, "--threshold", 50) == 1
    assert "between 0 and 1" in capsys.readouterr().err


def test_a_closed_pipe_ends_quietly_and_no_plotting_library_is_loaded(example_model, tmp_path):
    command = [sys.executable, "-X", "importtime", "-c", "from cemt.cli import main; main()", "highlight"]
    command += [example_model, "--hypotheses", example.NBEST]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        err = process.stderr.read()
    assert "cemt.report.pages" in err and not re.search(r"matplotlib|\btorch\b|Error|Traceback", err)
