"""Planted errors: how they are made, what training learns from them, and the table of every run."""

import json

import numpy as np
import pytest

import cemt
from cemt.corpus import Tokenizer
from cemt.planting import KINDS, LEARNED, plant
from cemt.training import detectors
from support.runs import RECORDS, TEST, TRAIN, cli, jsonl, metrics, train

SOURCE = "Marie n'a pas payé les 25 euros à <b>Paul</b> hier soir."
TEXT = "Yesterday Mary did not pay the 25 euros to <b>Paul</b> in the evening."
OTHER = "The old harbour of Lisbon looks lovely during autumn."
SOURCES, TEXTS = [r["source"] for r in RECORDS], [r["hypotheses"][0]["text"] for r in RECORDS]


def planted(kind, source=SOURCE, text=TEXT, language="en"):
    """What many seeds make of the text."""
    made = (
        plant([source, "autre"], [text, OTHER], [kind], Tokenizer(), language, seed) for seed in range(40)
    )
    return [error for errors in made for error in errors if error.row == 0]


def texts(*arguments):
    return {error.text for error in planted(*arguments)}


def test_each_kind_makes_its_error():
    assert texts("copy") == {SOURCE} and texts("other_line") == {OTHER}
    assert texts("half_missing") == {"Yesterday Mary did not pay the", "Yesterday Mary did not pay the."}
    assert texts("lost_negation") == {TEXT.replace("not ", "")}
    assert texts("lost_markup") == {TEXT.replace("<b>", ""), TEXT.replace("</b>", "")}
    assert texts("replaced_name") == {TEXT.replace(name, "Lisbon") for name in ("Mary", "Paul")}
    assert all(len(text) == len(TEXT) and "25" not in text for text in texts("changed_number"))
    assert all(0.4 < len(text) / len(TEXT) < 0.95 for text in texts("dropped_span"))


@pytest.mark.parametrize("kind", ["loop", "chatter", "added_span", "replaced_word"])
def test_the_span_is_what_was_put_in(kind):
    errors = planted(kind)
    assert errors
    for error in errors:
        before, new, after = (
            error.text[: error.start],
            error.text[error.start : error.end],
            error.text[error.end :],
        )
        assert new and TEXT.startswith(before) and TEXT.endswith(after)
        assert (before + after == TEXT) != (kind == "replaced_word")
        assert new.strip() in OTHER or kind in ("loop", "chatter")


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "She doesn't know.", "She does know."),
        ("fr-CA", "Elle ne sait pas nager.", "Elle sait nager."),
        ("de", "Das ist kein Problem.", "Das ist ein Problem."),
        ("zh", "他不喜欢咖啡。", "他喜欢咖啡。"),
    ],
)
def test_negation_is_lost_in_the_language_of_the_text(language, text, expected):
    assert texts("lost_negation", "x", text, language) == {expected}
    assert not texts("lost_negation", "x", text, None)


def test_planting_is_seeded_and_takes_its_share():
    def errors(seed, share=1):
        return plant(SOURCES, TEXTS, ["other_line"], Tokenizer(), "en", seed, share)

    assert errors(0) == errors(0) != errors(1)
    assert len(errors(0, 0.3)) == pytest.approx(0.3 * len(TEXTS), rel=0.2) and not errors(0, 0)
    assert not plant(["a", "b"], ["", "…"], list(KINDS), Tokenizer(), "en", 0)


