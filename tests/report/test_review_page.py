"""The review page, in a real browser."""

import csv
import json

import pyarrow as pa
import pytest

import cemt
from cemt.apps.highlighting import annotated
from cemt.corpus import Files
from cemt.corpus.reading import read_lists
from cemt.report.review_page import page as page_of
from support.browser import PHONE, fits
from support.browser import browser as browser
from support.browser import visit as visit
from support.localisation import xliff_of
from support.runs import RECORDS, cli
from support.word_scores import HOSTILE, SHOWN, sources_and_lists


@pytest.fixture(scope="module")
def estimator(example_model):
    return cemt.load(example_model)


def scored(*texts):
    return [
        cemt.Hypothesis(text, -n, token_logprobs=[-0.5] * (len(text.split()) + 1))
        for n, text in enumerate(texts)
    ]


def test_the_page_sorts_marks_and_offers(estimator, visit, tmp_path):
    results = cemt.highlight(estimator, *sources_and_lists(RECORDS[:40]), output=tmp_path / "page.html")
    page = visit()
    marks, offers = page.locator("#rows [role=button]"), page.locator("#offers ins")
    assert "A sentence is correct if" in page.text_content("body")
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
    marks.nth(n + 1).press("Enter")
    assert offers.all_text_contents() == offered[n + 1]
    page.get_by_role("button", name="Close").tap()
    assert offers.count() == 0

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
    assert page.locator("#rows mark").all_text_contents() == ["43"] and not page.locator("i").count()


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
        page.keyboard.press("Escape")


def test_ten_thousand_sentences_are_all_within_reach_of_a_small_page(estimator, visit, tmp_path):
    [batch] = estimator.batches(*sources_and_lists(RECORDS[:50]))
    keys = [pa.array([json.dumps(f"s{block}-{n}") for n in range(50)]) for block in range(200)]
    records = annotated(estimator, batch, 0.5)
    (tmp_path / "page.html").write_bytes(
        b"".join(page_of(estimator, (records.append_column("key", block_keys) for block_keys in keys)))
    )
    page = visit()
    page.click("#next-below")
    assert page.inner_text("#place") == "Page 2 of 100" and page.locator("#rows tr").count() == 100
    page.fill("#find", "S199-49")
    assert page.locator(".translation").all_text_contents() == [RECORDS[49]["hypotheses"][0]["text"]]


def saved_table(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path


def test_decisions_outlast_a_reload_and_come_back_as_they_were_typed(estimator, visit, tmp_path):
    sources, texts = ["=1+1", "Il pleut.", "Oui.", "Non."], ['- "Yes", he; said', "It rain.", "Yes.", "No."]
    cemt.highlight(estimator, sources, texts, output=tmp_path / "page.html")
    page = visit()
    rows, typed = page.locator("#rows tr"), "@home; +1\nIt <b>rains."
    rows.nth(0).get_by_role("button", name="Accept").tap()
    page.keyboard.press("e")  # The next row has the focus.
    page.fill("textarea", typed)  # It is never confirmed.
    rows.nth(2).get_by_role("button", name="Accept").click()
    rows.nth(2).get_by_role("button", name="Undo").click()
    rows.nth(3).get_by_role("button", name="Edit").click()
    page.fill("textarea >> nth=-1", "Never mind.")
    page.keyboard.press("Escape")
    page.reload()
    assert page.inner_text("#progress") == "2 of 4 reviewed" and page.text_content(".correction") == typed
    file = saved_table(page, tmp_path / "reviewed.csv")
    with file.open(encoding="utf-8-sig", newline="") as stream:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(stream) for cell in row)
    [lists] = read_lists(Files(file))
    assert (lists.sources.to_pylist(), lists.texts.to_pylist()) == (sources[:2], texts[:2])
    assert lists.references.to_pylist() == [[texts[0]], [typed]] and lists.ratings.tolist() == [100, 0]
    cemt.highlight(estimator, sources, ["Other.", *texts[1:]], output=tmp_path / "other.html")
    assert visit(tmp_path / "other.html").inner_text("#progress") == "1 of 4 reviewed"
    page = visit()
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#forget")
    assert page.inner_text("#progress") == "0 of 4 reviewed" and page.evaluate("localStorage.length") == 0


