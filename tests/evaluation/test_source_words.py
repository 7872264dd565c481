"""The source-word level in evaluation, recalibration, reports and comparisons."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from sklearn.metrics import matthews_corrcoef

import cemt
from support.runs import RECORDS, cli, metrics, predictions, train


def with_source_tags(record):
    """Keep the first translation, and tag the source's long words as BAD."""
    tags = " ".join("BAD" if len(word) > 5 else "OK" for word in record["source"].split())
    return record | {"hypotheses": [{"text": record["hypotheses"][0]["text"], "source_tags": tags}]}


DATA = [with_source_tags(record) for record in RECORDS[:280]]
TEST = DATA[200:]
SOURCES = [record["source"] for record in TEST]
TRANSLATIONS = [record["hypotheses"][0]["text"] for record in TEST]
SOURCE_TAGS = [record["hypotheses"][0]["source_tags"] for record in TEST]


@pytest.mark.parametrize(("level", "measure"), [("all", "source_aligned"), ("source_word", "source_tags")])
def test_source_words_from_training_to_recalibration(tmp_path, capsys, level, measure):
    settings = f"level={level}", f"correctness/source_word={measure}"
    assert train(tmp_path, *settings, learn=DATA[:200], test=TEST) == 0
    assert "source words" in (printed := capsys.readouterr().out) and "under their sources" in printed
    run, trained = tmp_path / "run", predictions(tmp_path, "source_word")
    assert '<h2 id="source_word">Source words' in (run / "report.html").read_text()

    inputs = "--hypotheses", tmp_path / "test.jsonl"
    assert (
        cli("evaluate", run / "model", *inputs, "-o", tmp_path / "new", "--recalibrate", tmp_path / "model")
        == 0
    )
    assert pq.read_table(tmp_path / "new/predictions/source_word.parquet").to_pydict() == trained
    figures = json.loads((tmp_path / "new/metrics.json").read_text())["source_word"]
    assert figures["mcc"] == pytest.approx(matthews_corrcoef(trained["label"], trained["ok"]))

    references = [record["references"] for record in TEST]
    before, after = (
        cemt.evaluate(cemt.load(model), SOURCES, TRANSLATIONS, references, source_tags=SOURCE_TAGS)[
            "source_word"
        ]
        for model in (run / "model", tmp_path / "model")
    )
    assert before["iroc"] == pytest.approx(metrics(tmp_path)["source_word"]["iroc"])
    assert after["nce"] >= before["nce"] - 0.005

    capsys.readouterr()
    assert cli("compare", run, shutil.copytree(run, tmp_path / "copy"), "-o", tmp_path / "compare.html") == 0
    validation = metrics(tmp_path)["source_word"]["validation"]
    assert f"{validation['loss']:.4f}" in capsys.readouterr().out.partition("Source words")[2]
