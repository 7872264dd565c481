"""A model has a head for each kind of input: lists or single translations, with or without scores."""

import logging

import numpy as np
import pytest

import cemt
from support.runs import RECORDS, TRAIN, cli, jsonl, predictions, read_jsonl, train

NEW = RECORDS[200:]


def changed(records, size=None, scores=True):
    """Return the records with their lists cut to a size, and optionally without scores."""
    return [
        r | {"hypotheses": [h if scores else {"text": h["text"]} for h in r["hypotheses"][:size]]}
        for r in records
    ]


def named(records, *names):
    """Return the records with each hypothesis' score under each of these names."""
    return [
        r
        | {
            "hypotheses": [
                {"text": h["text"], "features": dict.fromkeys(names, h["score"])} for h in r["hypotheses"]
            ]
        }
        for r in records
    ]


def scored(folder, records, *options):
    """Score the records with the folder's model, and return the results."""
    files = ["--hypotheses", jsonl(folder / "in", records), "-o", folder / "out"]
    assert cli("score", folder / "run/model", *files, *options) == 0
    return read_jsonl(folder / "out")


MIXED = [record for pair in zip(NEW[:20], changed(NEW[20:40], 1), strict=True) for record in pair]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    assert train(folder, "model.heads=all", "trainer.max_epochs=10", test=MIXED) == 0
    return folder


@pytest.mark.parametrize(
    ("size", "scores", "head"),
    [
        (10, True, "list+scores"),
        (2, True, "list+scores"),
        (3, False, "list"),
        (1, True, "single+scores"),
        (1, False, "single"),
    ],
)
def test_each_kind_of_input_gets_its_head_and_calibrated_words(trained, size, scores, head):
    records = scored(trained, changed(NEW, size, scores))
    assert {record["head"] for record in records} == {head}
    assert cli("label", "--hypotheses", trained / "in", "--top", 1, "-o", trained / "labels") == 0
    labels = np.concatenate([record["per"] for record in read_jsonl(trained / "labels")])
    p = np.array([word["p_correct"] for record in records for word in record["words"]])
    assert np.abs(np.bincount((p * 5).astype(int), p - labels)).sum() / len(p) < 0.05
    assert np.mean((p - labels) ** 2) < 0.85 * labels.var()


def test_a_result_is_the_same_alone_among_other_kinds_and_in_the_runs_predictions(trained):
    together = scored(trained, MIXED, "--all")
    assert {record["head"] for record in together} == {"list+scores", "single+scores"}
    assert [record["p_correct"] for record in together] == predictions(trained, "sentence")["p_correct"]
    assert scored(trained, MIXED) == [record for record in together if record["rank"] == 0]
    for n in 2, 3:
        alone = [record | {"id": n} for record in scored(trained, [MIXED[n]], "--all")]
        assert alone == [record for record in together if record["id"] == n]


def test_lists_with_and_without_scores_may_share_a_file_or_a_call(trained, tmp_path, capsys):
    mixed = [*NEW[:2], *changed(NEW[2:3], scores=False), NEW[3]]
    records = scored(trained, mixed)
    assert [record["head"] for record in records] == ["list+scores"] * 2 + ["list", "list+scores"]
    lists = [[cemt.Hypothesis(**fields) for fields in record["hypotheses"]] for record in mixed]
    results = cemt.load(trained / "run/model").score([record["source"] for record in mixed], lists)
    assert [(result.id, result.p_correct) for result in results] == [
        (record["id"], record["p_correct"]) for record in records
    ]
    assert train(tmp_path, learn=TRAIN + mixed) == 1 and "from id 202 on" in capsys.readouterr().err


def test_a_named_head_is_as_if_the_rest_were_not_given(trained, capsys):
    assert scored(trained, NEW[:9], "--head", "single") == scored(trained, changed(NEW[:9], 1, False))
    assert scored(trained, NEW[:9], "--head", "list") == scored(trained, changed(NEW[:9], 10, False))
    for head, message in ("list+scores", "lacks token log-probabilities"), ("lists", "one of list+scores"):
        assert cli("score", trained / "run/model", "--hypotheses", trained / "in", "--head", head) == 1
        assert message in capsys.readouterr().err


def test_hypotheses_far_past_the_lists_of_training_are_judged_alone(trained):
    long = [r | {"hypotheses": r["hypotheses"] * 3} for r in NEW[:2]]
    records = scored(trained, long, "--all")
    assert [record["head"] for record in records] == (["list+scores"] * 20 + ["single+scores"] * 10) * 2
    assert [r for r in records if r["rank"] < 20] == scored(trained, changed(long, 20), "--all")


def test_inputs_far_from_training_are_mentioned_once_even_one_at_a_time(trained, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("cemt"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("cemt"), "propagate", False)
    for times, messages in (1, 0), (40, 1):
        estimator = cemt.load(trained / "run/model")
        for record in NEW[:25]:
            estimator.score([record["source"] * times], [[record["hypotheses"][0]["text"] * times]])
        assert len(caplog.messages) == messages


def test_the_held_out_sentences_are_the_validation_sources_first_hypotheses(tmp_path):
    val = jsonl(tmp_path / "val", NEW[100:160] + NEW[100:110])
    assert train(tmp_path, f"data.val.hypotheses={val}", "level=sentence", "model.pool_words=false") == 0
    model = cemt.load(tmp_path / "run/model").model
    records = scored(tmp_path, NEW[100:160])
    assert model.richest.validation.confidence.tolist() == [record["p_correct"] for record in records]
    assert cli("label", "--hypotheses", tmp_path / "in", "--top", 1, "-o", tmp_path / "labels") == 0
    threshold = model.correctness["sentence"]["threshold"]
    expected = [record["werg"] <= threshold for record in read_jsonl(tmp_path / "labels")]
    assert model.richest.validation.correct.tolist() == expected


def test_scores_count_only_where_their_names_and_number_match(tmp_path, caplog, monkeypatch):
    settings = "model.heads=all", "level=sentence", "features.include=[score.*,length_ratio]"
    assert train(tmp_path, *settings, learn=named(TRAIN, "a", "b"), test=None) == 0
    records = [named(NEW[:1], *names)[0] for names in ("ab", "a", "ba", "abc", "cd", "")]
    monkeypatch.setattr(logging.getLogger("cemt"), "handlers", [caplog.handler])
    heads = [record["head"] for record in scored(tmp_path, records * 2)]
    assert heads == ["single+scores", "single", "single+scores", "single", "single", "single"] * 2
    assert caplog.messages == [
        "The system's scores are not used where the input differs: "
        "it has the scores a at id 1, where training had a, b."
    ]


def test_a_model_of_scores_alone_refuses_other_scores_anywhere_in_a_file(tmp_path, capsys):
    assert train(tmp_path, "features=base", "model.heads=all", learn=named(TRAIN, "mine"), test=None) == 0
    other = jsonl(tmp_path / "other", named(NEW[:9], "mine") + named(NEW[:1], "other"))
    assert cli("score", tmp_path / "run/model", "--hypotheses", other, "-o", tmp_path / "out") == 1
    assert "has the scores other at id 9" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_training_refuses_test_data_of_another_kind(tmp_path, capsys):
    assert train(tmp_path, test=changed(NEW[:30], scores=False)) == 1
    assert "cemt evaluate" in capsys.readouterr().err
