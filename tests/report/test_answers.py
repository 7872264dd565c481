"""The opening of a report, and the report in a real browser."""

import json

import numpy as np
import pyarrow as pa
import pytest

from cemt.evaluation.uses import acceptance, marking
from cemt.report.answers import answers
from cemt.report.samples import Estimate, MarkedText
from support.browser import PHONE, fits
from support.browser import browser as browser
from support.browser import visit as visit
from support.runs import RECORDS


def test_acceptance_is_counted_as_a_filter_would_decide():
    confidence = np.linspace(1, 0.01, 100)
    labels, critical = np.arange(100) < 60, np.arange(100) == 0
    rows = pa.table({"source_id": range(100), "label": labels, "critical": critical})
    found = acceptance(pa.concat_tables([rows, rows[:30]]), np.append(confidence, confidence[:30]))
    shares = [(row["accepted"], row["precision"], row["wrong_let_through"]) for row in found["shares"]]
    assert np.allclose(
        shares, [(0.1, 1, 0), (0.25, 1, 0), (0.5, 1, 0), (0.75, 59 / 75, 0.4), (0.99, 59 / 99, 1)]
    )
    assert (found["sentences"], found["correct_rate"]) == (100, 0.6)
    bounds = {bound["precision"]: bound["accepted"] for bound in found["bounds"]}
    assert 0.59 <= bounds[0.9] <= 59 / 90 and bounds[0.9] < bounds[0.8] <= 59 / 80


def test_marks_are_measured_on_the_wrong_words():
    rows = pa.table({"ok": [False, False, True, True, True], "label": [0, 1, 0, 0, 1]})
    assert marking(rows) == {"marked": 0.4, "precision": 0.5, "recall": pytest.approx(1 / 3)}


def test_a_model_without_skill_is_not_recommended(example_model):
    metrics = json.loads((example_model.parent / "metrics.json").read_text())
    metrics["sentence"]["top"]["intervals"]["iroc"] = [0.45, 0.8]
    assert "do not filter by it" in answers(metrics)[0][1]


def test_an_example_keeps_its_text_and_sets_its_codes_apart():
    estimate = Estimate(0.1, True, False, False)
    text = MarkedText("%s שלום <b>", [(0, 2, estimate), (3, 7, estimate)])
    runs = [(is_code, "".join(piece for piece, _ in pieces)) for is_code, pieces in text.runs()]
    assert text.direction == "rtl" and [run for run in runs if run[1]] == [
        (True, "%s"),
        (False, " שלום "),
        (True, "<b>"),
    ]


def test_the_report_answers_first_and_fits_a_phone(example_model, visit):
    page = visit(example_model.parent / "report.html")
    assert page.inner_text("h2") == "What the model is good for"
    questions = page.locator("h3").all_inner_texts()[:3]
    assert questions == [
        "How much can be accepted without review?",
        "Does it find the wrong words?",
        "What does it miss?",
    ]
    assert "a word replaced" in page.inner_text("h3:has-text('miss') + p")
    assert "ranked above a wrong one" in page.inner_text(".measures th:has-text('IROC')")
    sources = page.locator(".example:has(> small:text-is('Source')) > div").all_text_contents()
    assert len(sources) == 12 and set(sources) <= {record["source"] for record in RECORDS}
    page.set_viewport_size(PHONE)
    assert fits(page)