def test_the_saved_table_recalibrates_and_trains(example_model, visit, write, tmp_path):
    records = [record | {"source": f"{record['source']} Oui."} for record in RECORDS[:150]]
    pairs = [(record["source"], record["hypotheses"][0]["text"] + " Yes.") for record in records]
    file = write("a.xlf", xliff_of(pairs, "fr", "en"))
    assert cli("highlight", example_model, "--hypotheses", file, "-o", tmp_path / "page.html") == 0
    page = visit()
    references = [record["references"][0] + " Yes." for record in records]
    page.evaluate("texts => texts.forEach((text, n) => decide(sentences[n], text)) ?? draw()", references)
    table = saved_table(page, tmp_path / "reviewed.csv")
    assert f'0,"{file}","app","","u0",' in table.read_text()
    assert cli("evaluate", example_model, "--hypotheses", table, "--recalibrate", tmp_path / "new") == 0
    settings = (
        "data=files",
        f"data.train.hypotheses={table}",
        "trainer.max_epochs=1",
        f"cache_dir={tmp_path}/store",
    )
    assert cli("train", *settings, f"hydra.run.dir={tmp_path}/run") == 0
    assert all(cemt.load(tmp_path / model).score(["Oui."], ["Yes."]) for model in ("new", "run/model"))


def test_an_alternative_starts_a_correction(estimator, visit, tmp_path):
    lists = [["He is coming.", "He is not coming."]]
    cemt.highlight(estimator, ["Il ne vient pas."], lists, threshold=1, output=tmp_path / "page.html")
    page = visit()
    page.get_by_role("button", name="coming", exact=True).tap()
    page.tap("#offers li button")
    page.keyboard.press("Enter")
    assert page.text_content(".correction") == "He is not coming."


def test_the_search_folds_and_the_counts_follow_it(estimator, visit, tmp_path):
    sources, texts = (
        ["L’école a 3 portes.", "Il pleut.", "Straße"],
        ["The school has 4 doors.", "It is raining.", "Street"],
    )
    results = cemt.highlight(estimator, sources, texts, output=tmp_path / "page.html")
    page = visit()
    assert page.locator("#rows td:first-child").all_text_contents() == ["0", "1", "2"]
    page.fill("#find", "l'ECOLE")
    assert (
        page.inner_text("#count")
        == f"1 of 1 sentences are doubted, and {len(results[0].doubtful)} of 6 words."
    )
    page.fill("#find", "strasse")
    assert page.locator(".translation").all_text_contents() == ["Street"]


def test_every_doubted_sentence_says_why(estimator, visit, tmp_path):
    cemt.highlight(estimator, *sources_and_lists(RECORDS[:60]), output=tmp_path / "page.html")
    page = visit()
    page.select_option("#show", "doubted")
    assert (
        5 < page.locator("#rows tr").count() == page.locator("#rows tr:has(.critical, .reason)").count() < 60
    )
    assert "The model was trained on the sources of" in page.inner_text("#notices")


def test_codes_stay_whole_in_right_to_left_text(estimator, visit, tmp_path):
    text = '<a href="x">%1$s</a> שלח הודעה אל {name}'
    cemt.highlight(
        estimator, ['<a href="x">%1$s</a> a écrit à {name}'], [text], output=tmp_path / "page.html"
    )
    page = visit()
    script = """(cell) => { const lefts = [], walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) for (let n = 0; n < walker.currentNode.length; n++) {
        const range = new Range();
        range.setStart(walker.currentNode, n); range.setEnd(walker.currentNode, n + 1);
        lefts.push(range.getBoundingClientRect().left); }
      return lefts; }"""
    lefts = page.locator(".translation").evaluate(script)
    from_left = "".join(character for _, character in sorted(zip(lefts, text, strict=True)))
    assert from_left == "{name} " + "שלח הודעה אל"[::-1] + ' </a>%1$s<a href="x">'


def test_the_page_suits_a_keyboard_a_phone_the_dark_and_a_printer(estimator, visit, tmp_path):
    cemt.highlight(estimator, *sources_and_lists(RECORDS[:130]), output=tmp_path / "page.html")
    page = visit()
    stops = "[...document.querySelectorAll('*')].filter((e) => e.tabIndex >= 0 && !e.disabled).length"
    assert page.evaluate(stops) < 30
    page.focus("#rows tr")
    for key in "ArrowDown", "ArrowDown", "ArrowUp", "a":
        page.keyboard.press(key)
    assert page.locator(".accepted td:first-child").all_text_contents() == ["1"] and page.evaluate(stops) < 30
    page.set_viewport_size(PHONE)
    assert fits(page)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 24, 28)"
    page.evaluate("addEventListener('beforeprint', () => { window.printed = $('rows').children.length; })")
    page.pdf()
    assert page.evaluate("printed") == 130
