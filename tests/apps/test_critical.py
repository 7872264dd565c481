"""A critical finding decides, for every model and every use; and a model knows its languages."""

import json

import numpy as np
import pytest

import cemt
from cemt.checks import Languages
from support.paths import FIXTURES
from support.runs import RECORDS, TEST, TRAIN, cli, jsonl, metrics, predictions, read_jsonl, train

SOURCE = "Le billet pour le musée coûte 100 euros."
GOOD = "The ticket for the museum costs 100 euros."
BROKEN = {
    "number": GOOD.replace("100", "900"),
    "untranslated": SOURCE,
    "language": "Die Eintrittskarte für das Museum kostet 100 Euro.",
    "repetition": GOOD.replace("for the museum ", "for the museum " * 5),
    "markup": GOOD.replace("ticket", "<b>ticket"),
    "addition": f"Sure! Here is the translation:\n\n{GOOD}",
    "empty": "...",
}
GERMAN = [
    "Das Museum ist an Feiertagen geschlossen.",
    "Wir schicken Ihnen den Vertrag nächste Woche.",
    "Die neue Brücke wird im Frühjahr für den Verkehr geöffnet.",
    "Ich habe noch nie einen so schönen Sonnenuntergang gesehen.",
    "Die Kinder spielen den ganzen Nachmittag im Garten.",
    "Bitte bringen Sie Ihren Ausweis zu dem Termin mit.",
]


def plain(records, broken=()):
    """With first hypotheses alone. At the `broken` indices, both that and the reference copy the source."""
    return [
        record | {"hypotheses": [{"text": record["source"]}], "references": [record["source"]]}
        if index in broken
        else record | {"hypotheses": [{"text": record["hypotheses"][0]["text"]}]}
        for index, record in enumerate(records)
    ]


@pytest.fixture(scope="module", params=["example", "format-1/mlp"])
def estimator(request, example_model):
    return cemt.load(example_model if request.param == "example" else FIXTURES / request.param)


def test_the_sentence_and_the_words_of_the_span_are_under_the_ceiling(estimator):
    for kind, text in BROKEN.items():
        [result] = estimator.score([SOURCE], [text])
        [finding] = [finding for finding in result.findings if finding.critical]
        inside = [word for word in result.words if finding.start <= word.start < finding.end]
        assert finding.kind == kind and result.p_correct <= 0.05
        assert inside and all(word.p_correct <= 0.05 and word.ok is False for word in inside)


def test_other_words_and_good_translations_are_left_alone(example_model):
    good, bad = cemt.load(example_model).score([SOURCE] * 2, [GOOD, BROKEN["number"]])
    assert not good.findings and good.p_correct > 0.05
    assert [word.text for word in bad.words if word.p_correct <= 0.05] == ["900"]


@pytest.mark.parametrize("rule", [{"threshold": 0}, {"least": 1}, {"precision": 0.3}])
def test_no_rule_accepts_one(example_model, rule):
    texts = [GOOD, *BROKEN.values()] + [record["hypotheses"][0]["text"] for record in TEST]
    sources = [SOURCE] * (1 + len(BROKEN)) + [record["source"] for record in TEST]
    decisions = cemt.filter(cemt.load(example_model), sources, texts, **rule)
    assert not any(decision.accept for decision in decisions[1 : 1 + len(BROKEN)])
    assert decisions.summary.critical == dict.fromkeys(BROKEN, 1) and decisions.summary.accepted > 20
    assert "7 have a critical finding" in str(decisions.summary)


def test_selection_prefers_a_hypothesis_without_one(example_model, tmp_path, capsys):
    estimator = cemt.load(example_model)
    poor = "Note of the gallery is 100 euros costly."
    lists = [[text] * 4 + [poor] for text in BROKEN.values()] + [["", BROKEN["number"]]]
    sources = [SOURCE] * len(lists)
    expected = [poor] * len(BROKEN) + [BROKEN["number"]]
    assert [result.text for result in cemt.select(estimator, sources, lists)] == expected
    recombined = cemt.recombine(estimator, sources, lists)
    checked = cemt.check(sources, list(recombined), source_language="fr", target_language="en")
    assert [any(finding.critical for finding in findings) for findings in checked] == [False] * len(
        BROKEN
    ) + [True]
    records = [{"source": SOURCE, "hypotheses": [{"text": text} for text in texts]} for texts in lists]
    assert cli("select", example_model, "--hypotheses", jsonl(tmp_path / "in", records)) == 0
    assert capsys.readouterr().out.splitlines() == expected
    assert any("For 1 of 8 sentences, every hypothesis" in notice for notice in recombined.notices)


def test_selection_rescues_lists_that_start_in_another_language_or_with_another_line(example_model):
    estimator = cemt.load(example_model)
    sources = [record["source"] for record in TEST]
    texts = [record["hypotheses"][0]["text"] for record in TEST]
    chosen = cemt.select(estimator, sources[:6], list(zip(GERMAN, texts, strict=False)))
    assert [result.text for result in chosen] == texts[:6]
    chosen = cemt.select(
        estimator, sources, [[other, other, text] for other, text in zip(texts[::-1], texts, strict=True)]
    )
    assert np.mean([result.rank == 2 for result in chosen]) > 0.85


