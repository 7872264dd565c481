"""Submissions in the layouts of the WMT22 and WMT23 quality estimation tasks."""

import gzip
from dataclasses import replace

import pyarrow as pa
import pytest

import cemt
from cemt.checks import Languages
from cemt.report.submission import open_submission, pair_name
from support.paths import FIXTURES

MODEL = FIXTURES / "format-1/mlp"


@pytest.fixture(scope="module")
def estimator():
    return cemt.load(MODEL, ignore=["language"])


def record(number, text, words=(), findings=(), p_correct=0.5, rank=0):
    """`words` are a start, an end and a probability each, and `findings` a kind, a start and an end."""
    return {
        "id": number,
        "rank": rank,
        "text": text,
        "head": "single",
        "p_correct": p_correct,
        "words": [
            {"start": start, "end": end, "p_correct": p, "ok": p and p > 0.5} for start, end, p in words
        ],
        "findings": [
            {"kind": kind, "critical": True, "start": start, "end": end} for kind, start, end in findings
        ],
    }


def with_predictor(model, level, **changes):
    head = model.richest
    predictors = {**head.predictors, level: replace(head.predictors[level], **changes)}
    return replace(model, heads={"single": replace(head, predictors=predictors)})


def submit(folder, model, records):
    """Each subtask's lines after the header, without the pair and the method."""
    with open_submission(folder, model, MODEL) as submission:
        submission.add(records, "en-de")
    lines = {}
    for path in folder.glob("*/predictions.txt"):
        size, parameters, ensemble, *rows = path.read_bytes().decode().removesuffix("\n").split("\n")
        assert int(size) == sum(file.stat().st_size for file in MODEL.iterdir())
        assert int(parameters) > 0 and ensemble == "1"
        assert all(row.startswith("en-de\tcemt\t") for row in rows)
        lines[path.parent.name] = [row.split("\t")[2:] for row in rows]
    return lines


def test_a_worked_example(estimator, tmp_path):
    records = [
        record(
            0,
            '"Gut", 900\tEuro',
            [(0, 1, 0.9), (1, 4, 0.4), (4, 5, 0.9), (5, 6, 0.9), (7, 10, 0.3), (11, 15, 0.1)],
            [("number", 7, 10)],
        ),
        record(0, "later", rank=1),
        record(1, "😀 ja <EOS>", [(0, 1, 0.9), (2, 4, 0.4), (5, 10, 0.1)], p_correct=0.25),
        record(2, "", findings=[("empty", 0, 0)], p_correct=0.001),
        record(3, "so", [(0, 2, None)], p_correct=None),
    ]
    model = with_predictor(estimator.model, "word", ok_above=0.5)
    lines = submit(tmp_path / "out", model, pa.RecordBatch.from_pylist(records))
    assert lines["sentences"] == [["0", "0.5"], ["1", "0.25"], ["2", "0.001"], ["3", "0.0"]]
    assert [" ".join(line) for line in lines["words"]] == [
        *('MT 0 0 "Gut", BAD', "MT 0 1 900 BAD", "MT 0 2 Euro BAD", "MT 0 3 <EOS> OK"),
        *("MT 1 0 😀 OK", "MT 1 1 ja BAD", "MT 1 2 <EOS> OK"),
        "MT 2 0 <EOS> BAD",
        *("MT 3 0 so OK", "MT 3 1 <EOS> OK"),
    ]
    assert lines["spans"] == [
        ["0", '"Gut", 900 Euro', "1 7", "4 15", "minor major"],
        ["1", "😀 ja", "2", "4", "minor"],
        ["2", "", "-1", "-1", "no-error"],
        ["3", "so", "-1", "-1", "no-error"],
    ]


def test_an_error_rate_is_negated_so_that_higher_is_better(estimator, tmp_path):
    model = with_predictor(estimator.model, "sentence", calibration=None, lower_is_better=True, worst=-0.9)
    records = [record(0, "a") | {"score": 0.25}, record(1, "b") | {"score": None}]
    lines = submit(tmp_path / "out", model, pa.RecordBatch.from_pylist(records))
    assert lines["sentences"] == [["0", "-0.25"], ["1", "-0.9"]]


@pytest.mark.parametrize("pair", ["en-de", "en-ja"])
def test_the_tokens_are_those_of_the_official_predictions(estimator, data, tmp_path, pair):
    def read(name):
        return gzip.decompress((data / "wmt22-qe/test" / pair / name).read_bytes()).decode().split("\n")[:-1]

    sources, texts = read("source.gz")[:15], read("mt.tok.gz")[:15]
    [batch] = estimator.batches(sources, [[text] for text in texts])
    lines = submit(tmp_path / "out", estimator.model, estimator.records(batch))
    official = [line.split("\t")[2:6] for line in read("openkiwi.words.gz")[3:]]
    assert [line[:4] for line in lines["words"]] == [line for line in official if int(line[1]) < 15]


def test_a_pair_is_named_by_its_languages_alone():
    assert pair_name(Languages("en-US", "zh-Hans")) == "en-zh"
    with pytest.raises(cemt.InputError, match="--source-language"):
        pair_name(Languages(None, "de"))


def test_a_folder_with_files_is_kept(estimator, write, tmp_path):
    write("metadata.txt", "mine")
    with (
        pytest.raises(cemt.InputError, match="exists already"),
        open_submission(tmp_path, estimator.model, MODEL),
    ):
        pass
