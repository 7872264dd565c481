"""A saved model on new labelled data."""

import json
import random

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LogisticRegression

import cemt
from support.runs import RECORDS, TEST, cli, jsonl, metrics, predictions, read_jsonl, train

# Another domain: the same sentences, against references that agree with less.
_RNG = random.Random(0)
HARSH = [
    r | {"references": [" ".join(w if _RNG.random() < 0.8 else "x" for w in r["references"][0].split())]}
    for r in _RNG.sample(RECORDS[260:], 340)
]


def arguments(records, plain=False):
    lists = [
        [h["text"] if plain else cemt.Hypothesis(**h) for h in r["hypotheses"][: 1 if plain else None]]
        for r in records
    ]
    return [r["source"] for r in records], lists, [r["references"] for r in records]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    assert train(folder, "model.heads=all") == 0
    return folder


def test_the_runs_own_test_data_give_its_figures_by_every_way_out(trained, tmp_path, capsys):
    command = "evaluate", trained / "run/model", "--hypotheses", trained / "test.jsonl"
    capsys.readouterr()
    assert cli(*command) == 0
    printed = json.loads(capsys.readouterr().out)
    assert cli(*command, "-o", tmp_path / "new") == 0 and "IROC" in capsys.readouterr().out
    assert json.loads((tmp_path / "new/metrics.json").read_text()) == printed
    returned = cemt.evaluate(
        cemt.load(trained / "run/model"), *arguments(TEST), report=tmp_path / "page.html"
    )
    for level, figures in metrics(trained).items():
        for key in "iroc", "nce", "cer", "ece", "mcc", "rows":
            assert printed[level][key] == returned[level][key] == pytest.approx(figures[key])
        rows = pq.read_table(tmp_path / f"new/predictions/{level}.parquet").to_pydict()
        assert rows == predictions(trained, level)
    for page in "page.html", "new/report.html":
        assert printed["word"]["correctness"]["definition"] in (tmp_path / page).read_text()
    assert cli(*command, "-o", tmp_path / "new") == 1 and "exists already" in capsys.readouterr().err


def test_recalibration_is_platts_and_keeps_the_order_and_the_old_model(trained, tmp_path):
    model, new = trained / "run/model", tmp_path / "new"
    plain = [r | {"hypotheses": [{"text": r["hypotheses"][0]["text"]}]} for r in HARSH]
    before = (model / "model.json").read_bytes()
    inputs = "--hypotheses", jsonl(tmp_path / "in", plain[:200])
    assert cli("evaluate", model, *inputs, "--recalibrate", new, "-o", tmp_path / "old") == 0
    assert (model / "model.json").read_bytes() == before and list(cemt.load(new).model.heads) == ["single"]
    assert cli("score", new, *inputs, "-o", tmp_path / "out") == 0
    records, validation = read_jsonl(tmp_path / "out"), cemt.load(new).model.richest.validation
    scored = {
        "sentence": [r["p_correct"] for r in records],
        "word": [word["p_correct"] for r in records for word in r["words"]],
    }
    for level, probabilities in scored.items():
        rows = pq.read_table(tmp_path / f"old/predictions/{level}.parquet").to_pydict()
        logits = np.log([[p / (1 - p)] for p in rows["p_correct"]])
        peer = LogisticRegression(C=1e6).fit(logits, rows["label"]).predict_proba(logits)[:, 1]
        assert (
            probabilities == pytest.approx(peer, abs=0.02)
            and np.abs(np.subtract(probabilities, rows["p_correct"])).max() > 0.04
        )
    assert validation.confidence == pytest.approx(scored["sentence"], abs=1e-5)
    same = cemt.recalibrate(cemt.load(model), *arguments(HARSH[:200], plain=True))
    assert [result.p_correct for result in same.score(*arguments(HARSH[:200], plain=True)[:2])] == scored[
        "sentence"
    ]


def test_recalibration_on_lists_fits_every_head_and_holds_on_other_sentences(trained):
    old = cemt.load(trained / "run/model")
    new = cemt.recalibrate(old, *arguments(HARSH[:170]))
    assert list(new.model.heads) == list(old.model.heads)
    before, after = (cemt.evaluate(model, *arguments(HARSH[170:]))["word"] for model in (old, new))
    assert after["ece"] < before["ece"] / 2 and after["iroc"] == pytest.approx(before["iroc"], abs=1e-4)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{key: r[key] for key in ("source", "hypotheses")} for r in TEST], "Give --references"),
        (TEST[:20], "50 or more"),
        ([r | {"references": ["zzz"]} for r in TEST], "No sentence of the input is correct"),
    ],
)
def test_data_that_cannot_calibrate_are_refused(trained, tmp_path, capsys, records, message):
    inputs = "--hypotheses", jsonl(tmp_path / "in", records), "--recalibrate", tmp_path / "new"
    assert cli("evaluate", trained / "run/model", *inputs) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_sentences_of_training_are_left_out(trained):
    estimator = cemt.load(trained / "run/model")
    sources = cemt.evaluate(estimator, *arguments(RECORDS[:200] + TEST))["sentence"]["sources"]
    assert sources == 20 + len(TEST)  # A tenth of the first 200 were for validation.


def test_a_report_does_not_replace_a_model(trained):
    with pytest.raises(cemt.InputError, match="part of a saved model"):
        cemt.evaluate(
            cemt.load(trained / "run/model"), *arguments(TEST), report=trained / "run/model/model.json"
        )


def test_a_regressor_of_peoples_labels_is_judged_by_files_and_from_python(tmp_path, write):
    def tags(record):
        right = record["references"][0].split()
        return " ".join("OK" if word in right else "BAD" for word in record["hypotheses"][0]["text"].split())

    def labels(name, records):
        lines = list(map(tags, records))
        scores = [tagged.count("OK") / len(tagged.split()) for tagged in lines]
        files = write(f"{name}.z", "\n".join(map(str, scores))), write(f"{name}.tags", "\n".join(lines))
        return {"scores": scores, "tags": lines}, files

    (_, learned), (keywords, files) = labels("train", RECORDS[:200]), labels("test", TEST)
    settings = ["model=mlp_regressor", "correctness/sentence=human", "correctness/word=tags"]
    for split, paths in ("train", learned), ("test", files):
        settings += [f"data.{split}.scores={paths[0]}", f"data.{split}.tags={paths[1]}"]
    assert train(tmp_path, *settings) == 0
    options = "--hypotheses", tmp_path / "test.jsonl", "--scores", files[0], "--tags", files[1]
    assert cli("evaluate", tmp_path / "run/model", *options, "-o", tmp_path / "out.json") == 0
    estimator = cemt.load(tmp_path / "run/model")
    for figures in (
        json.loads((tmp_path / "out.json").read_text()),
        cemt.evaluate(estimator, *arguments(TEST)[:2], **keywords),
    ):
        assert figures["sentence"]["pearson"] == pytest.approx(metrics(tmp_path)["sentence"]["pearson"])
        assert figures["word"]["mcc"] == pytest.approx(metrics(tmp_path)["word"]["mcc"])
        assert figures["word"]["unlabelled"] == 9 * len(TEST)
    new = cemt.recalibrate(estimator, *arguments(TEST)[:2], **keywords)
    assert new.model.richest.validation.confidence.tolist() == [
        result.score for result in estimator.score(*arguments(TEST)[:2])
    ]
