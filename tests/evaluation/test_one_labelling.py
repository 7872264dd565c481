"""Training, `evaluate`, recalibration and `label` give the same labels, and the same predictions."""

import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import sacrebleu

import cemt
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES
from support import naive
from support.paths import FIXTURES
from support.runs import RECORDS, cli, jsonl, metrics, predictions, read_jsonl, train


def labelled(n, record):
    """A third of the references are blank, a seventh of people's labels missing, and a few sources blank."""
    right = record["references"][0].split()
    hypotheses = []
    for hypothesis in record["hypotheses"][:3]:
        tags = ["OK" if word in right else "BAD" for word in hypothesis["text"].split()]
        hypotheses.append(
            hypothesis | ({"tags": tags, "rating": tags.count("OK") / len(tags)} if n % 7 else {})
        )
    references = record["references"] if n % 3 else [" "]
    return {
        "source": record["source"] if n % 50 != 49 else "",
        "hypotheses": hypotheses,
        "references": references,
    }


DATA = [labelled(n, record) for n, record in enumerate(RECORDS[:300])]
WORDS = [*WORD_MEASURES] * 2


@pytest.mark.parametrize(("sentence", "word"), list(zip(SENTENCE_MEASURES, WORDS, strict=True)))
def test_evaluate_and_recalibration_agree_with_training(tmp_path, sentence, word):
    settings = f"correctness/sentence={sentence}", f"correctness/word={word}"
    assert train(tmp_path, *settings, learn=DATA[:180], test=DATA[180:]) == 0
    model, new = tmp_path / "run/model", tmp_path / "recalibrated"
    inputs = "--hypotheses", tmp_path / "test.jsonl"
    assert cli("evaluate", model, *inputs, "-o", tmp_path / "again", "--recalibrate", new) == 0
    again = json.loads((tmp_path / "again/metrics.json").read_text())
    for level, measure in ("sentence", sentence), ("word", word):
        rows, trained = (
            pq.read_table(tmp_path / f"again/predictions/{level}.parquet"),
            predictions(tmp_path, level),
        )
        assert rows.to_pydict() == trained
        every = 7 if measure in ("human", "tags") else 3
        expected = [n - 180 for n in range(180, 300) if n % every and n % 50 != 49]
        assert sorted(set(trained["id"])) == expected
        assert again[level]["unlabelled"] == sum(len(r["hypotheses"]) for r in DATA[180:]) - sum(
            len(DATA[180 + n]["hypotheses"]) for n in expected
        )
        assert again[level]["iroc"] == metrics(tmp_path)[level]["iroc"]
    rows = predictions(tmp_path, "sentence")
    firsts = [label for label, rank in zip(rows["label"], rows["rank"], strict=True) if not rank]
    assert cemt.load(new).model.richest.validation.correct.tolist() == firsts
    assert cli("evaluate", new, *inputs, "-o", tmp_path / "new.json") == 0
    assert json.loads((tmp_path / "new.json").read_text())["word"]["nce"] >= again["word"]["nce"] - 0.005


def test_label_gives_null_for_a_blank_reference_and_ignores_one_among_others(write, tmp_path, capsys):
    inputs = "--source", write("s", "x\ny\n\n"), "--hypotheses", write("t", "a b\nc\nd\n"), "--measure", "ter"
    references = "--references", write("r", "a c\n\n\n"), "--references", write("q", "\n \n\n")
    assert cli("label", *inputs, *references, "-o", tmp_path / "out") == 0
    labels = [(record["ter"], record["per"]) for record in read_jsonl(tmp_path / "out")]
    assert labels == [(50, [1, 0]), (None, None), (100, [0])]
    assert "1 of 3 hypotheses have no reference" in capsys.readouterr().err
    assert cli("features", *inputs[:4], *references, "-o", tmp_path / "out.parquet") == 0
    assert pq.read_table(tmp_path / "out.parquet")["werg"].to_pylist() == [0.5, None, 1]