def test_detectors_reject_what_rules_cannot_see_and_leave_real_output_alone(example_model, tmp_path):
    cache = f"cache_dir={example_model.parent.parent}/store"
    assert cli("train", "planted.share=0", cache, f"hydra.run.dir={tmp_path}/run") == 0
    table = metrics(example_model.parent.parent)["sentence"]["planted"]["kinds"]
    for kind in "other_line", "half_missing":
        assert table[kind]["accepted"] <= 0.05
    estimators = cemt.load(example_model), cemt.load(tmp_path / "run/model")

    def shares(texts):
        """Of each probability without the detectors, where no rule finds anything."""
        pairs = zip(*(estimator.score(SOURCES, texts) for estimator in estimators), strict=True)
        return np.array([ours.p_correct / plain.p_correct for ours, plain in pairs if not ours.findings])

    halves = [" ".join(text.split()[: len(text.split()) // 2]) + "." for text in TEXTS]
    assert np.mean(shares(halves) < 1) > 0.7 and np.mean(shares(TEXTS[::-1]) < 1) > 0.7
    assert shares(TEXTS).max() == 1 and np.mean(shares(TEXTS) == 1) > 0.7
    assert not cemt.load(tmp_path / "run/model").model.richest.detectors


def test_errors_are_made_from_training_sentences_alone(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(detectors, "plant", lambda *given: calls.append(given) or plant(*given))
    val = f"data.val.hypotheses={jsonl(tmp_path / 'val', RECORDS[300:350])}"
    assert train(tmp_path, val, "planted.kinds=[other_line,lost_negation]") == 0
    assert sorted(source for call in calls for source in call[0]) == sorted(r["source"] for r in TRAIN)
    assert {kind for call in calls for kind in call[2]} == {"other_line", "lost_negation"} < set(LEARNED)


def test_recalibration_calms_a_detector_that_a_new_domain_misleads(example_model):
    """Each translation ends in a name that the source lacks and the model has never seen."""
    estimator, wordy = cemt.load(example_model), "{} Zuzu Quok Bax".format
    records = [
        r for r in RECORDS if not estimator.model.has_seen(estimator.batches([r["source"]], [""])[0])[0]
    ]
    given = [r["source"] for r in records], [wordy(r["hypotheses"][0]["text"]) for r in records]
    new = cemt.recalibrate(estimator, *given, [wordy(r["references"][0]) for r in records])
    old_threshold, new_threshold = (
        each.model.richest.detectors["sentence"].ok_above for each in (estimator, new)
    )
    assert new_threshold < old_threshold


def test_the_table_is_in_every_result(example_model, tmp_path, capsys):
    run = example_model.parent
    table = metrics(run.parent)["sentence"]["planted"]
    assert (
        table["head"] == "single"
        and {"copy", "loop", "changed_number", *LEARNED[:3]} <= table["kinds"].keys()
    )
    assert table["kinds"]["copy"] | {"sentences": 0} == {
        "error": KINDS["copy"].description,
        "sentences": 0,
        "found": 1,
        "accepted": 0,
    }
    assert 0.3 < table["kinds"]["replaced_word"]["accepted"] < 0.6  # which it cannot see
    assert "the second half left out" in (run / "report.html").read_text()
    new = [record | {"source": f"Bon, {record['source']}"} for record in TEST]
    assert (
        cli("evaluate", example_model, "--hypotheses", jsonl(tmp_path / "in", new), "-o", tmp_path / "out")
        == 0
    )
    assert "the second half left out" in capsys.readouterr().out
    assert "the second half left out" in (tmp_path / "out/report.html").read_text()
    found = json.loads((tmp_path / "out/metrics.json").read_text())["sentence"]["planted"]["kinds"]
    assert found["loop"]["sentences"] > 50


@pytest.mark.parametrize("settings", [["features=base"], ["features=nbest"], ["model=direct"]])
def test_a_model_that_needs_scores_or_lists_has_its_table_too(tmp_path, capsys, settings):
    assert train(tmp_path, *settings) == 0
    assert ("learns no planted errors" in capsys.readouterr().err) == (settings != ["model=direct"])
    table = metrics(tmp_path)["sentence"]["planted"]
    assert table["head"] != "single" and table["kinds"]["copy"]["accepted"] == 0


def test_folds_are_pooled(tmp_path):
    assert train(tmp_path, "data.folds=2", "planted.share=0", "model.heads=all", test=None) == 0
    table = metrics(tmp_path)["sentence"]["planted"]
    assert table["head"] == "single" and 190 < table["kinds"]["loop"]["sentences"] <= len(TRAIN)


@pytest.mark.parametrize(
    "setting", ["planted.share=2", "planted.kinds=[typo]", "data.source_language=French"]
)
def test_bad_settings_are_refused(tmp_path, capsys, setting):
    assert train(tmp_path, setting) == 1 and "must be" in capsys.readouterr().err
