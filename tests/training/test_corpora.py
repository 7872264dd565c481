"""Several corpora in one run, and blind test files."""

import json

import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

import cemt
from support.runs import RECORDS, jsonl, read_jsonl

QUICK = "trainer.max_epochs=3", "model.heads=richest", "planted.share=0"


def run_in(folder, name, *settings):
    return cemt.train([*QUICK, f"cache_dir={folder}/store", f"hydra.run.dir={folder}/{name}", *settings])


def text_of(record):
    return record["hypotheses"][0]["text"]


def test_corpora_with_their_own_files_and_languages_are_measured_apart_and_together(tmp_path):
    """One has French lists with scores. The other has its own test files, of plain lines from English."""
    settings = [f"+data.sets.lists.train.hypotheses={jsonl(tmp_path / 'lists.jsonl', RECORDS[:100])}"]
    for split, records in ("train", RECORDS[100:220]), ("test", RECORDS[220:260]):
        sides = {
            "source": map(text_of, records),
            "hypotheses": (
                " ".join(record["source"].split()[: 4 + number % 5]) for number, record in enumerate(records)
            ),
            "references": (record["source"] for record in records),
        }
        for key, lines in sides.items():
            (path := tmp_path / f"{split}.{key}").write_text("\n".join(lines) + "\n")
            settings.append(f"+data.sets.back.{split}.{key}={path}")
    run = run_in(tmp_path, "run", *settings, "+data.sets.back.pair=en-fr")
    assert run.estimator.languages.target is None and "logprobs" not in run.estimator.model.inputs.present
    for level, figures in run.metrics.items():
        rows = pq.read_table(run.folder / f"predictions/{level}.parquet").to_pylist()
        assert (
            figures["rows"]
            == len(rows)
            == len({(row["id"], row["rank"], row.get("position")) for row in rows})
        )
        for name in "lists", "back":
            labels, outputs = zip(
                *((row["label"], row["p_correct"]) for row in rows if row["set"] == name), strict=True
            )
            assert figures["sets"][name]["rows"] == len(labels)
            if len(set(labels)) == 2:
                assert figures["sets"][name]["iroc"] == pytest.approx(roc_auc_score(labels, outputs))
        assert {row["set_id"] for row in rows if row["set"] == "back"} == set(range(40))
    lines = (run.folder / "predictions/back/submission/sentences/predictions.txt").read_text().splitlines()
    assert [line.split("\t")[0] for line in lines[3:]] == ["en-fr"] * 40


@pytest.mark.parametrize(("first", "second", "kept"), [(2, 3, 3), (2, "null", 10)])
def test_scoring_keeps_as_many_hypotheses_as_the_corpus_that_kept_most(tmp_path, first, second, kept):
    settings = ["level=word", "data.top=1"]
    for name, records, top in ("a", RECORDS[:60], first), ("b", RECORDS[60:120], second):
        settings += [f"+data.sets.{name}.train.hypotheses={jsonl(tmp_path / name, records)}"]
        settings += [f"+data.sets.{name}.top={top}"]
    estimator = run_in(tmp_path, "run", *settings).estimator
    hypotheses = [cemt.Hypothesis(f"he {n}", score=-n, token_logprobs=[0, -n]) for n in range(10)]
    assert len(estimator.score(["il croit"], [hypotheses], all=True)) == kept


def test_ratings_on_different_scales_are_refused_until_they_are_standardised(tmp_path):
    settings = ["correctness/sentence=human", "level=sentence", "model.pool_words=false"]
    for name, records, offset in ("da", RECORDS[:100], 50), ("mqm", RECORDS[100:200], -25):
        rated = [
            {
                "source": record["source"],
                "hypotheses": [{"text": text_of(record), "rating": offset + len(text_of(record)) / 10}],
            }
            for record in records
        ]
        settings.append(f"+data.sets.{name}.train.hypotheses={jsonl(tmp_path / f'{name}.jsonl', rated)}")
    with pytest.raises(cemt.InputError, match="standardise_ratings"):
        run_in(tmp_path, "run", *settings)
    figures = run_in(tmp_path, "run", *settings, "data.standardise_ratings=true").metrics["sentence"]
    assert 0 < figures["correctness"]["threshold"] < 1 and set(figures["sets"]) == {"da", "mqm"}


def test_a_blind_test_set_gets_the_predictions_of_a_labelled_one(tmp_path):
    test = RECORDS[100:130]
    blind = [{key: value for key, value in record.items() if key != "references"} for record in test]
    files = "data=files", f"data.train.hypotheses={jsonl(tmp_path / 'train.jsonl', RECORDS[:100])}"
    labelled = run_in(
        tmp_path, "labelled", *files, f"data.test.hypotheses={jsonl(tmp_path / 'test.jsonl', test)}"
    )
    run = run_in(tmp_path, "blind", *files, f"data.test.hypotheses={jsonl(tmp_path / 'blind.jsonl', blind)}")
    rows = pq.read_table(labelled.folder / "predictions/sentence.parquet").to_pylist()
    expected = [row["p_correct"] for row in rows if row["rank"] == 0]
    assert [record["p_correct"] for record in read_jsonl(run.folder / "predictions/test.jsonl")] == expected
    lines = (run.folder / "predictions/submission/sentences/predictions.txt").read_text().splitlines()[3:]
    assert [float(line.split("\t")[-1]) for line in lines] == expected and lines[0].startswith("fr-en\t")
    for level, figures in json.loads((run.folder / "metrics.json").read_text()).items():
        assert figures["split"] == "validation" and "validation data" in figures["notices"][0]
        assert figures["validation"] == labelled.metrics[level]["validation"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["+data.sets.a.train.source=x"], "data.sets.a.train.hypotheses must name a file"),
        (["+data.sets.a.trian.hypotheses=x"], "trian"),
        (["+data.sets.a.train.hypotheses=x", "data.val.hypotheses=y"], "each corpus names its own files"),
        (["data.sets=[a,b]"], "each corpus' keys"),
    ],
)
def test_wrong_corpora_are_refused(tmp_path, settings, message):
    with pytest.raises(cemt.InputError, match=message):
        run_in(tmp_path, "run", *settings)
