"""The list's alternatives, the marked lines, and the page in a real browser."""

import json
import re
import shutil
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
from cemt.apps.highlighting import annotated
from cemt.corpus import Tokenizer
from cemt.corpus.spans import Spans
from cemt.report.review_page import page as page_of
from support.runs import RECORDS, cli, jsonl
from support.word_scores import HOSTILE, SHOWN, batch_of, sources_and_lists


def scored(*texts):
    return [
        cemt.Hypothesis(text, -n, token_logprobs=[-0.5] * (len(text.split()) + 1))
        for n, text in enumerate(texts)
    ]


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
        [("b", "x", 0.5), ("b", "", 0.25)],
        [],
        [],
        [("b", str(n), 0.1) for n in range(5)],
    ]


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


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open page.html. It must ask for nothing else, and raise no error."""
    page, events = browser.new_page(has_touch=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", events.append)
    page.on("pageerror", events.append)
    yield lambda: page.goto((tmp_path / "page.html").as_uri()) and page
    assert events == [(tmp_path / "page.html").as_uri()]
    page.close()


def test_the_page_sorts_marks_and_offers(estimator, visit, tmp_path):
    results = cemt.highlight(estimator, *sources_and_lists(RECORDS[:40]), output=tmp_path / "page.html")
    page = visit()
    marks, offers = page.locator("#rows [role=button]"), page.locator("#offers ins")
    assert "A sentence is correct if" in page.inner_text("body")
    assert page.locator("#rows td:nth-child(2)").all_text_contents() == [result.source for result in results]
    assert marks.all_text_contents() == [word.text for result in results for word in result.doubtful]

    offered = [
        [a.text for a in result.alternatives_to(word) if a.text]
        for result in results
        for word in result.doubtful
    ]
    n = next(n for n in range(len(offered)) if all(offered[n : n + 2]))
    marks.nth(n).tap()
    assert offers.all_text_contents() == offered[n]
    page.keyboard.press("Escape")
    assert offers.count() == 0
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert offers.all_text_contents() == offered[n + 1]

    page.fill("#threshold", "0.8")
    assert marks.all_text_contents() == [
        word.text for result in results for word in result.words if word.p_correct < 0.8
    ]
    page.select_option("#order", label="Least confident first")
    ordered = sorted(results, key=lambda result: result.p_correct)
    assert page.locator(".translation").all_text_contents() == [result.text for result in ordered]


def test_the_page_gives_the_reasons_and_marks_their_source(estimator, visit, tmp_path):
    sources = ["😀 Il a 43 ans.", "Il pleut."]
    texts = ["😀 He is 42 years <i>old.", "It is raining."]
    [first, _] = cemt.highlight(estimator, sources, texts, output=tmp_path / "page.html")
    page = visit()
    reasons = [f"Critical ({finding.kind}): {finding.message}" for finding in first.findings]
    assert page.locator(".findings li").all_text_contents() == reasons and "<i>" in reasons[1]
    assert page.locator("mark").all_text_contents() == ["43"] and not page.locator("i").count()


def test_the_page_shows_any_text_as_it_is_written(estimator, visit, tmp_path):
    lists = [
        scored(HOSTILE, HOSTILE.replace("end", "<img src=x>")),
        scored("iPhone اشترى هاتف جديد.", "iPhone اشترى جهاز جديد."),
        scored("我认为他会来。", "我觉得他会来。"),
        scored("", ""),
    ]
    cemt.highlight(estimator, [HOSTILE, "a", "b", ""], lists, threshold=1, output=tmp_path / "page.html")
    page = visit()
    cells = page.locator(".translation")
    assert cells.all_text_contents() == [SHOWN, *(hypotheses[0].text for hypotheses in lists[1:])]
    assert page.text_content("#rows td:nth-child(2)") == SHOWN and page.title() == "Translations to review"
    arabic = [button.bounding_box()["x"] for button in cells.nth(1).get_by_role("button").all()]
    assert arabic == sorted(arabic, reverse=True)
    for word, offer in ("为", "觉得"), ("end", "<img src=x>"):
        page.get_by_role("button", name=word, exact=True).click()
        assert page.text_content("#offers ins") == offer


def test_ten_thousand_sentences_are_all_within_reach_of_a_small_page(estimator, visit, tmp_path):
    [batch] = estimator.batches(*sources_and_lists(RECORDS[:50]))
    keys = [pa.array([json.dumps(f"s{block}-{n}") for n in range(50)]) for block in range(200)]
    records = annotated(estimator, batch, 0.5)
    (tmp_path / "page.html").write_bytes(
        b"".join(page_of(estimator, (records.append_column("key", block_keys) for block_keys in keys)))
    )
    page = visit()
    page.click("#next")
    assert page.inner_text("#place") == "101–200 of 10,000" and page.locator("#rows tr").count() == 100
    page.fill("#find", "S199-49")
    assert page.locator(".translation").all_text_contents() == [RECORDS[49]["hypotheses"][0]["text"]]