def test_a_new_sentence_has_the_nist_that_it_would_have_had_in_the_data_set(tmp_path):
    def words(text):
        return text.lower().split()

    plain = [r | {"hypotheses": r["hypotheses"][:1]} for r in RECORDS[:130]]
    assert (
        train(tmp_path, "correctness/sentence=nist", "data.tokenize=none", learn=plain[:100], test=None) == 0
    )
    inputs = "--hypotheses", jsonl(tmp_path / "new.jsonl", plain[100:]), "-o", tmp_path / "new"
    assert cli("evaluate", tmp_path / "run/model", *inputs) == 0
    known = [words(record["references"][0]) for record in plain[:100]]
    expected = [
        naive.nist(words(r["hypotheses"][0]["text"]), [reference], [*known, reference])
        for r in plain[100:]
        for reference in [words(r["references"][0])]
    ]
    assert pq.read_table(tmp_path / "new/predictions/sentence.parquet")[
        "target"
    ].to_pylist() == pytest.approx(expected)


ASIAN = sacrebleu.TER(normalized=True, asian_support=True)
BY_SCRIPT = [  # a hypothesis, its reference, and sacrebleu's tokeniser of BLEU and its TER
    ("我认为他明天会来北京开会。", "我认为他明天会来上海开会。", "zh", ASIAN),
    ("使用 iPhone 12 拍照,很好", "用iPhone 12拍照，很好", "zh", ASIAN),
    ("彼は明日東京に来ると思います。", "彼は明日大阪に来ると思います。", "char", ASIAN),
    ("ฉันคิดว่าเขาจะมาวันนี้", "ฉันคิดว่าเขาจะมาพรุ่งนี้", "char", None),
    (
        "He says 北京 is a city, and a large one.",
        "He says that 北京 is a city, and a very large one.",
        "13a",
        sacrebleu.TER(),
    ),
]


def label(write, tmp_path, hypotheses, references):
    files = [write(name, "\n".join(texts)) for name, texts in (("mt", hypotheses), ("ref", references))]
    measures = "--measure", "bleu", "--measure", "ter", "--measure", "hter"
    assert (
        cli("label", "--hypotheses", files[0], "--references", files[1], *measures, "-o", tmp_path / "out")
        == 0
    )
    return read_jsonl(tmp_path / "out")


def test_each_script_gets_sacrebleus_treatment_of_it(write, tmp_path):
    records = label(write, tmp_path, *list(zip(*BY_SCRIPT, strict=True))[:2])
    for record, (text, reference, tokenize, ter) in zip(records, BY_SCRIPT, strict=True):
        assert record["bleu"] == pytest.approx(
            sacrebleu.sentence_bleu(text, [reference], tokenize=tokenize).score
        )
        if ter is None:
            ter, text, reference = sacrebleu.TER(), " ".join(text), " ".join(reference)
        assert 100 * record["hter"] == pytest.approx(record["ter"])
        assert (
            record["ter"] == pytest.approx(ter.sentence_score(text, [reference]).score) and record["ter"] < 40
        )


def test_invisible_marks_change_no_score(write, tmp_path):
    [record] = label(write, tmp_path, ["\u200fHello\u200b world \u200e"], ["Hello world"])
    assert (record["bleu"], record["hter"], record["werg"]) == (pytest.approx(100), 0, 0)


def test_real_chinese(data, write, tmp_path):
    sources = (data / "wmt22-zh-en/source.zh").read_text().splitlines()[:200]
    changed = [text[:5] + text[7:] for text in sources]
    expected = [
        sacrebleu.sentence_bleu(*pair, tokenize="zh").score
        for pair in zip(changed, np.c_[sources].tolist(), strict=True)
    ]
    assert [record["bleu"] for record in label(write, tmp_path, changed, sources)] == pytest.approx(expected)
    assert cemt.smt.corpus_bleu(changed, [sources]).score == pytest.approx(
        sacrebleu.corpus_bleu(changed, [sources], tokenize="zh").score
    )


def test_a_model_of_format_1_keeps_its_definition(write, tmp_path):
    model = cemt.load(FIXTURES / "format-1/mlp").model
    sentence = model.correctness["sentence"] | {"measure": "ter", "threshold": 50}
    replace(model, correctness=model.correctness | {"sentence": sentence}).save(tmp_path / "model")
    lines = [("un", *BY_SCRIPT[0][:2]), ("deux", "it's so", "it&apos;s so")]
    table = write("new.csv", "\n".join(["source,mt,reference", *map(",".join, lines)]))
    assert cli("evaluate", tmp_path / "model", "--hypotheses", table, "-o", tmp_path / "new") == 0
    assert pq.read_table(tmp_path / "new/predictions/sentence.parquet")["target"].to_pylist() == [100, 0]