def test_an_ignored_check_decides_nothing_and_voids_the_bound(example_model):
    estimator = cemt.load(example_model, ignore=["number"])
    [decision] = cemt.filter(estimator, [SOURCE], [BROKEN["number"]], threshold=0.06)
    assert decision.accept and not decision.findings
    with pytest.raises(cemt.InputError, match="all the checks"):
        cemt.filter(estimator, [SOURCE], [GOOD], precision=0.3)


def test_a_regressor_gives_a_score_of_its_worst_tenth(tmp_path):
    assert train(tmp_path, "model=mlp_regressor", learn=plain(TRAIN), test=plain(TEST)) == 0
    estimator = cemt.load(tmp_path / "run/model")
    good, *bad = cemt.filter(estimator, [SOURCE] * (1 + len(BROKEN)), [GOOD, *BROKEN.values()], least=1)
    worst = np.quantile(-estimator.model.richest.validation.confidence, 0.8)  # The measure is an error rate.
    assert good.accept and good.score < worst
    assert all(decision.score >= worst and not decision.accept for decision in bad)


def test_a_runs_figures_and_its_bound_are_of_the_whole_rule(tmp_path):
    """By their references the copies are correct, so only the checks can reject them."""
    long = [record for record in RECORDS[200:] if len(record["source"].split()) > 6]
    val = plain(long[:60], range(0, 60, 6))
    test = plain(long[60:120], range(0, 60, 5))
    assert (
        train(tmp_path, f"data.val.hypotheses={jsonl(tmp_path / 'val', val)}", learn=plain(TRAIN), test=test)
        == 0
    )
    model = tmp_path / "run/model"
    arguments = ("--hypotheses", tmp_path / "test.jsonl")
    assert cli("score", model, *arguments, "-o", tmp_path / "out") == 0
    records, rows, words = (
        read_jsonl(tmp_path / "out"),
        *(predictions(tmp_path, level) for level in ("sentence", "word")),
    )
    assert rows["p_correct"] == [record["p_correct"] for record in records]
    assert max(rows["p_correct"][::5]) <= 0.05 and not any(rows["accepted"][::5]) and all(rows["label"][::5])
    for name in "p_correct", "ok":
        assert words[name] == [word[name] for record in records for word in record["words"]]
    assert cli("evaluate", model, *arguments, "-o", tmp_path / "again.json") == 0
    again = json.loads((tmp_path / "again.json").read_text())["sentence"]
    assert all(
        again[name] == metrics(tmp_path)["sentence"][name] for name in ("iroc", "nce", "cer", "planted")
    )

    estimator = cemt.load(model)
    held_out = estimator.score([r["source"] for r in val], [r["hypotheses"][0]["text"] for r in val])
    passed = [result.p_correct for result in held_out if not any(f.critical for f in result.findings)]
    assert len(passed) == 50 and estimator.model.richest.validation.confidence.tolist() == passed


def test_training_records_the_languages(example_model, tmp_path):
    assert json.loads((example_model / "model.json").read_text())["languages"] == {
        "source": "fr",
        "target": "en",
    }
    assert train(tmp_path, "data.target_language=en-GB", "planted.share=0") == 0
    assert cemt.load(tmp_path / "run/model").languages == Languages("fr", "en-GB")


def test_a_model_that_rewrites_within_one_language_accepts_a_copy(tmp_path):
    learn = [record | {"source": record["references"][0]} for record in plain(TRAIN)]
    assert train(tmp_path, "planted.share=0", "data.swap_check=false", learn=learn, test=None) == 0
    estimator = cemt.load(tmp_path / "run/model")
    assert estimator.languages == Languages("en", "en") and not estimator.score([GOOD], [GOOD])[0].findings


def test_training_refuses_other_languages_than_those_named(tmp_path, capsys):
    assert train(tmp_path, "data.target_language=de") == 1
    assert "translations of data.train are mostly in English, not in German" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["score", "select", "highlight", "filter --least 1"])
def test_a_file_in_other_languages_stops(example_model, write, capsys, command):
    french = write("fr", "\n".join(r["source"] for r in TEST[:6]))
    german = write("de", "\n".join(GERMAN))
    english = write("en", "\n".join(record["references"][0] for record in TEST[:6]))
    for side, files in ("target", (french, german)), ("source", (german, english)):
        arguments = *command.split(), example_model, "--source", files[0], "--hypotheses", files[1]
        assert cli(*arguments) == 1
        out, err = capsys.readouterr()
        assert not out and "mostly in German" in err and f"--{side}-language" in err
        assert cli(*arguments, f"--{side}-language", "de") == 0
        assert "mostly in" not in capsys.readouterr().err


def test_named_languages_replace_the_models_with_a_notice(example_model):
    results = cemt.load(example_model, target_language="de").score([SOURCE], [BROKEN["language"]])
    assert not results[0].findings and "trained on French into English" in results.notices[0]
    assert not cemt.load(example_model, target_language="en-US").score([SOURCE], [GOOD]).notices


def test_a_file_of_copies_gets_findings_and_does_not_stop(example_model):
    sources = [record["source"] for record in RECORDS if len(record["source"].split()) > 5]
    assert (
        np.mean([result.p_correct <= 0.05 for result in cemt.load(example_model).score(sources, sources)])
        > 0.99
    )
