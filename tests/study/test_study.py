"""The other models and the paper's study, as users run them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import cemt
from cemt.features import FAMILIES
from cemt.store import Examples
from cemt.study.paper import APPENDICES, FIGURES, PAPER_WORD_FEATURES, TABLES
from cemt.training.config.parsing import config_of
from support.runs import RECORDS, TEST, TRAIN, cli, jsonl, metrics, predictions, read_jsonl, train


@pytest.mark.parametrize(
    ("kind", "sentence", "word"),
    [
        ("mlp_regressor", "score", "p_correct"),
        ("naive_bayes", "p_correct", "p_correct"),
        ("direct", "score", "score"),
    ],
)
def test_each_model_reproduces_its_predictions(tmp_path, kind, sentence, word):
    assert train(tmp_path, f"model={kind}") == 0
    assert all(figures["iroc"] > 0.65 for figures in metrics(tmp_path).values())
    model = shutil.move(tmp_path / "run/model", tmp_path / "moved")
    shutil.rmtree(tmp_path / "store")
    assert cli("score", model, "--hypotheses", tmp_path / "test.jsonl", "--all", "-o", tmp_path / "out") == 0
    records = read_jsonl(tmp_path / "out")
    assert [r[sentence] for r in records] == predictions(tmp_path, "sentence")[sentence]
    assert [entry[word] for r in records for entry in r["words"]] == predictions(tmp_path, "word")[word]
    lists = [[cemt.Hypothesis(**h) for h in r["hypotheses"]] for r in TEST]
    results = cemt.load(model).score([r["source"] for r in TEST], lists)
    for result, record in zip(results, records[::10], strict=True):
        assert (result.p_correct, result.score) == (record["p_correct"], record.get("score"))
        assert result.words == [cemt.Word(**entry) for entry in record["words"]]


def test_shuffled_labels_teach_nothing(tmp_path, monkeypatch):
    """Shuffled references would not do: common words are in any reference, and a model learns that."""
    tables = Examples.tables

    def shuffled(*arguments, **options):
        for table in tables(*arguments, **options):
            order = np.random.default_rng(0).permutation(len(table.ranks))
            yield replace(table, labels={name: labels[order] for name, labels in table.labels.items()})

    monkeypatch.setattr(Examples, "tables", shuffled)
    assert train(tmp_path, test=RECORDS[200:400]) == 0
    for figures in metrics(tmp_path).values():
        assert figures["iroc"] == pytest.approx(0.5, abs=0.04)
        assert figures["nce"] == pytest.approx(0, abs=0.02)


def tables(folder):
    study = json.loads((folder / "run/study.json").read_text())
    return {table["name"]: {row["name"]: row for row in table["rows"]} for table in study["tables"]}


def test_the_study_has_every_table_and_agrees_with_the_run(tmp_path):
    assert train(tmp_path, "experiment=paper", learn=TRAIN[:100]) == 0
    found = tables(tmp_path)
    assert list(found) == [*TABLES, *APPENDICES]
    assert all(
        row["figures"] for name in ("table2", "table3", "models", "table5") for row in found[name].values()
    )
    assert all(
        (tmp_path / f"run/figures/{name}.{kind}").stat().st_size
        for name in FIGURES
        for kind in ("svg", "pdf")
    )
    of_the_run = metrics(tmp_path)["word"]["iroc"]
    assert found["table5"]["PER"]["figures"]["iroc"] == pytest.approx(of_the_run, abs=0.005)
    assert "needs the system's phrases" in found["table4"]["SMT model based"]["empty"]


def test_the_study_goes_on_past_a_missing_group_and_a_single_class(tmp_path):
    """Each reference is its hypothesis in reverse, so every word is correct by PER."""
    texts = [r["hypotheses"][0]["text"] for r in TRAIN[:80]]
    learn = [{"hypotheses": [{"text": text}], "references": [" ".join(text.split()[::-1])]} for text in texts]
    assert train(tmp_path, "experiment=paper", "data.tokenize=none", learn=learn, test=None) == 0
    found = tables(tmp_path)
    assert "Every training word is correct" in found["table5"]["PER"]["empty"]
    assert "needs the source text" in found["table3"]["Source"]["empty"]
    assert found["table5"]["Pos"]["figures"] and found["table3"]["Target"]["figures"]


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_split_that_loses_its_scores_midway_is_refused(tmp_path, capsys, split):
    def named(records, name):
        return [
            r | {"hypotheses": [{"text": h["text"], "features": {name: h["score"]}} for h in r["hypotheses"]]}
            for r in records
        ]

    other = jsonl(tmp_path / "other.jsonl", named(TEST, "mine") + named(RECORDS[300:301], "other"))
    assert train(tmp_path, f"data.{split}.hypotheses={other}", learn=named(TRAIN, "mine"), test=None) == 1
    assert f"has the scores other at id {len(TEST)}" in capsys.readouterr().err


def test_two_rows_with_the_same_model_are_both_filled(tmp_path):
    """With no source and no list, one row of Table 4 has features, so it is also the top three."""
    learn = [{"hypotheses": [r["hypotheses"][0]["text"]], "references": r["references"]} for r in TRAIN[:60]]
    assert train(tmp_path, "experiment=paper", "level=word", learn=learn, test=None) == 0
    rows = tables(tmp_path)["table4"]
    assert rows["Top 3"]["figures"]["iroc"] == rows["Target based"]["figures"]["iroc"]


def test_the_study_to_the_letter_has_the_papers_word_features_sgd_and_hard_labels(tmp_path):
    config = config_of(["experiment=paper_exact"])
    assert (config.model.optimizer, config.model.label_smoothing) == ("sgd", 0)
    registered = {name for family in FAMILIES if family.level == "word" for name in family.descriptions}
    assert len(set(PAPER_WORD_FEATURES) & registered) == 17
    assert (
        train(
            tmp_path / "exact", "experiment=paper_exact", "level=word", "planted.share=0", learn=TRAIN[:100]
        )
        == 0
    )
    exact = tables(tmp_path / "exact")
    assert {"model1", "posterior_any"} < set(exact["word_bayes"]) <= {"word", *PAPER_WORD_FEATURES}
    narrowed = f"features.include=[word,{','.join(PAPER_WORD_FEATURES)}]"
    assert train(tmp_path / "bayes", "model=naive_bayes", "level=word", narrowed, learn=TRAIN[:100]) == 0
    expected = metrics(tmp_path / "bayes")["word"]["iroc"]
    assert exact["table4"]["All"]["figures"]["iroc"] == pytest.approx(expected, abs=0.003)
    assert exact["table5"]["PER"]["figures"]["iroc"] > 0.75
